/* Tells whether two sets of samples, such as the steps of two runs, really differ in their mean. It uses Welch's
 * interval, which takes samples to be independent but lets the two sets differ in size and spread. Nothing here
 * allocates. */
#ifndef OPL_BASE_STATISTICS_H
#define OPL_BASE_STATISTICS_H

#include <stddef.h>

typedef struct {
    size_t count;
    double mean, variance, least, most;
} sample_summary;

/* Summarises the values together with `zeros` further samples that are 0, such as the steps that lack a row. */
sample_summary summarise(const double *values, size_t count, size_t zeros);

/* Half the width of Welch's interval for the difference of two means, which misses with probability `risk`. Each side
 * needs two samples. */
double welch_margin(sample_summary a, sample_summary b, double risk);

#endif
