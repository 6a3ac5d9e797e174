/* The critical path of the real typical step, and the slack of what is not on it. It takes one logged replay. */
#ifndef OPL_ANALYSIS_REPLAY_CRITICAL_H
#define OPL_ANALYSIS_REPLAY_CRITICAL_H

#include "analysis/replay/prediction.h"

/* The first three are the kinds of device event. */
typedef enum {
    RESOURCE_COMPUTE,
    RESOURCE_COMM,
    RESOURCE_COPY,
    RESOURCE_HOST,
    RESOURCE_DATA,
    RESOURCE_WAIT,
    RESOURCE_COUNT
} resource;

extern const char *const resource_names[RESOURCE_COUNT];

typedef struct {
    const replay_member *member;
    const node_label *label;
    double ns;
    resource used;  /* A delay between two pieces of work is a wait, and a data loader is the host. */
    resource binds; /* What a delay counts towards, with data loading told from the host's other work. */
} critical_piece;

typedef struct {
    /* With an even number of steps the typical one is the mean of two. Then both paths are here, each at half its
     * length, so that the pieces always add up to the step. Each path is in order of time. */
    VEC(critical_piece) pieces;
    size_t first_path_pieces;
    const replay_member *member; /* Whose step the first path ends. */
    double binding_ns[RESOURCE_COUNT];
    resource bound_by;

    /* Only if asked for. For each member and label: the least slack of its nodes in that step, or infinity. */
    double **slack_ns;
} critical;

critical find_critical(const prediction *made, const change *changes, size_t count, bool with_slack);

/* Rounds the parts of a whole so that they add up to the rounded whole. Start with zeroes. */
typedef struct {
    double exact_ns;
    int64_t given_ns;
} running_total;

static inline int64_t round_part(running_total *total, double part_ns)
{
    int64_t before_ns = total->given_ns;
    total->exact_ns += part_ns;
    total->given_ns = round_capped(total->exact_ns);
    return total->given_ns - before_ns;
}

#endif
