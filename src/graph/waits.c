/* Calls in which a thread waits for the device: synchronisations, blocking copies and frees, and launches that find the
 * driver's queue full. Where the file does not name what a call waited for, it is the work that the call's kind points
 * to, among that which had ended by the time that the call returned. A loop of queries is such a wait too. */
#include "base/sort.h"
#include "graph/builder.h"

/* An allocator asks about a few events in a row, within microseconds. A loop that waits goes on for longer. */
enum { FEWEST_POLLS = 3, SHORTEST_POLLING_NS = 100000 };

/* A wait for the device looks at this many of the streams with new work, which keeps the cost of each bounded. */
enum { MOST_SYNCHRONISED_STREAMS = 256 };

static void close_loop(builder *state, uint32_t lane, polling_loop *loop)
{
    if (loop->queries >= FEWEST_POLLS && loop->whole.end_ns - loop->whole.start_ns >= SHORTEST_POLLING_NS) {
        add_anchor(state, ANCHOR_SLEEP, loop->whole.start_ns, lane, NONE);
        add_anchor(state, ANCHOR_POLLING_END, loop->whole.end_ns, lane, (uint32_t)state->polling_loops.count);
        vec_push(state->scratch, &state->polling_loops, *loop);
    }
    loop->queries = 0;
}

/* Calls that only look something up, and Python's frames, come between the queries of a loop. All else ends it. */
static void follow_polling(builder *state, uint32_t lane, const span *next, polling_loop *loop, int64_t *latest_ns)
{
    call_kind kind = next->kind == SPAN_CALL ? kind_of_call(state, next) : CALL_OTHER;
    if (kind == CALL_EVENT_QUERY || kind == CALL_STREAM_QUERY) {
        if (loop->queries && next->start_ns < loop->whole.end_ns)
            return;
        if (!loop->queries++)
            loop->whole = *next;
        loop->whole.end_ns = next->end_ns;
        loop->still_busy_ns = *latest_ns;
        *latest_ns = next->start_ns;
    } else if (loop->queries && next->kind != SPAN_FRAME && (next->kind != SPAN_CALL || kind != CALL_OTHER)) {
        close_loop(state, lane, loop);
    }
}

/* In a filtered AMD capture, an event without a launch counts as the main thread's, and shows that it was awake. */
static i64_vec unlinked_starts(const builder *state, uint32_t lane)
{
    i64_vec starts = {0};
    for (uint32_t at = 0;
         lane == MAIN_LANE && state->trace->profiler == PROFILER_ROCPROF && at < state->trace->events.count; at++)
        if (state->links->events[at].launch == NONE)
            vec_push(state->scratch, &starts, state->trace->events.at[at].start_ns);
    if (starts.count)
        sort_integers(starts.at, starts.count);
    return starts;
}

/* opledger's recorder sees launches but no waits, and some releases of JAX mark none. A thread that records nothing for
 * long, and goes on just after the device has finished, was waiting for it. Each such stretch is treated like a loop
 * that asked once near its end. */
static void anchor_silences(builder *state, uint32_t lane, uint32_t thread)
{
    const span_order *sorted = &state->links->sorted;
    VEC(span) open = {0};
    i64_vec awake = unlinked_starts(state, lane);
    size_t next_awake = 0;
    int64_t from_ns = INT64_MAX;
    for (uint32_t position = sorted->thread_start[thread], end = sorted->thread_start[thread + 1];
         position < end || open.count;) {
        const span *next = position < end ? &sorted->spans[sorted->order[position]] : NULL;
        bool starts = next && (!open.count || next->start_ns < vec_last(&open).end_ns);
        int64_t to_ns = starts ? next->start_ns : vec_last(&open).end_ns;
        if (to_ns > from_ns && (!open.count || vec_last(&open).kind != SPAN_CALL)) {
            while (next_awake < awake.count && awake.at[next_awake] <= from_ns)
                next_awake++;
            int64_t woke_ns = next_awake < awake.count ? MIN(awake.at[next_awake] - 1, to_ns) : to_ns;
            int64_t waking_ns = (woke_ns - from_ns) / WAKING_SHARE_DIVISOR;
            close_loop(state, lane,
                       &(polling_loop){{.start_ns = from_ns, .end_ns = woke_ns}, woke_ns - waking_ns, FEWEST_POLLS});
        }
        from_ns = from_ns == INT64_MAX ? to_ns : MAX(from_ns, to_ns);
        if (from_ns > state->horizon_ns)
            break;
        if (starts)
            vec_push(state->scratch, &open, *next);
        else
            open.count--;
        position += starts;
    }
}

