/* A series of samples as a function of time: each holds from its timestamp to the next one's. */
#ifndef OPL_LEDGER_CURVE_H
#define OPL_LEDGER_CURVE_H

#include "trace/trace.h"

typedef struct {
    int64_t time_ns;
    double value;
    double area; /* under the curve, up to this point */
} curve_point;

typedef struct {
    const series *series;
    VEC(curve_point) points; /* by time; never empty */
    int64_t period_ns;       /* the median; 0 with one point */
} curve;

typedef VEC(curve) curve_list;

/* By device, the main metrics first, then by name. */
curve_list trace_curves(const trace *whole);

typedef struct {
    double area;
    int64_t covered_ns;
    size_t first, end; /* the points that have a part in it */
} curve_stretch;

curve_stretch curve_between(const curve *one, int64_t from_ns, int64_t to_ns);

/* The mean in each of `bins` equal stretches between two times. */
void curve_means(const curve *one, int64_t start_ns, int64_t end_ns, double *means, int bins);

/* Makes a curve of a trace's allocations: sorts them by device and time, and gives each its running total. */
void settle_allocations(trace *whole);

/* Where a metric comes in lists: the main ones in their order, then the rest. */
int compare_metric_names(const char *a, const char *b);

#endif
