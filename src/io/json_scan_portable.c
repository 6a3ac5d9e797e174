/* The record scan in plain C: the fallback, and the reference that the vector scans are tested against. */
#include "io/json_record.h"

static inline bool lead_matches(const lead *expected, const char *at)
{
    return !memcmp(expected->bytes, at, expected->length);
}

static inline const char *find_string_stop(const char *at)
{
    while (*at != '"' && *at != '\\' && (unsigned char)*at >= 0x20)
        at++;
    return at;
}

static inline const char *find_digits_end(const char *at)
{
    while (is_digit(*at) || *at == '.')
        at++;
    return at;
}

static inline const char *find_structure(const char *at)
{
    return at + strcspn(at, "\"[]{}");
}

#define SCAN_FUNCTION json_scan_portable
#include "io/json_scan_loop.h"
