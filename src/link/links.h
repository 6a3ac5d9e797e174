/* Who owns what: the op, module, phase and step of each span and device event. docs/definitions.md has the rules. */
#ifndef OPL_LINK_LINKS_H
#define OPL_LINK_LINKS_H

#include "link/nesting.h"
#include "semantics/runtime_call.h"
#include "semantics/serving.h"

#define NO_LAUNCH "(no launch)"
#define NO_MODULE "(no module)"
#define NO_OP "(no op)"
#define GRAPH_REPLAY "(graph replay)"
#define GRADIENT_SYNC "(gradient sync)"
#define FORWARD_NOT_RECORDED "(forward not recorded)"

/* Stored in digests, so these grow only at the end. */
typedef enum {
    PHASE_FORWARD,
    PHASE_BACKWARD,
    PHASE_RECOMPUTE,
    PHASE_OPTIMIZER,
    PHASE_DATA,
    PHASE_UNKNOWN,
    PHASE_COUNT
} phase;
typedef enum {
    EVIDENCE_NONE,
    EVIDENCE_CORRELATION,
    EVIDENCE_ARROW,
    EVIDENCE_SEQUENCE,
    EVIDENCE_TIME,
    EVIDENCE_INFERRED,
    EVIDENCE_CAPTURE,
    EVIDENCE_COUNT,
} evidence;
typedef enum {
    SCOPES_BEST,
    SCOPES_RECORDER,
    SCOPES_PATHS,
    SCOPES_MSTX,
    SCOPES_MODULES,
    SCOPES_RANGES,
    SCOPES_PYTHON,
    SCOPES_COMPILED,
    SCOPES_COUNT,
} scope_source;

extern const char *const phase_names[PHASE_COUNT];
extern const char *const evidence_names[EVIDENCE_COUNT];
extern const char *const scope_source_names[SCOPES_COUNT];

typedef struct label_source label_source;

typedef struct {
    scope_source scopes;
    const char *step_range; /* a glob, or NULL */
    bool has_window;
    int64_t window_from_ns, window_to_ns; /* from the trace's beginning */
    bool infers;
    const label_source *labels; /* Of other traces, or NULL. Their captured graphs are used even without `infers`. */
} link_options;

typedef struct {
    name_id module;
    uint8_t phase, evidence;
} ownership;

/* What the spans around an instant say about its owner. A span shares its parent's unless it changes something. */
typedef struct {
    uint32_t path;         /* 0 outside every scope */
    uint32_t node;         /* the innermost backward node, or NONE */
    name_id recomputed;    /* the innermost module inside that node, or NONE */
    name_id sharded_layer; /* the layer that FSDP works for here, or 0 */
    bool shards_backward;  /* and whether that is for the backward pass */
    uint16_t within;       /* name traits of the reducer, optimizer and data loader spans around it */
    bool is_borrowed;      /* the path is another thread's */
    bool is_resolved;
    ownership owner;
} surroundings;

typedef struct {
    uint32_t span;
    uint32_t forward; /* a span, or NONE */
    link_id sequence;
    uint8_t evidence;
    bool accumulates;
} backward_node;

typedef struct {
    int64_t number;
    uint32_t span;
    uint32_t engine_step; /* The span of the server's own range, which is this one or lies in it; else NONE. */
    step_batch batch;
} step_range;

/* Steps cut into pieces that do not overlap, by process and time. Each lasts until the next. */
typedef struct {
    int64_t pid, start_ns;
    uint32_t step; /* or NONE */
} step_piece;

typedef struct {
    name_id op;      /* the name; the span is event_op() */
    uint32_t launch; /* a span, or NONE */
    uint32_t step;
    ownership owner;
} event_links;

typedef struct {
    trace *trace;
    scope_source scopes;
    bool has_scopes, has_window, has_replays;
    int64_t window_from_ns, window_to_ns;
    span_order sorted;
    uint16_t *traits;    /* of each name that a span has */
    uint8_t *call_kinds; /* of each name that a runtime call has, plus one; see span_call_kind() */

    /* For each span: */
    uint32_t *parent; /* never a runtime call; NONE at the top */
    uint32_t *op;     /* the innermost op around it, or NONE */
    uint32_t *around; /* a row of `surroundings`, which includes the span itself */

    VEC(surroundings) surroundings;
    VEC(backward_node) nodes;
    VEC(step_range) steps; /* by start */
    VEC(step_piece) step_pieces;
    name_id step_hint; /* without steps: a glob that would pick some, or 0 */
    event_links *events;
    uint32_t *captured_in;    /* For each event, or NULL; see event_capture(). */
    u32_vec communicating;    /* Events that are KIND_COMPUTE by name, and that a collective launched. */
    i64_vec lost_launches_ns; /* When each launch began whose kernel the profiler lost, in order. */
} links;

links *link_trace(trace *whole, const link_options *options);

/* The row of `steps` that holds a span's start, or NONE. *hint, from 0, makes nearby times cheap. */
uint32_t step_of(const links *linked, const span *one, size_t *hint);

/* The same for an instant on a thread. *until_ns is when the answer next changes. */
uint32_t step_at(const links *linked, uint32_t thread, int64_t time_ns, size_t *hint, int64_t *until_ns);

static inline bool is_outside_window(const links *linked, int64_t start_ns)
{
    return linked->has_window && (start_ns < linked->window_from_ns || start_ns >= linked->window_to_ns);
}

static inline const surroundings *span_surroundings(const links *linked, uint32_t span_at)
{
    return &linked->surroundings.at[linked->around[span_at]];
}

/* The span itself if it is an op, else the one around it. */
static inline uint32_t span_op(const links *linked, uint32_t span_at)
{
    return linked->trace->spans.at[span_at].kind == SPAN_OP ? span_at : linked->op[span_at];
}

/* CALL_OTHER for a span that is not a runtime call. */
static inline call_kind span_call_kind(const links *linked, uint32_t span_at)
{
    const span *call = &linked->trace->spans.at[span_at];
    return call->kind == SPAN_CALL ? (call_kind)(linked->call_kinds[call->name] - 1) : CALL_OTHER;
}

bool is_replayed(const links *linked, uint32_t event);

/* For an event whose evidence is EVIDENCE_CAPTURE, the span in which its graph node was captured; else NONE. */
static inline uint32_t event_capture(const links *linked, uint32_t event)
{
    return linked->captured_in ? linked->captured_in[event] : NONE;
}

/* That span, or else the launch: the place in the program that the event stands for. NONE if there is neither. */
static inline uint32_t event_origin(const links *linked, uint32_t event)
{
    return event_capture(linked, event) == NONE ? linked->events[event].launch : event_capture(linked, event);
}

/* The op in which the event's graph node was captured, or NONE. It ran once, however often the graph is replayed. */
static inline uint32_t event_captured_op(const links *linked, uint32_t event)
{
    return event_capture(linked, event) == NONE ? NONE : span_op(linked, event_capture(linked, event));
}

/* The span of the event's op; NONE without one, for a graph replay, and for an op that the file states. */
uint32_t event_op(const links *linked, uint32_t event);

/* The op of the torch.compile region that launched an event or, in the backward pass, ran its forward op; or NONE. */
uint32_t event_region(const links *linked, uint32_t event);

/* The forward op of an event launched in the backward pass, or NONE. */
uint32_t event_forward_op(const links *linked, uint32_t event);

#endif
