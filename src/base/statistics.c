/* The C library has no quantile of Student's t, so it is found by bisection on the distribution's tails. That takes
 * thousands of operations: fine for each row of a table, too slow for each event. */
#include "base/statistics.h"

#include <assert.h>
#include <math.h>

enum { MOST_TERMS = 300, HALVINGS = 60 };

sample_summary summarise(const double *values, size_t count, size_t zeros)
{
    sample_summary all = {count + zeros, 0, 0, zeros || !count ? 0 : INFINITY, 0};
    for (size_t i = 0; i < count; i++) {
        all.mean += values[i];
        all.least = fmin(all.least, values[i]);
        all.most = fmax(all.most, values[i]);
    }
    all.mean /= all.count ? (double)all.count : 1;
    double squares = (double)zeros * all.mean * all.mean;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - all.mean) * (values[i] - all.mean);
    all.variance = all.count > 1 ? squares / (double)(all.count - 1) : 0;
    return all;
}

static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The regularised incomplete beta function, by Lentz's continued fraction; it converges for x < (a + 1) / (a + b + 2).
 */
static double incomplete_beta(double a, double b, double x)
{
    double fraction = 1, c = 1, d = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        int m = term / 2;
        double numerator = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                    : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        d = 1 / away_from_zero(1 + numerator * d);
        c = away_from_zero(1 + numerator / c);
        fraction *= c * d;
        if (fabs(c * d - 1) < 1e-12)
            break;
    }
    return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) / (a * fraction);
}

/* The probability that Student's t is further from 0 than this. */
static double both_tails(double t, double freedom)
{
    double a = freedom / 2, x = freedom / (freedom + t * t);
    return x < (a + 1) / (a + 2.5) ? incomplete_beta(a, 0.5, x) : 1 - incomplete_beta(0.5, a, 1 - x);
}

double welch_margin(sample_summary a, sample_summary b, double risk)
{
    assert(a.count >= 2 && b.count >= 2 && risk > 0 && risk < 1);
    double of_a = a.variance / (double)a.count, of_b = b.variance / (double)b.count;
    if (of_a + of_b <= 0)
        return 0;
    double freedom =
        (of_a + of_b) * (of_a + of_b) / (of_a * of_a / (double)(a.count - 1) + of_b * of_b / (double)(b.count - 1));
    double low = 0.1, high = 1e12;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = sqrt(low * high);
        *(both_tails(middle, freedom) > risk ? &low : &high) = middle;
    }
    return high * sqrt(of_a + of_b);
}
