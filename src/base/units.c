/* Limits such as 999.5 and 99.95 are where rounding would add a digit: 999.6 us is shown as 1.00 ms, and not as 1000
 * us. */
#include "base/units.h"

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>

static int decimals_for(double number)
{
    return fabs(number) >= 99.95 ? 0 : fabs(number) >= 9.995 ? 1 : 2;
}

static amount scaled(double number, const char *const *units, size_t count)
{
    size_t unit = 0;
    for (; unit + 1 < count && fabs(number) >= 999.5; unit++)
        number /= 1000;
    amount out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit ? decimals_for(number) : 0, number, units[unit]);
    return out;
}

amount as_duration(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return ns == 0 ? (amount){"0"} : scaled(ns, units, sizeof units / sizeof *units);
}

amount as_change(double ns)
{
    amount out;
    snprintf(out.text, sizeof out.text, "%s%.38s", ns > 0 ? "+" : "", as_duration(ns).text);
    return out;
}

amount as_bytes(double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    return scaled(bytes, units, sizeof units / sizeof *units);
}

amount as_real(double number)
{
    amount out;
    if (fabs(number) >= 1e15 || fabs(number) < 0.1)
        snprintf(out.text, sizeof out.text, "%.3g", number);
    else
        snprintf(out.text, sizeof out.text, "%.*f", decimals_for(number), number);
    return out;
}

amount as_count(double count)
{
    if (fabs(count) >= 1e19 || (fabs(count) < 99.95 && count != floor(count)))
        return as_real(count);
    char digits[24];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%.0f", fabs(count));
    assert(length < sizeof digits);
    amount out = {"-"};
    char *at = out.text + (count < 0);
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return out;
}

amount as_percent(double share)
{
    double percent = 100 * share;
    if (percent > 0 && percent < 0.05)
        return (amount){"<0.1%"};
    amount out;
    bool needs_decimal = (fabs(percent) < 9.95 && percent != 0) || (percent >= 99.5 && percent < 99.95);
    snprintf(out.text, sizeof out.text, "%.*f%%", needs_decimal, fmax(fmin(percent, 1e15), -1e15));
    return out;
}
