/* The built-in collectors. The context that their initialise() gets is the comma-separated list of events. */
#ifndef OPL_RECORD_COUNTERS_COLLECTORS_H
#define OPL_RECORD_COUNTERS_COLLECTORS_H

#include <opledger/record.h>

extern const opl_collector perf_collector, papi_collector;

#endif
