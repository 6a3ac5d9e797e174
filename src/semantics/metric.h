/* Sampled counters. The five that matter most keep one name under every vendor's spelling. */
#ifndef OPL_TRACE_METRIC_H
#define OPL_TRACE_METRIC_H

#include "trace/trace.h"

enum { MAIN_METRIC_COUNT = 5 };
extern const char *const main_metric_names[MAIN_METRIC_COUNT];

/* The row of the series with this spelling. `emitter` tells apart those of one name; the reader sets the device. */
uint32_t trace_series(trace *to, int64_t emitter, slice spelling);

/* Counts and leaves out a sample without a usable time or value. */
void trace_add_sample(trace *to, uint32_t series_at, int64_t time_ns, double number);

#endif
