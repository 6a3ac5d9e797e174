/* The state that the parts of build_graph() share.
 *
 * An anchor is an instant at which lanes meet: a launch, a wait, a hand-over or a step's edge. The builder takes them
 * in order of time. At each it turns the thread's time so far into host nodes, and then adds the anchor's own nodes.
 *
 * Where a node waits for several things, the last of them to happen binds it and gets the recorded lag. The others get
 * a usual lag, but never more than was recorded. So an unchanged replay gives the recorded times. */
#ifndef OPL_GRAPH_BUILDER_H
#define OPL_GRAPH_BUILDER_H

#include "graph/graph.h"
#include "link/host_collectives.h"
#include "semantics/profiler_cost.h"
#include "semantics/runtime_call.h"

/* A driver hands work on within microseconds. A longer delay that nothing explains is work that was not recorded. The
 * graph keeps only this much of it, so that the replay falls short of the traced step and is not trusted. */
enum { LONGEST_LAG_NS = 1000000 };

/* A sleeping thread is woken within a millisecond, or on a machine with too few cores within a small share of its
 * sleep. */
enum { LONGEST_WAKING_NS = 1000000, WAKING_SHARE_DIVISOR = 10 };

/* Anchors of one instant are taken in this order. */
typedef enum {
    ANCHOR_EARLIER_EVENT, /* It was queued before the capture began. */
    ANCHOR_CALL_END,
    ANCHOR_LAUNCH_END,
    ANCHOR_POLLING_END,
    ANCHOR_SLEEP_END,
    ANCHOR_RESUME,
    ANCHOR_STEP_END,
    ANCHOR_FIRST_STEP,
    ANCHOR_WAKE,
    ANCHOR_EVENT,
    ANCHOR_HOST_COLLECTIVE,
    ANCHOR_RECORD,
    ANCHOR_STREAM_WAIT,
    ANCHOR_SLEEP, /* A thread begins to wait. One of the four ends above follows. */
} anchor_kind;

typedef struct {
    int64_t time_ns;
    uint32_t row; /* Of the event, span or step that it is about. */
    uint32_t lane : 27;
    uint32_t kind : 5;
} anchor;

/* A node on a stream, with its times as recorded. Both times rise along a stream. */
typedef struct {
    int64_t issued_ns, end_ns;
    uint32_t node;
} stream_entry;

enum { RECENT_STREAMS = 16, RECENT_RECORDS = 64 };

typedef struct {
    uint32_t span, chain;
} open_span;

typedef VEC(open_span) open_spans;

/* Walks one thread's spans and frames forward in time. */
typedef struct {
    uint32_t thread;
    int64_t now_ns;
    uint32_t next_span, next_frame;
    open_spans spans, frames;
    uint32_t outer_frames; /* The frames of the thread that it works for. */
    ownership last_owner;
    name_id last_source;
    uint32_t last_forward_frames;
    activity activity;
    int64_t activity_until_ns;
    double debt_ns, most_debt_ns; /* The profiler's cost that no stretch has yet been long enough to hold. */
    double graph_share; /* The share of the graph launch that it is in, until the time below, that is the profiler's. */
    int64_t graph_until_ns;
    node_label last_launch; /* It labels the rest of its op, which ends at `last_launch_until_ns`. */
    int64_t last_launch_until_ns;
} thread_walk;

typedef struct {
    uint32_t last_node; /* NONE before the first. */
    int64_t end_ns;     /* When that node ended, as recorded. */

    /* Of a thread: */
    thread_walk walk;
    unsigned sleeps;        /* The waits that it is in. While there is one, its time is not its own work. */
    uint32_t last_stream;   /* The lane of its latest launch, or NONE. */
    unsigned pending_waits; /* Calls that made an unnamed stream wait, since its latest launch. */
    int64_t recorded_ns;    /* When it last recorded an event before such a call. */
    uint32_t recorded_on;   /* The lane on which it had launched last by then. */

    /* Of a stream: */
    VEC(stream_entry) entries;
    uint32_t launches;
    bool is_unsynchronised; /* It is in the builder's list of that name. */
    struct awaited {
        uint32_t lane, node;
    } awaited[RECENT_STREAMS]; /* What it already waits for, by lane modulo the size, so that no edge is repeated. */
} lane_state;

