/* What the host was doing, beyond which module it was in. */
#ifndef OPL_LEDGER_ACTIVITY_H
#define OPL_LEDGER_ACTIVITY_H

#include "link/links.h"
#include "semantics/activity.h"

/* Copies of the telling spans, each with its `activity`, on their threads. */
typedef struct {
    span_order special; /* data loading, compilation, garbage collection and allocation, Python frames included */
    span_order blocked; /* calls that wait for the device */
    span_order sources; /* Python frames that are not PyTorch's own */
} host_activities;

const host_activities *find_activities(const links *linked);

#endif
