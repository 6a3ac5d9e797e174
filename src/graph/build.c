/* Gathers the anchors, and takes them in order of time. */
#include <assert.h>

#include "base/sort.h"
#include "graph/builder.h"
#include "semantics/kernel_class.h"

uint32_t lane_of(builder *state, graph_lane key)
{
    uint32_t lane = map_intern(state->arena, &state->lane_keys, &key);
    if (lane == state->lanes.count)
        vec_push(state->scratch, &state->lanes,
                 (lane_state){.last_node = NONE, .end_ns = state->origin_ns, .last_stream = NONE, .recorded_on = NONE});
    return lane;
}

uint32_t thread_lane(builder *state, uint32_t thread)
{
    if (state->thread_lanes[thread] == NONE) {
        /* The row stands in for the device, since the threads of two processes may have one id. */
        graph_lane key = {state->trace->threads.at[thread].tid, -1 - (int32_t)thread, false};
        uint32_t lane = state->thread_lanes[thread] = lane_of(state, key);
        state->lanes.at[lane].walk.thread = thread;
        vec_push(state->scratch, &state->thread_order, lane);
        start_walk(state, lane);
    }
    return state->thread_lanes[thread];
}

void add_anchor(builder *state, anchor_kind kind, int64_t time_ns, uint32_t lane, uint32_t row)
{
    vec_push(state->scratch, &state->anchors, (anchor){time_ns, row, lane, kind});
}

uint32_t add_labelled_node(builder *state, graph_node added, int64_t end_ns)
{
    vec_push(state->arena, &state->out.nodes, added);
    lane_state *lane = &state->lanes.at[state->labels.at[added.label].lane];
    lane->end_ns = MAX(lane->end_ns, end_ns);
    return lane->last_node = (uint32_t)state->out.nodes.count - 1;
}

void add_node(builder *state, const node_label *label, graph_node added, int64_t end_ns)
{
    added.label = map_intern(state->arena, &state->labels, label);
    add_labelled_node(state, added, end_ns);
}

void note_interval(builder *state, size_t first_node, interval recorded)
{
    if (!state->keeps_intervals)
        return;
    vec_extend(state->arena, &state->out.intervals, state->out.nodes.count);
    for (size_t at = first_node; at < state->out.nodes.count; at++)
        state->out.intervals.at[at] = recorded;
}

void add_wait(builder *state, const node_label *label, uint32_t after, int64_t after_end_ns, int64_t lag_ns)
{
    assert(after < state->out.nodes.count);
    add_node(state, label, (graph_node){.wait = {after, (float)lag_ns, 0}}, after_end_ns + lag_ns);
}

uint8_t class_of_work(builder *state, event_kind kind, name_id kernel, name_id op)
{
    const names *pool = state->trace->names;
    if (kind != KIND_COMPUTE)
        return classify_kernel(kind, name_slice(pool, kernel), name_slice(pool, op));
    struct known_class *known = map_row(state->scratch, &state->classes, &((struct class_key){kernel, op}));
    if (!known->class_plus_one)
        known->class_plus_one = 1 + classify_kernel(kind, name_slice(pool, kernel), name_slice(pool, op));
    return known->class_plus_one - 1;
}

static inline bool anchor_before(const void *context, uint32_t a, uint32_t b)
{
    const anchor *x = (const anchor *)context + a, *y = (const anchor *)context + b;
    return x->time_ns != y->time_ns ? x->time_ns < y->time_ns : x->kind < y->kind;
}

/* Returns when the host and the device have both done all that was issued so far. */
static int64_t reach_step_edge(builder *state, int64_t time_ns)
{
    advance(state, MAIN_LANE, time_ns, NULL, NONE);
    return MAX(state->lanes.at[MAIN_LANE].end_ns, state->events_end_ns);
}

