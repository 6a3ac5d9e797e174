/* What the host is doing in a span of a given name, where that explains an idle device. */
#ifndef OPL_SEMANTICS_ACTIVITY_H
#define OPL_SEMANTICS_ACTIVITY_H

#include "base/slice.h"

typedef enum {
    ACTIVITY_NONE,
    ACTIVITY_DATA, /* loading a batch */
    ACTIVITY_COMPILING,
    ACTIVITY_COLLECTING, /* Python's garbage */
    ACTIVITY_ALLOCATING, /* or freeing, in the driver */
    ACTIVITY_PROFILER,   /* stalled by the profiler's own work */
    ACTIVITY_BLOCKED,    /* waiting for the device to finish something */
    ACTIVITY_QUEUE_FULL, /* waiting for room in the driver's queue of launches */
} activity;

/* For any span or frame. It never gives a wait, since only a runtime call can wait. */
activity activity_of(slice name);

/* For one of a trace's overheads: ACTIVITY_PROFILER, ACTIVITY_QUEUE_FULL or ACTIVITY_NONE. */
activity overhead_activity(slice name);

typedef enum { BLOCKS_NEVER, BLOCKS_ALWAYS, BLOCKS_IF_LONG } call_blocking;

/* Whether a runtime call waits for the device. */
call_blocking call_blocking_of(slice call);

#endif
