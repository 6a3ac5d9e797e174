/* FLOPs, their rate and its share of the device's peak, as columns. */
#ifndef OPL_ANALYSIS_EFFICIENCY_H
#define OPL_ANALYSIS_EFFICIENCY_H

#include "query/question.h"
#include "semantics/cost.h"

typedef struct {
    double flops_per_ns[PRECISION_COUNT]; /* 0 where unknown */
} peak_rates;

/* From --peak-tflops, else from the devices' name if they all have the same. */
peak_rates find_peak_rates(const question *question);

typedef struct {
    int64_t flops, bytes, estimated_ns; /* UNKNOWN without an estimate */
    double tflops, peak_share;          /* NaN where unknown */
} efficiency;

efficiency group_efficiency(const rollup *rolled, const group *one, const peak_rates *peak);

void add_efficiency_columns(table *to);
void put_efficiency(table *to, efficiency found);

/* One sentence on the whole selection, with how much of the time it covers; NULL without shapes. */
const char *describe_efficiency(const question *question);

#endif
