/* What the host was doing, beyond which module it was in. */
#ifndef OPL_LEDGER_ACTIVITY_H
#define OPL_LEDGER_ACTIVITY_H

#include "link/links.h"
#include "semantics/activity.h"

/* Copies of the telling spans, each with its `activity`, on their threads. */
typedef struct {
    span_order special; /* data loading, compilation, garbage collection, allocation and the profiler's stalls */
    span_order blocked; /* calls that wait for the device, and the part of a launch that waits for room in its queue */
} host_activities;

struct ledger;

const host_activities *find_activities(const struct ledger *ledger);

#endif
