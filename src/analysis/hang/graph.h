/* Who waits for whom. The nodes are the ranks, and after them the *meetings*: the collectives that some rank has not
 * finished. A rank waits for a meeting and a meeting for the ranks that hold it up, so that the edges of a large group
 * grow with its size and not with the square of that. */
#ifndef OPL_ANALYSIS_HANG_GRAPH_H
#define OPL_ANALYSIS_HANG_GRAPH_H

#include "analysis/hang/job.h"

typedef enum {
    WAIT_INSIDE,  /* The other has reached the same call, and has not finished it either. */
    WAIT_BEHIND,  /* It has issued the call, but has an older one unfinished. */
    WAIT_ABSENT,  /* It has not issued the call. */
    WAIT_UNKNOWN, /* It has not issued the call, or has finished it. */
} wait_kind;

typedef struct {
    uint32_t to;
    wait_kind kind;
    bool is_front;   /* The call is the oldest that its rank has unfinished. Every edge of a meeting counts as that. */
    rank_call about; /* The call that waits. */
} wait_edge;

typedef struct {
    VEC(wait_edge) edges;
    u32_vec inside;      /* Of a meeting: the ranks whose oldest unfinished call it is. */
    uint32_t unfinished; /* Of a meeting: how many members have it unfinished. */
    u32_vec holders;     /* The ranks that it is said to wait for, once that was needed, */
    const char *reason;  /* and the same in words. */
} wait_node;

typedef VEC(wait_node) wait_graph;

wait_graph build_wait_graph(hung_job *job);

/* For each node, the number of the *knot* that it is in, or NONE. A knot is a set of nodes that all wait for each other
 * and for nothing else, by their oldest calls. The nodes that `is_left_out` marks wait for nothing. */
uint32_t *find_knots(arena *owner, const wait_graph *graph, const bool *is_left_out);

/* Marks every node that waits, by any of its calls and through any others, for one that is marked. */
void mark_waiters(arena *owner, const wait_graph *graph, bool *is_marked);

#endif
