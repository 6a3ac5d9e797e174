/* The collectors that come with the recorder. The `context` of each is the list of events to count, with commas. */
#ifndef OPL_RECORD_COUNTERS_COLLECTORS_H
#define OPL_RECORD_COUNTERS_COLLECTORS_H

#include <opledger/record.h>

extern const opl_collector perf_collector, papi_collector;

#endif