/* rocprofv3 can be told to record only some calls, and its tables are often filtered by hand. */
static bool waits_were_filtered_out(builder *state)
{
    const trace *whole = state->trace;
    if (whole->profiler != PROFILER_ROCPROF)
        return false;
    EACH(each, &whole->spans) {
        call_kind kind = each->kind == SPAN_CALL ? kind_of_call(state, each) : CALL_OTHER;
        if (call_is_host_wait(kind) || kind == CALL_BLOCKING_COPY || kind == CALL_EVENT_QUERY ||
            kind == CALL_STREAM_QUERY)
            return false;
    }
    return true;
}

static bool has_unrecorded_waits(builder *state, uint32_t thread)
{
    if (state->trace->profiler != PROFILER_XLA)
        return state->trace->profiler == PROFILER_OPLEDGER;
    const span_order *sorted = &state->links->sorted;
    for (uint32_t position = sorted->thread_start[thread]; position < sorted->thread_start[thread + 1]; position++)
        if (call_is_host_wait(span_call_kind(state->links, sorted->order[position])))
            return false;
    return true;
}

void anchor_calls(builder *state)
{
    bool is_filtered = waits_were_filtered_out(state);
    const trace *whole = state->trace;
    for (uint32_t row = 0; row < whole->waits.count; row++)
        map_row(state->scratch, &state->stated_waits, &whole->waits.at[row].call)->row = row;
    const span_order *sorted = &state->links->sorted;
    for (uint32_t thread = 0; whole->events.count && thread < whole->threads.count; thread++) {
        uint32_t lane = state->thread_lanes[thread];
        int64_t awake_ns = INT64_MIN, queried_ns = INT64_MIN;
        polling_loop loop = {0};
        if (lane != NONE && (is_filtered || has_unrecorded_waits(state, thread)))
            anchor_silences(state, lane, thread);
        for (uint32_t position = sorted->thread_start[thread];
             lane != NONE && position < sorted->thread_start[thread + 1]; position++) {
            uint32_t at = sorted->order[position];
            const span *call = &whole->spans.at[at];
            if (call->start_ns > state->horizon_ns)
                break;
            if (call->start_ns >= awake_ns)
                follow_polling(state, lane, call, &loop, &queried_ns);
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
        close_loop(state, lane, &loop);
    }
}

static void add_target(builder *state, const stream_entry *entry)
{
    if (entry && (!state->targets.count || vec_last(&state->targets) != entry))
        vec_push(state->scratch, &state->targets, entry);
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

/* A stream that had not drained is another device's, or was given more by another thread, and stays on the list. */
static void target_whole_device(builder *state, const span *call)
{
    const stated_wait *stated = stated_wait_of(state, call);
    for (size_t i = 0; i < state->recent_stream_count; i++) {
        uint32_t lane = state->recent_streams[i];
        if (!state->lanes.at[lane].is_unsynchronised && (!stated || state->lane_keys.at[lane].device == stated->device))
            add_target(state, drained(state, lane, call->start_ns, call));
    }
    u32_vec *lanes = &state->unsynchronised;
    size_t kept = lanes->count - MIN(lanes->count, MOST_SYNCHRONISED_STREAMS);
    for (size_t at = kept; at < lanes->count; at++) {
        lane_state *stream = &state->lanes.at[lanes->at[at]];
        bool is_covered = !stated || state->lane_keys.at[lanes->at[at]].device == stated->device;
        const stream_entry *entry = is_covered ? drained(state, lanes->at[at], call->start_ns, call) : NULL;
        add_target(state, entry);
        if ((stream->is_unsynchronised = entry != &vec_last(&stream->entries)))
            lanes->at[kept++] = lanes->at[at];
    }
    lanes->count = kept;
}

static void find_targets(builder *state, uint32_t lane, const span *call)
{
    call_kind kind = kind_of_call(state, call);
    add_target(state, stated_target(state, call));
    state->facts.stated_waits += (uint32_t)state->targets.count;
    if (state->targets.count)
        return;
    if (kind == CALL_HOST_WAITS_FOR_STREAM) {
        add_target(state, last_to_end_in(state, call, true));
        add_target(state, drained(state, state->lanes.at[lane].last_stream, call->start_ns, call));
        /* No stream drained, and yet the call was held for long: it went at the pace of the work that did end. */
        if (!state->targets.count && call->end_ns - call->start_ns > LONGEST_LAG_NS)
            add_target(state, last_to_end_in(state, call, false));
    } else if (kind == CALL_HOST_WAITS_FOR_EVENT) {
        const stream_entry *recorded = last_record_done(state, call);
        add_target(state, recorded);
        if (!recorded || recorded->end_ns < call->end_ns - 2 * state->clock_margin_ns)
            add_target(state, last_to_end_in(state, call, false));
    } else {
        target_whole_device(state, call);
        return;
    }
    state->facts.inferred_waits += state->targets.count > 0;
}

void wait_for_targets(builder *state, uint32_t lane, int64_t to_ns, unsigned marks)
{
    lane_state *host = &state->lanes.at[lane];
    host->sleeps--;
    node_label label = label_here(state, lane, NODE_HOST_WAIT);
    label.marks |= marks;
    /* The thread goes on when the last target ends. What is left of the call after that is its own time. */
    EACH(entry, &state->targets)
        add_wait(state, &label, (*entry)->node, (*entry)->end_ns, MIN(to_ns - (*entry)->end_ns, 0));
    state->targets.count = 0;
    skip(state, lane, host->end_ns);
}

/* Follows wait_for_targets(), for a call that does nothing but wait. */
static void count_stall(builder *state, uint32_t lane, const span *call)
{
    int64_t left_ns = call->end_ns - MAX(state->lanes.at[lane].end_ns, call->start_ns);
    state->host_stall_ns += left_ns > LONGEST_LAG_NS ? left_ns : 0;
}

void end_wait(builder *state, const anchor *at)
{
    const span *call = &state->trace->spans.at[at->row];
    find_targets(state, at->lane, call);
    wait_for_targets(state, at->lane, call->end_ns, MARK_SYNC);
    /* JAX's waits go on after the device has finished, while the runtime's threads hand the result over and copy it. */
    if (call_is_host_wait(kind_of_call(state, call)) && state->trace->profiler != PROFILER_XLA)
        count_stall(state, at->lane, call);
}

void end_blocked_launch(builder *state, const anchor *at)
{
    uint32_t launch = state->links->events[at->row].launch;
    const span *call = &state->trace->spans.at[launch];
    bool is_queue = state->call_blocks[launch] == BLOCKS_FOR_QUEUE;
    int64_t issued_ns =
        state->call_blocks[launch] == BLOCKS_AFTER_PINNING ? state->trace->events.at[at->row].start_ns : call->start_ns;
    add_target(state, is_queue ? last_to_end_in(state, call, false)
                               : last_entry(state, state->event_lanes[at->row], issued_ns, INT64_MAX));
    /* The room may have been made by an event whose end, on the device's clock, comes just after the call's. */
    span with_margin = {.start_ns = call->start_ns, .end_ns = call->end_ns + state->clock_margin_ns};
    if (is_queue && !state->targets.count)
        add_target(state, last_to_end_in(state, &with_margin, false));
    wait_for_targets(state, at->lane, call->end_ns, is_queue ? MARK_QUEUE : MARK_SYNC);
    if (is_queue)
        count_stall(state, at->lane, call);
}

/* The loop waited for what ended between its last two queries: a stream's last work, or that before a recorded event.
 */
void end_polling(builder *state, const anchor *at)
{
    const polling_loop *loop = &state->polling_loops.at[at->row];
    int64_t earliest_ns = loop->still_busy_ns - state->clock_margin_ns;
    const stream_entry *awaited = last_record_done(state, &loop->whole);
    if (!awaited || awaited->end_ns < earliest_ns)
        awaited = last_to_end_in(state, &loop->whole, true);
    if (awaited && awaited->end_ns >= earliest_ns)
        add_target(state, awaited);
    state->facts.inferred_waits += state->targets.count > 0;
    wait_for_targets(state, at->lane, at->time_ns, 0);
}