typedef struct {
    int64_t time_ns;
    uint32_t host_lane, stream; /* `stream` is where that thread had launched last, or NONE. */
} event_record;

typedef struct {
    uint32_t row; /* Of the links' steps, or NONE for a capture without steps. */
    uint32_t work;
    int64_t start_ns, end_ns;
    int64_t first_launch_ns, last_launch_ns;
} planned_step;

/* Queries of an event or a stream, one after another, with no other work between them. */
typedef struct {
    span whole;            /* From the start of the first to the end of the last. */
    int64_t still_busy_ns; /* When the last but one began, whose answer was no. */
    size_t queries;
} polling_loop;

typedef VEC(const stream_entry *) wait_targets;

typedef struct {
    const ledger *ledger;
    const links *links;
    const trace *trace;
    arena *arena, *scratch;
    graph out;
    graph_facts facts;
    bool keeps_intervals;
    MAP(node_label) labels;
    MAP(enclosure) enclosures;
    MAP(graph_lane) lane_keys;
    VEC(lane_state) lanes;
    VEC(anchor) anchors;
    uint8_t *event_patterns, *span_patterns; /* A span has those of the spans around it too. */
    uint32_t *name_traits;
    u32_vec latest_nodes; /* For each label of host time: its latest node plus one, or 0. */

    uint8_t *name_kinds;    /* For each name; see span_is_host_collective(). */
    uint32_t *thread_lanes; /* For each thread: its lane, or NONE. */
    uint32_t *event_lanes;  /* For each event. */
    uint8_t *call_blocks;   /* For each span: whether it is a launch that waits for the device. */
    VEC(planned_step) plan; /* The steps that the graph is to have. */
    int64_t horizon_ns;     /* When the last of them ends. */
    span_order frames;
    uint32_t *frame_chains; /* For each frame: its chain, or 0 until it is asked for. NULL without detail. */
    span_cursor activities, blocked;
    MAP(struct known_class {
        struct class_key {
            name_id kernel, op;
        } key;
        uint8_t class_plus_one;
    }) classes;
    MAP(struct graph_size { uint32_t launch, kernels; }) graph_sizes;
    MAP(struct wait_of_call {
        link_id call;
        uint32_t row;
    }) stated_waits;
    MAP(struct time_of_call {
        link_id call;
        int64_t time_ns;
    }) stated_records;

    profiler_costs costs; /* On this host. */
    int64_t usual_launch_lag_ns, usual_queue_gap_ns;
    int64_t clock_margin_ns; /* An event that ends this long after a wait for it may still be what ended the wait. */

    int64_t origin_ns, events_end_ns;        /* The start of every lane, and the latest end of the events so far. */
    uint32_t recent_streams[RECENT_STREAMS]; /* Most recently used first. */
    size_t recent_stream_count;
    event_record records[RECENT_RECORDS]; /* A ring. */
    size_t record_count;
    host_collective_map host_collectives;
    u32_vec host_collective_lanes;
    u32_vec unsynchronised; /* The streams with work that no wait for the whole device has covered yet. */
    u32_vec thread_order;   /* The lanes of the threads. */
    VEC(polling_loop) polling_loops;
    wait_targets targets;                   /* Of the wait in hand. */
    int64_t device_stall_ns, host_stall_ns; /* Of the step in hand; see graph_step. */
} builder;

enum { BLOCKS_FOR_OWN_COPY = 1, BLOCKS_FOR_QUEUE, BLOCKS_AFTER_PINNING };

/* build.c */
uint32_t lane_of(builder *state, graph_lane key);
uint32_t thread_lane(builder *state, uint32_t thread);
void add_anchor(builder *state, anchor_kind kind, int64_t time_ns, uint32_t lane, uint32_t row);
uint32_t add_labelled_node(builder *state, graph_node added, int64_t end_ns);
void add_node(builder *state, const node_label *label, graph_node added, int64_t end_ns);

