/* The tests on text that are too long to be inline. holds_any() passes over the text once for each word, so ask it
 * once for each distinct name, not for each event. */
#include "base/slice.h"

#include <fnmatch.h>

#include "base/vec.h"

slice slice_trim(slice whole)
{
    while (whole.length && is_space(whole.at[0]))
        whole = slice_from(whole, 1);
    while (whole.length && is_space(whole.at[whole.length - 1]))
        whole.length--;
    return whole;
}

bool slice_split(slice *rest, char separator, slice *part)
{
    if (!rest->at)
        return false;
    const char *found = memchr(rest->at, separator, rest->length);
    *part = found ? slice_between(rest->at, found) : *rest;
    *rest = found ? slice_from(*rest, part->length + 1) : (slice){0};
    return true;
}

static bool same_any_case(const char *a, const char *b, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (to_lower(a[i]) != to_lower(b[i]))
            return false;
    return true;
}

bool slice_is_any_case(slice whole, const char *string)
{
    return whole.length == strlen(string) && same_any_case(whole.at, string, whole.length);
}

bool holds_any(slice whole, const char *words)
{
    slice rest = slice_of(words), word;
    while (slice_split(&rest, '|', &word))
        for (size_t at = 0; at + word.length <= whole.length; at++)
            if ((whole.at[at] | 0x20) == (word.at[0] | 0x20) && same_any_case(whole.at + at, word.at, word.length))
                return true;
    return false;
}

bool is_one_of(slice whole, const char *words)
{
    slice rest = slice_of(words), word;
    while (slice_split(&rest, '|', &word))
        if (word.length == whole.length && !memcmp(word.at, whole.at, word.length))
            return true;
    return false;
}

bool glob_matches(const char *pattern, const char *string)
{
    return !strcmp(pattern, string) || !fnmatch(pattern, string, FNM_NOESCAPE);
}

int compare_naturally(const char *a, const char *b)
{
    const char *x = a, *y = b;
    while (*x && *y) {
        size_t x_digits = strspn(x, "0123456789"), y_digits = strspn(y, "0123456789");
        if (x_digits && y_digits && x_digits != y_digits)
            return COMPARE(x_digits, y_digits);
        size_t step = x_digits && y_digits ? x_digits : 1;
        int order = memcmp(x, y, step);
        if (order)
            return order;
        x += step;
        y += step;
    }
    return strcmp(x, y);
}
