/* Comparing two sets of samples. */
#ifndef OPL_BASE_STATISTICS_H
#define OPL_BASE_STATISTICS_H

#include <stddef.h>

typedef struct {
    size_t count;
    double mean, variance, least, most;
} sample_summary;

/* Of the values and of `zeros` further samples that are 0. */
sample_summary summarise(const double *values, size_t count, size_t zeros);

/* Half the width of Welch's interval for the difference of two means, which misses with probability `risk`. Each side
 * needs two samples. */
double welch_margin(sample_summary a, sample_summary b, double risk);

#endif