static void take_anchors(builder *state)
{
    size_t count = 0;
    uint32_t *order = arena_alloc_sparse(state->scratch, state->anchors.count * sizeof *order), first_node = 0;
    for (uint32_t at = 0; at < state->anchors.count; at++)
        if (state->anchors.at[at].time_ns <= state->horizon_ns)
            order[count++] = at;
    uint32_t *spare = arena_alloc_sparse(state->scratch, count * sizeof *spare);
    sort_rows(order, count, spare, anchor_before, state->anchors.at);
    arena_release(state->scratch, spare);

    int64_t done_ns = 0;
    for (size_t position = 0; position < count && state->out.steps.count < state->plan.count; position++) {
        const anchor *at = &state->anchors.at[order[position]];
        switch ((anchor_kind)at->kind) {
        case ANCHOR_FIRST_STEP:
            done_ns = reach_step_edge(state, at->time_ns);
            first_node = (uint32_t)state->out.nodes.count;
            state->device_stall_ns = state->host_stall_ns = 0;
            break;
        case ANCHOR_STEP_END: {
            int64_t began_ns = done_ns;
            done_ns = reach_step_edge(state, at->time_ns);
            const planned_step *planned = &state->plan.at[at->row];
            graph_step step = {.first_node = first_node,
                               .end_node = (uint32_t)state->out.nodes.count,
                               .number = planned->row == NONE ? UNKNOWN : state->links->steps.at[planned->row].number,
                               .traced_ns = done_ns - began_ns,
                               .work = planned->work,
                               .is_outside = is_outside_window(state->links, planned->start_ns),
                               .device_stall_ns = state->device_stall_ns,
                               .host_stall_ns = state->host_stall_ns};
            state->device_stall_ns = state->host_stall_ns = 0;
            vec_push(state->arena, &state->out.steps, step);
            first_node = step.end_node;
            break;
        }
        case ANCHOR_EARLIER_EVENT:
        case ANCHOR_EVENT:
            issue_event(state, at);
            break;
        case ANCHOR_HOST_COLLECTIVE:
            issue_host_collective(state, at);
            break;
        case ANCHOR_RECORD:
            note_record(state, at);
            break;
        case ANCHOR_STREAM_WAIT:
            note_stream_wait(state, at);
            break;
        case ANCHOR_WAKE:
            wake_helper(state, at);
            break;
        case ANCHOR_RESUME:
            resume_main(state, at);
            break;
        case ANCHOR_SLEEP:
            advance(state, at->lane, at->time_ns, NULL, NONE);
            state->lanes.at[at->lane].sleeps++;
            break;
        case ANCHOR_CALL_END:
            end_wait(state, at);
            break;
        case ANCHOR_LAUNCH_END:
            end_blocked_launch(state, at);
            break;
        case ANCHOR_POLLING_END:
            end_polling(state, at);
            break;
        case ANCHOR_SLEEP_END:
            end_collective_sleep(state, at);
            break;
        }
    }
}

graph build_graph(const ledger *ledger, arena *owner, unsigned needs)
{
    assert(ledger->activities);
    const trace *whole = ledger->trace;
    builder state = {.ledger = ledger,
                     .links = ledger->links,
                     .trace = whole,
                     .arena = owner,
                     .scratch = arena_child(owner),
                     .keeps_intervals = needs & NEED_GRAPH_TIMES,
                     .facts = {.measured_step_ns = whole->measured_step_ns,
                               .profiler = (uint8_t)whole->profiler,
                               .capture_options = (uint8_t)whole->capture_options,
                               .has_detail = needs & NEED_GRAPH_DETAIL,
                               .has_events = whole->events.count > 0}};
    uint32_t main_thread = whole->is_untimed ? NONE : find_main_thread(&state);
    if (main_thread == NONE)
        return state.out;

    state.origin_ns = state.events_end_ns = trace_first_ns(whole);
    state.name_kinds = NEW_ARRAY(state.scratch, uint8_t, names_count(whole->names));
    state.thread_lanes = NEW_ARRAY(state.scratch, uint32_t, whole->threads.count);
    memset(state.thread_lanes, 0xFF, whole->threads.count * sizeof *state.thread_lanes);
    state.frames =
        ledger->sources ? ledger->sources->sorted : order_spans(state.scratch, NULL, 0, whole->threads.count);
    if (state.facts.has_detail)
        state.frame_chains = NEW_ARRAY(state.scratch, uint32_t, whole->frames.count);
    state.activities = span_cursor_new(state.scratch, &ledger->activities->special);
    state.blocked = span_cursor_new(state.scratch, &ledger->activities->blocked);
    thread_lane(&state, main_thread);
    assert(state.thread_lanes[main_thread] == MAIN_LANE);

    measure_host(&state);
    measure_lags(&state);
    anchor_events(&state);
    plan_steps(&state, main_thread, needs & NEED_GRAPH_STEPS);
    find_patterns(&state);
    anchor_handovers(&state);
    anchor_calls(&state);
    anchor_host_collectives(&state);
    take_anchors(&state);
    note_interval(&state, state.out.nodes.count, (interval){0});

    graph *out = &state.out;
    if (out->steps.count)
        vec_push(owner, &out->facts, state.facts);
    out->labels = (__typeof__(out->labels)){state.labels.at, state.labels.count, state.labels.capacity};
    out->enclosures =
        (__typeof__(out->enclosures)){state.enclosures.at, state.enclosures.count, state.enclosures.capacity};
    out->lanes = (__typeof__(out->lanes)){state.lane_keys.at, state.lane_keys.count, state.lane_keys.capacity};
    arena_clear(state.scratch);
    assert(graph_is_sound(out));
    return out->steps.count ? *out : (graph){0};
}
