/* Each device event to its launch, and through that to its op, module, phase and step.
 *
 * The launch is the call with the event's correlation id; where ids repeat, the last to start before the event. That
 * costs one sort of the calls, which come nearly in order, and one short search for each event. */
#include <assert.h>
#include <stdatomic.h>

#include "base/ranges.h"
#include "link/latest.h"
#include "link/passes.h"
#include "semantics/compiled.h"
#include "semantics/torch.h"

static bool is_graph_launch(const links *linked, uint32_t launch)
{
    return linked->traits[linked->trace->spans.at[launch].name] & TRAIT_GRAPH_LAUNCH;
}

bool is_replayed(const links *linked, uint32_t event)
{
    return linked->events[event].launch != NONE && is_graph_launch(linked, linked->events[event].launch);
}

uint32_t event_op(const links *linked, uint32_t event)
{
    uint32_t launch = linked->events[event].launch;
    const trace *whole = linked->trace;
    if (whole->attributes.at[whole->events.at[event].attributes].op)
        return NONE;
    return launch == NONE || is_graph_launch(linked, launch) ? NONE : span_op(linked, launch);
}

uint32_t event_forward_op(const links *linked, uint32_t event)
{
    const event_links *found = &linked->events[event];
    uint32_t origin = event_origin(linked, event);
    const surroundings *here = origin == NONE ? NULL : span_surroundings(linked, origin);
    uint32_t node = here && !here->sharded_layer ? here->node : NONE;
    return node == NONE || found->owner.phase != PHASE_BACKWARD ? NONE : linked->nodes.at[node].forward;
}

uint32_t event_region(const links *linked, uint32_t event)
{
    const trace *whole = linked->trace;
    uint32_t launch = linked->events[event].launch, forward = event_forward_op(linked, event), function = NONE;
    uint32_t inner = forward != NONE ? forward : launch;
    for (uint32_t op = inner == NONE ? NONE : span_op(linked, inner); op != NONE; op = linked->op[op]) {
        compiled_op kind = compiled_op_of(name_slice(whole->names, whole->spans.at[op].name));
        if (kind == COMPILED_REGION)
            return op;
        function = kind == COMPILED_FUNCTION ? op : function;
    }
    return function;
}

typedef struct {
    const links *links;
    link_index calls;
} launch_finder;

static size_t pick_correlated_calls(void *context, row_range range, uint32_t *out)
{
    const span *spans = context;
    size_t count = 0;
    for (size_t at = range.from; at < range.to; at++) {
        out[count] = (uint32_t)at;
        count += (spans[at].kind == SPAN_CALL) & (spans[at].correlation != 0);
    }
    return count;
}

static void find_range_launches(void *context, row_range range)
{
    const launch_finder *finder = context;
    link_index calls = finder->calls; /* It keeps the place of its last answer. */
    for (size_t at = range.from; at < range.to; at++) {
        const device_event *event = &finder->links->trace->events.at[at];
        finder->links->events[at].launch = event->names_launch_span ? event->launch_span
                                           : event->correlation
                                               ? link_index_find(&calls, event->correlation, event->start_ns, true)
                                               : NONE;
    }
}

void find_launches(linker *state)
{
    const trace *whole = state->links->trace;
    state->links->events = NEW_ARRAY(whole->arena, event_links, whole->events.count);
    if (!whole->events.count)
        return;
    launch_finder finder = {state->links, {.spans = whole->spans.at}};
    finder.calls.rows = pick_many_rows(state->scratch, whole->spans.count, pick_correlated_calls, whole->spans.at);
    link_index_sort(state->scratch, &finder.calls);
    run_ranges(whole->events.count, find_range_launches, &finder);
    vec_free(state->scratch, &finder.calls.rows);
}

/* The kernel's own launch must be the collective's: a copy or a cast inside it has an op of its own. */
static bool is_launched_by_collective(const links *linked, uint32_t launch)
{
    const span *spans = linked->trace->spans.at;
    uint32_t op = span_op(linked, launch);
    return op != NONE && linked->traits[spans[op].name] & TRAIT_COMMUNICATES && spans[launch].kind == SPAN_CALL &&
           !is_graph_launch(linked, launch);
}