/* Says when the nodes from that one on were recorded. */
void note_interval(builder *state, size_t first_node, interval recorded);
void add_wait(builder *state, const node_label *label, uint32_t after, int64_t after_end_ns, int64_t lag_ns);

static inline call_kind kind_of_call(const builder *state, const span *one)
{
    return span_call_kind(state->links, (uint32_t)(one - state->trace->spans.at));
}

enum { NAME_UNTESTED, NAME_IS_HOST_COLLECTIVE, NAME_IS_OTHER };

static inline bool span_is_host_collective(builder *state, const span *one)
{
    uint8_t *known = &state->name_kinds[one->name];
    if (*known == NAME_UNTESTED)
        *known =
            is_host_collective(name_slice(state->trace->names, one->name)) ? NAME_IS_HOST_COLLECTIVE : NAME_IS_OTHER;
    return *known == NAME_IS_HOST_COLLECTIVE;
}

uint8_t class_of_work(builder *state, event_kind kind, name_id kernel, name_id op);

/* steps.c */
uint32_t find_main_thread(const builder *state);

/* Follows anchor_events(). */
void plan_steps(builder *state, uint32_t main_thread, bool takes_all);

/* patterns.c: it follows plan_steps(). */
void find_patterns(builder *state);

/* calibration.c */
void measure_host(builder *state);
void measure_lags(builder *state);

/* host.c */
void start_walk(builder *state, uint32_t lane);

/* Turns the thread's time up to `to_ns` into nodes, unless it sleeps. `launch`, or NULL, labels the part in the op
 * around the call `launch_span`. */
void advance(builder *state, uint32_t lane, int64_t to_ns, const node_label *launch, uint32_t launch_span);

/* Passes over time that the thread spent waiting. */
void skip(builder *state, uint32_t lane, int64_t to_ns);

uint32_t outermost_op(const links *linked, uint32_t span_at);

/* The chain of the op that is, or is around, a span. */
uint32_t chain_of_ops(builder *state, uint32_t span_at);

/* The chain of the frames around the forward op of a span; 0 outside the backward pass, and without detail. */
uint32_t chain_of_forward_frames(builder *state, uint32_t span_at);

/* The label of what the thread is doing now. */
node_label label_here(builder *state, uint32_t lane, node_role role);

/* streams.c */
void anchor_events(builder *state);
void issue_event(builder *state, const anchor *at);
void place_event(builder *state, const node_label *label, int64_t issued_ns, int64_t start_ns, int64_t end_ns);
void note_record(builder *state, const anchor *at);
void note_stream_wait(builder *state, const anchor *at);

/* The last entry of a stream that was issued by `issued_ns` and had ended by `ended_ns`, or NULL. */
const stream_entry *last_entry(const builder *state, uint32_t lane, int64_t issued_ns, int64_t ended_ns);

/* The stream's entry that a stated wait's event stands for, or NULL. */
const stream_entry *stated_entry(const builder *state, const stated_wait *wait);
uint32_t find_stream(const builder *state, int32_t device, int64_t stream);
const stated_wait *stated_wait_of(const builder *state, const span *call);

/* waits.c */
void anchor_calls(builder *state);
void end_wait(builder *state, const anchor *at);
void end_blocked_launch(builder *state, const anchor *at);
void end_polling(builder *state, const anchor *at);

/* Makes a thread wait for each of the builder's targets, where it slept until `to_ns`, and then forgets them. */
void wait_for_targets(builder *state, uint32_t lane, int64_t to_ns, unsigned marks);

/* handovers.c */
void anchor_handovers(builder *state);

/* When a thread next starts or ends a span. `position` is order_seek()'s for the time. *open becomes the innermost span
 * that the thread is in at that time, or NONE. */
int64_t next_span_edge(const builder *state, uint32_t thread, uint32_t position, int64_t time_ns, uint32_t *open);
void wake_helper(builder *state, const anchor *at);
void resume_main(builder *state, const anchor *at);

/* collectives.c */
void anchor_host_collectives(builder *state);
void issue_host_collective(builder *state, const anchor *at);
void end_collective_sleep(builder *state, const anchor *at);
void note_collective(builder *state, name_id name, uint32_t attribute_set, uint32_t around);

#endif
