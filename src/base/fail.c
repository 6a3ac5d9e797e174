/* Each thread keeps a chain of the attempts that it is inside, on its own stack. Failing allocates nothing, so it
 * works when memory has run out. */
#include "base/fail.h"

#include <assert.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct guard {
    jmp_buf landing;
    failure *out;
    struct guard *outer;
} guard;

static _Thread_local guard *innermost;

bool attempt(void (*body)(void *), void *context, failure *out)
{
    guard here;
    here.out = out;
    here.outer = innermost;
    if (setjmp(here.landing)) {
        innermost = here.outer;
        return false;
    }
    innermost = &here;
    body(context);
    assert(innermost == &here);
    innermost = here.outer;
    return true;
}

void fail_again(const failure *caught)
{
    assert(innermost); /* else there is no attempt() to jump to */
    *innermost->out = *caught;
    longjmp(innermost->landing, 1);
}

void fail(failure_kind kind, const char *format, ...)
{
    failure raised = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raised.message, sizeof raised.message, format, arguments);
    va_end(arguments);
    fail_again(&raised);
}

void fail_out_of_memory(void)
{
    fail(FAIL_MEMORY, "out of memory; raise the limit, or use --threads 1 to read one file at a time");
}

const char *errno_text(int number)
{
    static _Thread_local char buffer[128];
#ifdef __GLIBC__
    return strerror_r(number, buffer, sizeof buffer);
#else
    return strerror_r(number, buffer, sizeof buffer) ? "unknown error" : buffer;
#endif
}
