/* Calls in which a thread waits for the device: synchronisations, blocking copies and frees, and launches that find the
 * driver's queue full. Where the file does not name what a call waited for, it is the work that the call's kind points
 * to, among that which had ended by the time that the call returned. */
#include "graph/builder.h"

void anchor_calls(builder *state)
{
    const trace *whole = state->trace;
    for (uint32_t row = 0; row < whole->waits.count; row++)
        map_row(state->scratch, &state->stated_waits, &whole->waits.at[row].call)->row = row;
    const span_order *sorted = &state->links->sorted;
    for (uint32_t thread = 0; whole->events.count && thread < whole->threads.count; thread++) {
        uint32_t lane = state->thread_lanes[thread];
        int64_t awake_ns = INT64_MIN;
        for (uint32_t position = sorted->thread_start[thread];
             lane != NONE && position < sorted->thread_start[thread + 1]; position++) {
            uint32_t at = sorted->order[position];
            const span *call = &whole->spans.at[at];
            if (call->start_ns > state->horizon_ns)
                break;
            /* A runtime's call can hold the driver's call that does its work. */
            if (call->kind != SPAN_CALL || call->start_ns < awake_ns)
                continue;
            call_kind kind = kind_of_call(state, call);
            if (kind == CALL_EVENT_RECORD) {
                add_anchor(state, ANCHOR_RECORD, call->start_ns, lane, at);
            } else if (kind == CALL_STREAM_WAITS_FOR_EVENT) {
                add_anchor(state, ANCHOR_STREAM_WAIT, call->start_ns, lane, at);
            } else if ((call_is_host_wait(kind) || kind == CALL_SYNCHRONISING_FREE) && call->end_ns > call->start_ns) {
                add_anchor(state, ANCHOR_SLEEP, call->start_ns, lane, at);
                add_anchor(state, ANCHOR_CALL_END, call->end_ns, lane, at);
            } else if (!state->call_blocks[at]) {
                continue;
            }
            awake_ns = call->end_ns;
        }
    }
}

static void add_target(wait_targets *targets, const stream_entry *entry)
{
    for (size_t i = 0; i < targets->count; i++)
        if (targets->at[i] == entry)
            return;
    if (entry && targets->count < COUNT_OF(targets->at))
        targets->at[targets->count++] = entry;
}

/* All that a stream had been given by `issued_ns`, if that had ended when the call returned; else NULL. */
static const stream_entry *drained(const builder *state, uint32_t lane, int64_t issued_ns, const span *call)
{
    const stream_entry *entry = lane == NONE ? NULL : last_entry(state, lane, issued_ns, INT64_MAX);
    return entry && entry->end_ns <= call->end_ns + state->clock_margin_ns ? entry : NULL;
}

/* The last event to end during the call. With `must_drain`, only the last of its stream counts. */
static const stream_entry *last_to_end_in(const builder *state, const span *call, bool must_drain)
{
    const stream_entry *latest = NULL;
    for (size_t i = 0; i < state->recent_stream_count; i++) {
        uint32_t lane = state->recent_streams[i];
        const stream_entry *entry =
            must_drain ? drained(state, lane, call->start_ns, call)
                       : last_entry(state, lane, call->start_ns, call->end_ns + MAX(state->usual_launch_lag_ns, 0));
        if (entry && entry->end_ns > (latest ? latest->end_ns : call->start_ns))
            latest = entry;
    }
    return latest;
}

/* The newest recorded event that had happened when the call returned. */
static const stream_entry *last_record_done(const builder *state, const span *call)
{
    for (size_t age = 0; age < MIN(state->record_count, RECENT_RECORDS); age++) {
        const event_record *record = &state->records[(state->record_count - 1 - age) % RECENT_RECORDS];
        const stream_entry *entry = drained(state, record->stream, MIN(record->time_ns, call->start_ns), call);
        if (entry)
            return entry;
    }
    return NULL;
}

static const stream_entry *stated_target(const builder *state, const span *call)
{
    const stated_wait *stated = stated_wait_of(state, call);
    if (stated && stated->kind == WAIT_HOST_FOR_STREAM)
        return drained(state, find_stream(state, stated->device, stated->stream), call->start_ns, call);
    const stream_entry *entry = stated && stated->kind == WAIT_HOST_FOR_EVENT ? stated_entry(state, stated) : NULL;
    return entry && entry->end_ns <= call->end_ns + state->clock_margin_ns ? entry : NULL;
}

static wait_targets find_targets(builder *state, uint32_t lane, const span *call)
{
    wait_targets targets = {0};
    call_kind kind = kind_of_call(state, call);
    add_target(&targets, stated_target(state, call));
    state->facts.stated_waits += (uint32_t)targets.count;
    if (targets.count)
        return targets;
    if (kind == CALL_HOST_WAITS_FOR_STREAM) {
        add_target(&targets, last_to_end_in(state, call, true));
        add_target(&targets, drained(state, state->lanes.at[lane].last_stream, call->start_ns, call));
    } else if (kind == CALL_HOST_WAITS_FOR_EVENT) {
        const stream_entry *recorded = last_record_done(state, call);
        add_target(&targets, recorded);
        if (!recorded || recorded->end_ns < call->end_ns - 2 * state->clock_margin_ns)
            add_target(&targets, last_to_end_in(state, call, false));
    } else {
        for (size_t i = 0; i < state->recent_stream_count; i++)
            add_target(&targets, drained(state, state->recent_streams[i], call->start_ns, call));
        return targets;
    }
    state->facts.inferred_waits += targets.count > 0;
    return targets;
}

void wait_for(builder *state, uint32_t lane, const wait_targets *targets, int64_t to_ns, unsigned marks)
{
    lane_state *host = &state->lanes.at[lane];
    host->sleeps--;
    node_label label = label_here(state, lane, NODE_HOST_WAIT);
    label.marks |= marks;
    /* The thread goes on when the last target ends. What is left of the call after that is its own work. */
    for (size_t i = 0; i < targets->count; i++) {
        const stream_entry *entry = targets->at[i];
        add_wait(state, &label, entry->node, entry->end_ns, MIN(to_ns - entry->end_ns, 0));
    }
    skip(state, lane, host->end_ns);
}

void end_wait(builder *state, const anchor *at)
{
    const span *call = &state->trace->spans.at[at->row];
    wait_targets targets = find_targets(state, at->lane, call);
    wait_for(state, at->lane, &targets, call->end_ns, 0);
}

void end_blocked_launch(builder *state, const anchor *at)
{
    uint32_t launch = state->links->events[at->row].launch;
    const span *call = &state->trace->spans.at[launch];
    bool is_queue = state->call_blocks[launch] == BLOCKS_FOR_QUEUE;
    wait_targets targets = {0};
    add_target(&targets, is_queue ? last_to_end_in(state, call, false)
                                  : last_entry(state, state->event_lanes[at->row], call->start_ns, INT64_MAX));
    wait_for(state, at->lane, &targets, call->end_ns, is_queue ? MARK_QUEUE : 0);
}
