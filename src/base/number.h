/* Turns decimal text into numbers, whatever the locale, and does arithmetic that cannot overflow.
 *
 * Integers never pass through a double, whose 53 bits would lose the nanoseconds of a timestamp. Readers call these
 * for every event, so the usual forms are read eight digits at a time, and nothing allocates. */
#ifndef OPL_BASE_NUMBER_H
#define OPL_BASE_NUMBER_H

#include <assert.h>
#include <stdint.h>

#include "base/hash.h"
#include "base/slice.h"

typedef enum { NUMBER_OK, NUMBER_INVALID, NUMBER_TOO_LARGE } number_status;

/* The number times 10^decimals, rounded half away from zero: "1.5" microseconds with 3 decimals is 1500 nanoseconds.
 * The text may have a sign, a fraction and an exponent. */
number_status parse_scaled(slice digits, int decimals, int64_t *out);

static inline bool parse_integer(slice digits, int64_t *out)
{
    return parse_scaled(digits, 0, out) == NUMBER_OK;
}

/* Reads the first `count` bytes of a word as digits, in three multiplications. False if one is not a digit. */
static inline bool parse_digit_word(uint64_t word, size_t count, uint64_t *out)
{
    assert(count >= 1 && count <= 8);
    word = (word ^ 0x3030303030303030u) << (64 - 8 * count);
    if ((word | (word + 0x7676767676767676u)) & 0x8080808080808080u)
        return false;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFu;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFu;
    *out = (word * 10000 + (word >> 32)) & 0xFFFFFFFFu;
    return true;
}

/* The same for 1 to 16 digits. "Padded" means that the caller has 7 readable bytes after the text. */
ALWAYS_INLINE bool parse_padded_digits(slice digits, uint64_t *out)
{
    if (digits.length - 1 < 8)
        return parse_digit_word(load_u64(digits.at), digits.length, out);
    uint64_t high, low;
    if (digits.length - 1 >= 16 || !parse_digit_word(load_u64(digits.at), digits.length - 8, &high) ||
        !parse_digit_word(load_u64(digits.at + digits.length - 8), 8, &low))
        return false;
    *out = high * 100000000 + low;
    return true;
}

/* parse_integer(), and parse_scaled() to 3 decimals, for padded text. The forms that profilers write need no loop. */
ALWAYS_INLINE bool parse_padded_integer(slice digits, int64_t *out)
{
    return parse_padded_digits(digits, (uint64_t *)out) || parse_integer(digits, out);
}

ALWAYS_INLINE number_status parse_padded_thousandths(slice digits, int64_t *out)
{
    bool has_fraction = digits.length > 4 && digits.at[digits.length - 4] == '.';
    uint64_t whole, fraction = 0;
    if (!parse_padded_digits((slice){digits.at, digits.length - (has_fraction ? 4 : 0)}, &whole) ||
        (has_fraction && !parse_digit_word(load_u32(digits.at + digits.length - 3), 3, &fraction)) ||
        whole >= INT64_MAX / 1000)
        return parse_scaled(digits, 3, out);
    *out = (int64_t)(whole * 1000 + fraction);
    return NUMBER_OK;
}

/* False unless the whole text is a finite number. */
bool parse_real(slice digits, double *out);

/* a + b and a * b, held at the ends of int64_t: for sizes and counts, which a file can make as large as it likes. */
static inline int64_t add_capped(int64_t a, int64_t b)
{
    int64_t sum;
    return !__builtin_add_overflow(a, b, &sum) ? sum : a < 0 ? -INT64_MAX : INT64_MAX;
}

static inline int64_t multiply_capped(int64_t a, int64_t b)
{
    int64_t product;
    return !__builtin_mul_overflow(a, b, &product) ? product : (a < 0) != (b < 0) ? -INT64_MAX : INT64_MAX;
}

/* Rounds to the nearest integer within int64_t; NaN gives 0. */
int64_t round_capped(double value);

/* part / whole, or 0 when there is no whole. */
static inline double ratio(double part, double whole)
{
    return whole != 0 ? part / whole : 0;
}

#endif
