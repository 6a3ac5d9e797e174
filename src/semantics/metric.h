/* What the names of sampled counters mean. The five that matter most keep one name under every vendor's spelling. */
#ifndef OPL_SEMANTICS_METRIC_H
#define OPL_SEMANTICS_METRIC_H

#include "trace/trace.h"

enum { MAIN_METRIC_COUNT = 5 };
extern const char *const main_metric_names[MAIN_METRIC_COUNT];

/* Gives each series its plain name and its unit. Series of one emitter that get the same name become one. */
void name_series(trace *whole);

bool metric_is_clock_rate(slice spelling);

#endif
