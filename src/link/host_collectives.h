/* The collectives that Gloo or MPI runs on the host: which op asked for each, and how long it held that op's thread. */
#ifndef OPL_LINK_HOST_COLLECTIVES_H
#define OPL_LINK_HOST_COLLECTIVES_H

#include "link/collective_call.h"

typedef struct {
    uint32_t range;  /* The library's own range. */
    uint32_t op;     /* The op that asked for it, or NONE. */
    uint32_t thread; /* The one that asked. */
    collective_call call;
    /* How long that thread did nothing but wait for it, up to the range's end. No moment counts for two collectives. */
    int64_t blocked_ns;
} host_collective;

typedef MAP(host_collective) host_collective_map;

/* It takes one pass over the spans, and two more if there are any such collectives. `whole` is as for
 * describe_collective(). */
host_collective_map find_host_collectives(arena *owner, const trace *whole, const links *linked);

/* The latest start or end of a span on the thread that is not after the time, or INT64_MIN. The end of a host
 * collective does not count, since the thread may sleep through it. `position` is order_seek()'s for the time. */
int64_t last_span_edge(const trace *whole, const links *linked, uint32_t thread, uint32_t position, int64_t time_ns);

/* Gloo's thread wakes the waiting one before it closes its range, and may lose the processor in between. So if this
 * thread stood still through most of the range and went on just before its end, the collective had ended by then. */
int64_t collective_end_ns(const trace *whole, const links *linked, uint32_t thread, const span *range);

#endif
