/* Catches the failures of a public call, so that none unwinds into the caller, and makes the handles that callers
 * hold. */
#include "api/boundary.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory_limit.h"

const char *opl_version(void)
{
    return OPL_VERSION;
}

opl_status api_call(void (*body)(void *), void *context, opl_error *error)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), callers = plain ? uselocale(plain) : (locale_t)0;
    failure caught;
    /* A limit of memory lasts from the reading of a run's files to the end of the call that asked for that. */
    bool is_within_limited_call = memory_limit_in_force();
    bool succeeded = attempt(body, context, &caught);
    if (!is_within_limited_call)
        memory_limit_end();
    if (plain) {
        uselocale(callers);
        freelocale(plain);
    }
    if (succeeded)
        return OPL_OK;
    if (error) {
        /* A message can quote a path or a name, and must stay one harmless line. */
        for (char *at = caught.message; *at; at++)
            if ((unsigned char)*at < 0x20 || *at == 0x7F || (*at == '\xC2' && (at[1] & 0xE0) == 0x80))
                *at = '?';
        snprintf(error->message, sizeof error->message, "%s", caught.message);
    }
    return caught.kind == FAIL_USAGE       ? OPL_ERROR_USAGE
           : caught.kind == FAIL_MEMORY    ? OPL_ERROR_MEMORY
           : caught.kind == FAIL_CANCELLED ? OPL_ERROR_CANCELLED
                                           : OPL_ERROR_INPUT;
}

void copy_options(void *known, size_t known_size, const void *given)
{
    memset(known, 0, known_size);
    if (!given)
        return;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        fail(FAIL_USAGE, "an option struct has no size; set its first field to sizeof the struct");
    memcpy(known, given, MIN(given_size, known_size));
}

void *handle_new(size_t size)
{
    void *handle = calloc(1, size);
    if (!handle)
        fail_out_of_memory();
    return handle;
}

void handle_free(void *handle)
{
    if (handle)
        arena_clear(handle);
    free(handle);
}
