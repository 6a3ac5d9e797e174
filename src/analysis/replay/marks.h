/* Finds in the recorded timeline the work that lies on the real step's critical path. */
#ifndef OPL_ANALYSIS_REPLAY_MARKS_H
#define OPL_ANALYSIS_REPLAY_MARKS_H

#include "analysis/replay/critical.h"

/* A device event or, of a collective, its transfer; or a stretch of one thread's work. */
typedef struct {
    interval recorded;
    const replay_member *member;
    const node_label *label;
} path_mark;

typedef VEC(path_mark) path_marks;

/* The paths of all the replayed steps, as the rank with the typical step sees them. They come by member, and then by
 * start. The graphs must have been built with NEED_GRAPH_TIMES. */
path_marks mark_critical_paths(const prediction *made);

#endif