/* A file that names an event's op, module or phase knows better than the spans around its launch. */
static void take_stated_owner(const trace *whole, const device_event *event, event_links *found)
{
    ownership *owner = &found->owner;
    const attributes *set = &whole->attributes.at[event->attributes];
    found->op = set->op ? set->op : found->op;
    owner->module = set->module ? set->module : owner->module;
    for (phase each = 0; set->phase && each < PHASE_COUNT; each++)
        if (slice_is(name_slice(whole->names, set->phase), phase_names[each]))
            owner->phase = (uint8_t)each;
}

typedef struct {
    const links *links;
    name_id no_launch, no_op, replay, sync;
    atomic_llong unlinked, early, replayed;
} event_linker;

/* Picks the events that a collective launched. */
static size_t link_range(void *context, row_range range, uint32_t *communicating)
{
    event_linker *shared = context;
    const links *linked = shared->links;
    const trace *whole = linked->trace;
    name_id no_launch = shared->no_launch, no_op = shared->no_op, replay = shared->replay, sync = shared->sync;
    int64_t unlinked = 0, early = 0, replayed = 0;
    size_t step_hint = 0, count = 0;
    for (uint32_t at = (uint32_t)range.from; at < range.to; at++) {
        const device_event *event = &whole->events.at[at];
        event_links *found = &linked->events[at];
        if (found->launch == NONE) {
            *found = (event_links){no_launch, NONE, NONE, {no_launch, PHASE_UNKNOWN, EVIDENCE_NONE}};
            take_stated_owner(whole, event, found);
            unlinked++;
            continue;
        }
        const span *launch = &whole->spans.at[found->launch];
        const surroundings *here = span_surroundings(linked, found->launch);
        assert(here->is_resolved);
        uint32_t op = span_op(linked, found->launch);
        found->op = is_graph_launch(linked, found->launch) ? replay : op == NONE ? no_op : whole->spans.at[op].name;
        replayed += found->op == replay;
        found->step = step_of(linked, launch, &step_hint);
        bool is_paired_by_order = found->owner.evidence == EVIDENCE_TIME;
        found->owner = here->owner;
        found->owner.evidence = is_paired_by_order ? EVIDENCE_TIME : here->owner.evidence;
        bool communicates = event->kind == KIND_COMPUTE && is_launched_by_collective(linked, found->launch);
        if (communicates)
            communicating[count++] = at;
        if ((communicates || event->kind == KIND_COMM) && here->owner.phase == PHASE_BACKWARD && here->node != NONE &&
            linked->nodes.at[here->node].accumulates && !here->sharded_layer)
            found->owner.module = sync;
        take_stated_owner(whole, event, found);
        early += event->start_ns < launch->start_ns;
        /* The range has told whose the event is. Its times must not be taken for those of the launch. */
        if (whole->launches_are_ranges)
            found->launch = NONE;
    }
    shared->unlinked += unlinked;
    shared->early += early;
    shared->replayed += replayed;
    return count;
}

void link_events(linker *state)
{
    links *linked = state->links;
    trace *whole = linked->trace;
    if (!whole->events.count)
        return;
    event_linker shared = {.links = linked};
    shared.no_launch = names_add(whole->names, slice_of(NO_LAUNCH));
    shared.no_op = names_add(whole->names, slice_of(NO_OP));
    shared.replay = names_add(whole->names, slice_of(GRAPH_REPLAY));
    shared.sync = names_add(whole->names, slice_of(GRADIENT_SYNC));
    linked->communicating = pick_rows(whole->arena, whole->events.count, link_range, &shared);
    linked->has_replays |= shared.replayed > 0;
    trace_note_at(whole, ANOMALY_NO_LAUNCH, 0, shared.unlinked, -1);
    trace_note_at(whole, ANOMALY_STARTS_BEFORE_LAUNCH, 0, shared.early, -1);
}
