/* A slice is a pointer and a length: bytes that someone else owns, with no NUL promised after them. It lets a reader
 * look at text where it lies in the input, without a copy.
 *
 * The tests here know only ASCII's letters and digits, so that no locale changes a result; glob_matches() alone uses
 * the C library's rules. Nothing here allocates. */
#ifndef OPL_BASE_SLICE_H
#define OPL_BASE_SLICE_H

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "base/system.h"

typedef struct {
    const char *at;
    size_t length;
} slice;

static inline slice slice_of(const char *string)
{
    return (slice){string, strlen(string)};
}

static inline slice slice_between(const char *from, const char *to)
{
    assert(from <= to);
    return (slice){from, (size_t)(to - from)};
}

static inline slice slice_from(slice whole, size_t offset)
{
    assert(offset <= whole.length);
    return (slice){whole.at + offset, whole.length - offset};
}

static inline bool slice_starts(slice whole, const char *prefix)
{
    return whole.length >= strlen(prefix) && !memcmp(whole.at, prefix, strlen(prefix));
}

static inline bool slice_ends(slice whole, const char *suffix)
{
    return whole.length >= strlen(suffix) && !memcmp(whole.at + whole.length - strlen(suffix), suffix, strlen(suffix));
}

static inline bool slice_is(slice whole, const char *string)
{
    return whole.length == strlen(string) && !memcmp(whole.at, string, whole.length);
}

/* Where the part first occurs, or NULL. */
static inline const char *slice_find(slice whole, const char *part)
{
    return whole.length ? memmem(whole.at, whole.length, part, strlen(part)) : NULL;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline char to_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static inline bool is_letter(char c)
{
    return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}

static inline bool starts_with(const char *string, const char *prefix)
{
    return !strncmp(string, prefix, strlen(prefix));
}

slice slice_trim(slice whole);

/* Moves the text before the next separator from *rest to *part. False once nothing is left. */
bool slice_split(slice *rest, char separator, slice *part);

bool slice_is_any_case(slice whole, const char *string);

/* Whether the text holds, in any case, one of the lower-case words that `|` separates. */
bool holds_any(slice whole, const char *words);

/* Whether the text equals one of the words that `|` separates. */
bool is_one_of(slice whole, const char *words);

/* Shell-style `*`, `?` and `[...]`; a pattern also matches itself, since names hold brackets. */
bool glob_matches(const char *pattern, const char *string);

/* Like strcmp(), with runs of digits compared as numbers: rank2 comes before rank10. */
int compare_naturally(const char *a, const char *b);

#endif
