/* The critical path of one step of a logged replay, and the slack of everything that is not on it. */
#ifndef OPL_GRAPH_PATH_H
#define OPL_GRAPH_PATH_H

#include "graph/replay.h"

typedef struct {
    uint32_t member, label, vertex;
    double ns;
    bool is_lag; /* It is the delay before the node, such as a launch on its way, and not the node itself. */
    bool is_from_other_lane; /* That delay follows the node's launch or what it waited for, and not its own lane. */
} path_piece;

typedef VEC(path_piece) path_pieces;

/* In order of time. The pieces add up to the sample. */
path_pieces critical_path(const replay_log *log, const step_sample *sample, arena *owner);

/* For each vertex, how much longer it could take before any step ends later. */
double *find_slack(const replay_log *log, arena *owner);

#endif
