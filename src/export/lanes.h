/* A timeline viewer draws a thread's slices only if they nest, and drops one that starts inside another and ends after
 * it. Such slices are moved to further lanes, which the viewer takes for threads of their own. The cost is a sort, and
 * a pass over the slices that are left for each lane. */
#ifndef OPL_EXPORT_LANES_H
#define OPL_EXPORT_LANES_H

#include "trace/trace.h"

/* For each span, a lane of its thread in which all spans nest. Lane 0 is the thread itself. Where a Python frame
 * crosses another kind of span, it is the frame that moves. */
uint32_t *assign_lanes(arena *owner, const span *spans, size_t count, size_t threads);

#endif
