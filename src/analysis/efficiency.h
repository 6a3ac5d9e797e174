/* FLOPs, their rate and its share of the device's peak, as columns. */
#ifndef OPL_ANALYSIS_EFFICIENCY_H
#define OPL_ANALYSIS_EFFICIENCY_H

#include "analysis/roofline.h"

typedef struct {
    int64_t flops, bytes, estimated_ns; /* UNKNOWN without an estimate */
    double tflops, peak_share;          /* NaN where unknown, or where the estimate covers too little of the time */
    double timed_flops;                 /* Those that were done in `estimated_ns`. */
} efficiency;

/* The time that a row's rates are about. */
static inline int64_t device_or_self_ns(const totals *sum)
{
    return sum->events ? sum->device_ns : sum->self_ns;
}

efficiency group_efficiency(const rollup *rolled, const group *one, const peak_rates *peak);

void add_efficiency_columns(table *to);
void put_efficiency(table *to, efficiency found);

/* One sentence on the whole selection, with how much of the time it covers; NULL without shapes. */
const char *describe_efficiency(const question *question);

#endif
