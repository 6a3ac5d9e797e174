/* Plain digits with a short fraction take a quick path. Every other form is first split into a mantissa and an
 * exponent, and both paths give the same result. */
#include "base/number.h"

#include <assert.h>
#include <math.h>

#include "base/vec.h"

enum { MAX_DIGITS = 19, MAX_EXPONENT = 100000 };

static const uint64_t powers_of_ten[] = {1u,
                                         10u,
                                         100u,
                                         1000u,
                                         10000u,
                                         100000u,
                                         1000000u,
                                         10000000u,
                                         100000000u,
                                         1000000000u,
                                         10000000000u,
                                         100000000000u,
                                         1000000000000u,
                                         10000000000000u,
                                         100000000000000u,
                                         1000000000000000u,
                                         10000000000000000u,
                                         100000000000000000u,
                                         1000000000000000000u,
                                         10000000000000000000u};

/* mantissa * 10^exponent, where the mantissa holds the first 19 digits and `next_digit` the one after. */
typedef struct {
    uint64_t mantissa;
    int64_t exponent;
    int next_digit;
    bool negative;
} decimal;

static bool parse_exponent(slice rest, int64_t *exponent)
{
    bool negative = slice_starts(rest, "-");
    if (negative || slice_starts(rest, "+"))
        rest = slice_from(rest, 1);
    int64_t value = 0;
    for (size_t i = 0; i < rest.length; i++) {
        if (!is_digit(rest.at[i]))
            return false;
        value = MIN(value * 10 + (rest.at[i] - '0'), MAX_EXPONENT);
    }
    *exponent += negative ? -value : value;
    return rest.length > 0;
}

static bool parse_decimal(slice digits, decimal *out)
{
    *out = (decimal){.negative = slice_starts(digits, "-"), .next_digit = -1};
    size_t at = out->negative || slice_starts(digits, "+");
    bool in_fraction = false, any = false;
    for (; at < digits.length; at++) {
        char c = digits.at[at];
        if (c == '.' && !in_fraction) {
            in_fraction = true;
        } else if (!is_digit(c)) {
            return any && to_lower(c) == 'e' && parse_exponent(slice_from(digits, at + 1), &out->exponent);
        } else if (out->mantissa < powers_of_ten[MAX_DIGITS - 1]) {
            out->mantissa = out->mantissa * 10 + (uint64_t)(c - '0');
            out->exponent -= in_fraction;
            any = true;
        } else {
            out->next_digit = out->next_digit < 0 ? c - '0' : out->next_digit;
            out->exponent += !in_fraction;
        }
    }
    return any;
}

static number_status parse_any_scaled(slice digits, int decimals, int64_t *out)
{
    decimal number;
    if (!parse_decimal(digits, &number))
        return NUMBER_INVALID;
    int64_t shift = number.exponent + decimals;
    uint64_t value = number.mantissa;
    if (!value || shift < -MAX_DIGITS)
        value = 0;
    else if (shift < 0)
        value = value / powers_of_ten[-shift] + (value % powers_of_ten[-shift] >= powers_of_ten[-shift] / 2);
    else if (!shift)
        value += number.next_digit >= 5;
    else if (shift > MAX_DIGITS || __builtin_mul_overflow(value, powers_of_ten[shift], &value))
        value = UINT64_MAX;
    *out = (int64_t)MIN(value, (uint64_t)INT64_MAX) * (number.negative ? -1 : 1);
    return value > INT64_MAX ? NUMBER_TOO_LARGE : NUMBER_OK;
}

number_status parse_scaled(slice digits, int decimals, int64_t *out)
{
    assert(decimals >= 0 && decimals <= MAX_DIGITS);
    /* Nearly every number of a trace is digits and a short fraction, and fits. */
    const char *at = digits.at, *end = at + digits.length;
    uint64_t value = 0;
    for (uint64_t eight; end - at >= 8 && parse_digit_word(load_u64(at), 8, &eight); at += 8)
        value = value * 100000000 + eight;
    for (; at < end && is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    int missing = decimals;
    bool fits = at > digits.at && at - digits.at + decimals <= MAX_DIGITS;
    if (at < end && *at == '.')
        for (at++; at < end && missing && is_digit(*at); at++, missing--)
            value = value * 10 + (uint64_t)(*at - '0');
    value *= powers_of_ten[missing];
    if (at != end || !fits || value > INT64_MAX)
        return parse_any_scaled(digits, decimals, out);
    *out = (int64_t)value;
    return NUMBER_OK;
}

bool parse_real(slice digits, double *out)
{
    decimal number;
    if (!parse_decimal(digits, &number))
        return false;
    double value = (double)number.mantissa;
    if (number.exponent < 0)
        value /= pow(10, (double)-number.exponent);
    else if (number.exponent > 0 && number.mantissa)
        value *= pow(10, (double)number.exponent);
    *out = number.negative ? -value : value;
    return isfinite(value);
}

int64_t round_capped(double value)
{
    if (isnan(value))
        return 0;
    return value >= 0x1p63 ? INT64_MAX : value <= -0x1p63 ? -INT64_MAX : llround(value);
}
