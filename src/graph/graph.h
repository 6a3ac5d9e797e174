/* One process as replay sees it: what ran, for how long, and what each piece had to wait for. docs/replay.md has the
 * rules by which a trace becomes a graph.
 *
 * Work runs on lanes: each host thread is one, and so is each stream. A node follows the one before it on its lane.
 * Nodes are listed in the order in which the host issued them, and an edge only ever points to an earlier node, so
 * there can be no cycle and one pass over the list replays it. Rows are plain data, which digests store as they are. */
#ifndef OPL_GRAPH_GRAPH_H
#define OPL_GRAPH_GRAPH_H

#include "ledger/ledger.h"

/* Digests store these, so they grow only at the end. */
typedef enum {
    NODE_HOST,        /* A stretch of a thread's own work. */
    NODE_EVENT,       /* A device event, or a collective that a library runs on the host. */
    NODE_HOST_WAIT,   /* A thread waits for an event. */
    NODE_STREAM_WAIT, /* A stream waits for an event of another stream. */
    NODE_HANDOVER,    /* A thread waits for another thread. */
    NODE_ROLE_COUNT,
} node_role;

typedef enum {
    MARK_LAUNCHES =
        1 << 0, /* This host time or wait is in the op that launches the label's kernel, whose fields hold. */
    MARK_PROFILER = 1 << 1, /* The time is the profiler's own, and the real program does not spend it. */
    MARK_REPLAYED = 1 << 2, /* The event is part of a graph launch. */
    MARK_PAGEABLE = 1 << 3, /* The event copies from or to pageable memory. */
    MARK_UNLINKED = 1 << 4, /* The event's launch was not recorded. */
    MARK_QUEUE =
        1 << 5, /* The wait is for room in the driver's queue of launches, not one that the program asked for. */
    MARK_BETWEEN = 1 << 6, /* This host time lies between its step's first launch and its last. */
    MARK_SYNC = 1 << 7,    /* The wait is one of ledger/syncs.h. Its label has the call's `ops` even without detail. */
    MARK_LONG = 1 << 8,    /* This host time is part of a long stretch without any launch or wait. */
} node_mark;

/* What a node is part of, where its names alone do not tell; see patterns.c. */
typedef enum {
    PATTERN_ATTENTION = 1 << 0,  /* Attention that writes its scores out: two products, and all between them. */
    PATTERN_ODD_SIZE = 1 << 1,   /* A product with a size that tensor cores cannot load whole. */
    PATTERN_RECOMPUTED = 1 << 2, /* Forward work inside a backward node. */
    PATTERN_BUFFER_BROADCAST = 1 << 3,
    PATTERN_FIRST_USE = 1 << 4, /* A first launch or call that takes far longer than those after it. */
} node_pattern;

/* Below this, host time between two launches is their ordinary work. */
enum { SHORT_GAP_NS = 500000 };

/* What nodes have in common, and all that a change can select them by. */
typedef struct {
    name_id module, op, kernel;
    name_id source; /* The nearest frame of the user's own code, or 0. Backward work has its forward op's. */
    /* The innermost op and Python frame around it, as rows of `enclosures` plus one. Without detail there are no
     * frames, and host time has ops only where it launches. */
    uint32_t ops, frames;
    uint32_t lane;
    uint32_t host_lane; /* Of an event: the lane that launches it. */
    uint8_t role, phase, kind, work_class, activity;
    uint8_t patterns;
    uint16_t marks;
    name_id library_source;  /* Of an event or a wait; see `code_source`. Host time has none, to keep its nodes few. */
    uint32_t forward_frames; /* Of backward work: the frames around its forward op, like `frames`. */
} node_label;

/* Times are floats, which keep seven digits: a stretch of 100 ms is right to 8 ns. */
typedef struct {
    uint32_t label;
    union {
        struct {
            float duration_ns;
            float cost_ns, most_cost_ns; /* How much of it the profiler probably added, and on a costly host. */
        } host;
        /* An event starts when both its launch and its stream allow. */
        struct {
            float duration_ns;
            float launch_lag_ns; /* After its launch. It is negative where the device's clock runs early. */
            float queue_gap_ns;  /* After the one before it on its stream. */
        } event;
        struct {
            uint32_t after; /* The node whose end it waits for. */
            float lag_ns;
            uint32_t unused;
        } wait;
    };
} graph_node;

