/* A device's clock, as a straight line to the host's, in exact integers. */
#ifndef OPL_TRACE_CLOCK_H
#define OPL_TRACE_CLOCK_H

#include "trace/trace.h"

typedef struct {
    uint64_t tick;         /* a reading, */
    int64_t time_ns;       /* the host's time at it, */
    int64_t ticks, per_ns; /* and the rate: this many ticks, above 0, in that many nanoseconds */
} device_clock;

/* Rounded to the nearest nanosecond; UNKNOWN beyond the range of times. */
static inline int64_t clock_time_ns(const device_clock *clock, uint64_t tick)
{
    __int128_t scaled = (__int128_t)(int64_t)(tick - clock->tick) * clock->per_ns;
    __int128_t time_ns = clock->time_ns + (scaled + (scaled < 0 ? -clock->ticks : clock->ticks) / 2) / clock->ticks;
    return time_ns > -TIME_LIMIT_NS && time_ns < TIME_LIMIT_NS ? (int64_t)time_ns : UNKNOWN;
}

#endif
