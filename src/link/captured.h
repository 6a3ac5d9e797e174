/* Labels for graph replays, from a trace of the moment when the graphs were captured.
 *
 * A launch is stored in the graph then, and runs nothing. So such a trace has few kernels, but it has every launch with
 * its op and module, and on ROCm the launch names its kernel. */
#ifndef OPL_LINK_CAPTURED_H
#define OPL_LINK_CAPTURED_H

#include "link/infer.h"

/* Adds the graphs that the trace captured. It must have been read with NEED_LAUNCHED_KERNELS. */
void add_captured_graphs(label_source *to, const links *linked);

/* Returns how many events took a label. `order` has the events of each device by time. */
int64_t label_from_captures(links *linked, const label_source *from, const uint32_t *order);

#endif
