#include <inttypes.h>

#include "base/number.h"
#include "support.h"

/* Whether mantissa * 10^shift, rounded half up, fits. The mantissa is below 10^30. */
static bool exact(__int128 mantissa, int shift, int64_t *out)
{
    __int128 divisor = 1;
    for (; shift > 0 && mantissa <= INT64_MAX; shift--)
        mantissa *= 10;
    for (shift = MAX(shift, -35); shift < 0; shift++)
        divisor *= 10;
    mantissa = (mantissa + divisor / 2) / divisor;
    *out = (int64_t)mantissa;
    return mantissa <= INT64_MAX;
}

static void check_digits(const char *digits, int fraction, int exponent, int decimals)
{
    static const char *const signs[] = {"", "", "-", "+"};
    const char *sign = RANDOM_OF(signs);
    int whole = (int)strlen(digits) - fraction;
    char written[80];
    int length = sprintf(written, "%s%.*s%s%s", sign, whole, digits, fraction ? "." : "", digits + whole);
    if (exponent)
        sprintf(written + length, random_below(2) ? "e%d" : "E%+03d", exponent);

    __int128 mantissa = 0;
    for (const char *at = digits; *at; at++)
        mantissa = mantissa * 10 + (*at - '0');
    int64_t expected, parsed = 0;
    bool fits = exact(mantissa, exponent - fraction + decimals, &expected);
    number_status status = parse_scaled(slice_of(written), decimals, &parsed);
    bool right =
        fits ? status == NUMBER_OK && parsed == (*sign == '-' ? -expected : expected) : status == NUMBER_TOO_LARGE;
    if (!right)
        print_error("%s with %d decimals gave %" PRId64 ", status %d\n", written, decimals, parsed, status);
    assert_true(right);
}

static void random_numbers_are_exact(arena *scratch)
{
    char *digits = NEW_ARRAY(scratch, char, 31);
    for (int round = 0; round < 100000; round++) {
        unsigned length = 1 + random_below(30), zeros = random_below(4) ? 0 : random_below(length);
        for (unsigned i = 0; i < length; i++)
            digits[i] = (char)('0' + (i < zeros ? 0 : random_below(10)));
        digits[length] = 0;
        int fraction = (int)random_below(length), exponent = random_below(2) ? 0 : (int)random_below(81) - 40;
        check_digits(digits, fraction, exponent, (int)random_below(10));
    }
}

static void the_ends_of_int64_are_exact(arena *scratch)
{
    static const char *const tails[] = {"", "0", "4", "49", "5", "99"};
    for (uint64_t value = (uint64_t)INT64_MAX - 2; value <= (uint64_t)INT64_MAX + 2; value++)
        for (size_t i = 0; i < COUNT_OF(tails); i++)
            for (int decimals = 0; decimals < 10; decimals++)
                for (int exponent = 0; exponent < 9; exponent++)
                    check_digits(arena_printf(scratch, "%" PRIu64 "%s", value, tails[i]),
                                 (int)strlen(tails[i]) + decimals + exponent, exponent, decimals);
}

static void odd_text_gets_its_status(arena *scratch)
{
    (void)scratch;
    static const char *const invalid[] = {"", "-", ".", "e3", "1e", "1e+", "1.2.3", "0x10", "1 ", "inf", "1234567:"};
    int64_t parsed;
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        assert_int_equal(parse_scaled(slice_of(invalid[i]), 3, &parsed), NUMBER_INVALID);
    assert_int_equal(parse_scaled(slice_of("1e99999999999999999999"), 3, &parsed), NUMBER_TOO_LARGE);
    assert_int_equal(parse_scaled(slice_of("1e-99999999999999999999"), 3, &parsed), NUMBER_OK);
    assert_int_equal(parsed, 0);
}

static void padded_parsers_agree_with_the_general_one(arena *scratch)
{
    enum { LONGEST = 22, PADDING = 8 };
    static const char others[] = "./:-+e ";
    char *written = NEW_ARRAY(scratch, char, LONGEST + PADDING);
    for (int round = 0; round < 100000; round++) {
        slice digits = {written, random_below(LONGEST + 1)};
        for (size_t i = 0; i < LONGEST + PADDING; i++)
            written[i] = (char)(random_below(40) ? '0' + (int)random_below(10) : RANDOM_OF(others));
        if (digits.length >= 4 && random_below(2))
            written[digits.length - 4] = '.';

        int64_t expected = 0, parsed = 0;
        bool is_integer = parse_integer(digits, &expected);
        assert_int_equal(parse_padded_integer(digits, &parsed), is_integer);
        assert_true(!is_integer || parsed == expected);
        number_status status = parse_scaled(digits, 3, &expected);
        assert_int_equal(parse_padded_thousandths(digits, &parsed), status);
        assert_true(status != NUMBER_OK || parsed == expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_numbers_are_exact),
        TEST(the_ends_of_int64_are_exact),
        TEST(odd_text_gets_its_status),
        TEST(padded_parsers_agree_with_the_general_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
