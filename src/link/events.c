/* Each device event to its launch, and through that to its op, module, phase and step.
 *
 * The launch is the call with the event's correlation id; where ids repeat, the last to start before the event. That
 * costs one sort of the calls, which come nearly in order, and one short search for each event. */
#include <assert.h>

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

void find_launches(linker *state)
{
    const trace *whole = state->links->trace;
    event_links *found = state->links->events = NEW_ARRAY(whole->arena, event_links, whole->events.count);
    if (!whole->events.count)
        return;
    link_index calls = {.spans = whole->spans.at};
    for (uint32_t at = 0; at < whole->spans.count; at++)
        if (whole->spans.at[at].kind == SPAN_CALL && whole->spans.at[at].correlation)
            vec_push(state->scratch, &calls.rows, at);
    link_index_sort(state->scratch, &calls);
    EACH(event, &whole->events)
        (found++)->launch = event->names_launch_span ? event->launch_span
                            : event->correlation ? link_index_find(&calls, event->correlation, event->start_ns, true)
                                                 : NONE;
    vec_free(state->scratch, &calls.rows);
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

void link_events(linker *state)
{
    links *linked = state->links;
    trace *whole = linked->trace;
    if (!whole->events.count)
        return;
    name_id no_launch = names_add(whole->names, slice_of(NO_LAUNCH)), no_op = names_add(whole->names, slice_of(NO_OP));
    name_id replay = names_add(whole->names, slice_of(GRAPH_REPLAY)),
            sync = names_add(whole->names, slice_of(GRADIENT_SYNC));
    int64_t unlinked = 0, early = 0;
    size_t step_hint = 0;

    for (uint32_t at = 0; at < whole->events.count; at++) {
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
        linked->has_replays |= found->op == replay;
        found->step = step_of(linked, launch, &step_hint);
        bool is_paired_by_order = found->owner.evidence == EVIDENCE_TIME;
        found->owner = here->owner;
        found->owner.evidence = is_paired_by_order ? EVIDENCE_TIME : here->owner.evidence;
        bool communicates = event->kind == KIND_COMPUTE && is_launched_by_collective(linked, found->launch);
        if (communicates)
            vec_push(whole->arena, &linked->communicating, at);
        if ((communicates || event->kind == KIND_COMM) && here->owner.phase == PHASE_BACKWARD && here->node != NONE &&
            linked->nodes.at[here->node].accumulates && !here->sharded_layer)
            found->owner.module = sync;
        take_stated_owner(whole, event, found);
        early += event->start_ns < launch->start_ns;
        /* The range has told whose the event is. Its times must not be taken for those of the launch. */
        if (whole->launches_are_ranges)
            found->launch = NONE;
    }
    trace_note_at(whole, ANOMALY_NO_LAUNCH, 0, unlinked, -1);
    trace_note_at(whole, ANOMALY_STARTS_BEFORE_LAUNCH, 0, early, -1);
}
