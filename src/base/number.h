/* Decimal text to numbers, whatever the locale. Integers never pass through a double. */
#ifndef OPL_BASE_NUMBER_H
#define OPL_BASE_NUMBER_H

#include <stdint.h>

#include "base/slice.h"

typedef enum { NUMBER_OK, NUMBER_INVALID, NUMBER_TOO_LARGE } number_status;

/* The number times 10^decimals, rounded half away from zero. Takes a sign, a fraction and an exponent. */
number_status parse_scaled(slice digits, int decimals, int64_t *out);

static inline bool parse_integer(slice digits, int64_t *out)
{
    return parse_scaled(digits, 0, out) == NUMBER_OK;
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