/* An op or a Python frame, inside the chain of those around it. */
typedef struct {
    uint32_t outer; /* A row plus one, which is always an earlier row, or 0. */
    name_id name;
} enclosure;

enum { HOST_DEVICE = -1 }; /* The device of the lanes for collectives that run on the host. */

typedef struct {
    int64_t id; /* The thread's, or the stream's. */
    int32_t device;
    uint32_t is_stream;
} graph_lane;

/* Steps follow each other with no node between them. A trace without steps has one, whose number is UNKNOWN. */
typedef struct {
    uint32_t first_node, end_node;
    int64_t number;
    int64_t traced_ns;   /* From the end of the step before it to its own, each once host and device are both done. */
    uint32_t work;       /* Its device events or, without any, its ops. */
    uint32_t is_outside; /* It starts outside --window. */
    /* The long waits in it that nothing recorded explains: the device's with work queued, and the host's for the
     * device. */
    int64_t device_stall_ns, host_stall_ns;
} graph_step;

/* A typical step shows in the first few, so a long capture's graph ends once it has this many steps and this much
 * work. That bounds the time and memory that replay adds to a question. */
enum { ENOUGH_STEPS = 5, ENOUGH_WORK = 25000 };

static inline bool is_enough_to_replay(size_t steps, size_t work)
{
    return steps >= ENOUGH_STEPS && work >= ENOUGH_WORK;
}

/* An event that other ranks take part in. */
typedef struct {
    uint32_t node;
    name_id group, members;
    int32_t partner;    /* The other end of a send or receive, or -1 if that was not recorded. */
    uint16_t type;      /* A collective_type. */
    uint16_t direction; /* A transfer_direction. */
} graph_collective;

typedef struct {
    int64_t measured_step_ns;              /* As the capture timed it with no profiler, or 0. */
    uint32_t stated_waits, inferred_waits; /* Edges that the file named, and edges worked out from order and timing. */
    float host_slowness;                   /* Against the host on which the default costs were calibrated. */
    uint8_t profiler, capture_options;
    bool has_detail;      /* All labels have their `ops` and `frames`. */
    bool has_events;      /* It has device events; without them the ops themselves are the work. */
    uint32_t later_steps; /* Those that the capture has beyond the graph's last. */
    uint32_t odd_size;    /* Of the longest product with PATTERN_ODD_SIZE, or 0. */
} graph_facts;

typedef struct {
    int64_t start_ns, end_ns;
} interval;

enum { MAIN_LANE = 0 }; /* The thread that has the steps. */

typedef struct {
    VEC(graph_facts) facts; /* One row, or none for a process with nothing to replay. */
    VEC(graph_lane) lanes;
    VEC(graph_step) steps;
    VEC(graph_node) nodes;
    VEC(node_label) labels;
    VEC(enclosure) enclosures;
    VEC(graph_collective) collectives; /* By node. */

    /* Only with NEED_GRAPH_TIMES, and never stored: when each node's work was recorded. All the host nodes between two
     * anchors have that whole stretch. */
    VEC(interval) intervals;
} graph;

/* A loader shows as a range, which gives the phase, or only as a Python frame, which gives the activity. */
static inline bool is_loading(const node_label *label)
{
    return label->phase == PHASE_DATA || label->activity == ACTIVITY_DATA;
}

static inline const node_label *node_label_of(const graph *whole, uint32_t node)
{
    return &whole->labels.at[whole->nodes.at[node].label];
}

/* A send that takes no time is only posted: its receive waits for it, but it waits for nothing. */
bool is_posted_send(const graph *whole, const graph_collective *each);

/* Needs the ledger's activities. Without NEED_GRAPH_DETAIL, stretches of host time that belong to the same module and
 * launch become one node, which replays alike in a third of the memory. It takes one pass over spans and events, and
 * adds no name: the pool must have NO_MODULE. */
graph build_graph(const ledger *ledger, arena *owner, unsigned needs);

/* Whether every row number in a graph that was read from a file is in range. */
bool graph_is_sound(const graph *whole);

#endif
