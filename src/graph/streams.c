/* Puts each device event on its stream, after its launch and after what the stream had to wait for.
 *
 * A file seldom names the streams of a wait. They are then inferred in two ways. By timing: an event that was launched
 * long before and starts just as another stream's event ends was waiting for it. By order: after a call that makes a
 * stream wait, the thread's next launch is on that stream, and it follows what had been issued when the thread last
 * recorded an event. No inferred edge ever contradicts the recorded times. */
#include <assert.h>

#include "graph/builder.h"
#include "ledger/syncs.h"
#include "semantics/kernel_class.h"

/* A stream that waits for another's event starts within microseconds of its end; this allows for a busy device. */
enum { LONGEST_HANDOFF_NS = 30000 };

/* CUDA's driver holds about this many launches for a stream, and then blocks the host. It is enough to say so to the
 * replay every few launches. */
enum { QUEUE_DEPTH = 1024, QUEUE_CHECK_INTERVAL = 32 };

uint32_t find_stream(const builder *state, int32_t device, int64_t stream)
{
    return map_find(&state->lane_keys, &((graph_lane){stream, device, true}));
}

static bool is_listed_as_blocked(const builder *state, const span *call)
{
    const span_order *blocked = &state->ledger->activities->blocked;
    if (call->end_ns - call->start_ns < BLOCKING_CALL_NS)
        return false;
    uint32_t position = order_seek(blocked, call->thread, call->start_ns, 0);
    return position < blocked->thread_start[call->thread + 1] &&
           blocked->spans[blocked->order[position]].start_ns < call->end_ns;
}

/* HIP pins pageable memory inside the call, before the copy starts. On a device that was idle all along, a long delay
 * is that work of the host's, and the copy is handed over after it. */
static bool pins_first(const builder *state, const device_event *copy, const span *call, int64_t idle_from_ns)
{
    return state->trace->profiler == PROFILER_ROCPROF && copy->kind == KIND_COPY && idle_from_ns <= call->start_ns &&
           copy->start_ns - call->start_ns > LONGEST_LAG_NS && copy->start_ns < call->end_ns;
}

/* When the host hands the event over, and whether it then waits. The device's earlier events end by `idle_from_ns`. */
static int64_t anchor_launch(builder *state, uint32_t at, uint32_t lane, int64_t idle_from_ns)
{
    const device_event *event = &state->trace->events.at[at];
    uint32_t launch = state->links->events[at].launch;
    const span *call = &state->trace->spans.at[launch];
    if (is_replayed(state->links, at))
        map_row(state->scratch, &state->graph_sizes, &launch)->kernels++;
    if (!state->call_blocks[launch] && call->kind == SPAN_CALL && call->end_ns > call->start_ns) {
        /* A launch that found the queue full hands its event over last, so that event cannot have run yet. */
        state->call_blocks[launch] =
            copy_blocks_its_call(state->links, at, state->clock_margin_ns)         ? BLOCKS_FOR_OWN_COPY
            : event->start_ns >= call->end_ns && is_listed_as_blocked(state, call) ? BLOCKS_FOR_QUEUE
                                                                                   : 0;
        if (state->call_blocks[launch] == BLOCKS_FOR_OWN_COPY && pins_first(state, event, call, idle_from_ns))
            state->call_blocks[launch] = BLOCKS_AFTER_PINNING;
        if (state->call_blocks[launch]) {
            add_anchor(state, ANCHOR_SLEEP,
                       state->call_blocks[launch] == BLOCKS_AFTER_PINNING ? event->start_ns : call->start_ns, lane,
                       launch);
            add_anchor(state, ANCHOR_LAUNCH_END, call->end_ns, lane, at);
        }
    }
    return state->call_blocks[launch] == BLOCKS_FOR_OWN_COPY ? call->start_ns
                                                             : MIN(MAX(event->start_ns, call->start_ns), call->end_ns);
}

/* Whether the device began the capture with work from before it. That shows as unlinked events which still run when
 * the first recorded launch is made, or which fill most of the time so far, as when the host first waits for them.
 * Otherwise events without a launch are the program's own, and come at their places in it. */
static bool has_backlog(const builder *state)
{
    const links *linked = state->links;
    int64_t began_ns =
        linked->steps.count ? state->trace->spans.at[linked->steps.at[0].span].start_ns : state->origin_ns;
    int64_t unlinked_until_ns = INT64_MIN, busy_ns = 0;
    int32_t device = -1, settled_device = -1;
    for (size_t position = 0; position < state->trace->events.count; position++) {
        uint32_t at = state->ledger->order[position], launch = linked->events[at].launch;
        const device_event *event = &state->trace->events.at[at];
        if (event->device != device) {
            unlinked_until_ns = INT64_MIN;
            busy_ns = 0;
        }
        device = event->device;
        if (device == settled_device)
            continue;
        if (launch == NONE) {
            int64_t from_ns = MAX(event->start_ns, MAX(unlinked_until_ns, began_ns));
            busy_ns += MAX(event->end_ns - from_ns, 0);
            unlinked_until_ns = MAX(unlinked_until_ns, event->end_ns);
            continue;
        }
        if (unlinked_until_ns > state->trace->spans.at[launch].end_ns ||
            (busy_ns > 0 && busy_ns > (unlinked_until_ns - began_ns) / 2))
            return true;
        settled_device = device;
    }
    return false;
}

void anchor_events(builder *state)
{
    const trace *whole = state->trace;
    size_t count = whole->events.count;
    state->event_lanes = NEW_ARRAY(state->scratch, uint32_t, count);
    state->call_blocks = NEW_ARRAY(state->scratch, uint8_t, whole->spans.count);
    /* The events' anchors come first, in the ledger's order, which is that of each stream. */
    assert(!state->anchors.count);
    vec_extend(state->scratch, &state->anchors, count);
    VEC(struct stream_survey {
        int64_t next_ns;
        size_t first_launched;
    }) streams = {0};
    int64_t idle_from_ns = INT64_MIN;
    for (size_t position = 0; position < count; position++) {
        uint32_t at = state->ledger->order[position], launch = state->links->events[at].launch;
        const device_event *event = &whole->events.at[at];
        uint32_t host = launch == NONE ? MAIN_LANE : thread_lane(state, whole->spans.at[launch].thread);
        uint32_t lane = state->event_lanes[at] = lane_of(state, (graph_lane){event->stream, event->device, true});
        if (position && whole->events.at[state->ledger->order[position - 1]].device != event->device)
            idle_from_ns = INT64_MIN;
        int64_t time_ns = launch == NONE ? event->start_ns : anchor_launch(state, at, host, idle_from_ns);
        idle_from_ns = MAX(idle_from_ns, event->end_ns);
        state->anchors.at[position] = (anchor){time_ns, at, host, ANCHOR_EVENT};
        while (streams.count <= lane)
            vec_push(state->scratch, &streams, (struct stream_survey){INT64_MAX, SIZE_MAX});
        if (launch != NONE)
            streams.at[lane].first_launched = MIN(streams.at[lane].first_launched, position);
    }
    bool is_backlogged = has_backlog(state);
    /* A stream runs events in the order of their launches, whatever two threads' clocks say. */
    for (size_t position = count; position--;) {
        anchor *each = &state->anchors.at[position];
        struct stream_survey *stream = &streams.at[state->event_lanes[each->row]];
        stream->next_ns = each->time_ns = MIN(each->time_ns, stream->next_ns);
        if (is_backlogged && stream->first_launched != SIZE_MAX && position < stream->first_launched)
            *each = (anchor){state->origin_ns, each->row, MAIN_LANE, ANCHOR_EARLIER_EVENT};
    }
}

const stream_entry *last_entry(const builder *state, uint32_t lane, int64_t issued_ns, int64_t ended_ns)
{
    const stream_entry *entries = state->lanes.at[lane].entries.at;
    size_t from = 0, to = state->lanes.at[lane].entries.count;
    if (to && entries[to - 1].issued_ns <= issued_ns && entries[to - 1].end_ns <= ended_ns)
        return &entries[to - 1];
    while (from < to) {
        size_t middle = from + (to - from) / 2;
        if (entries[middle].issued_ns <= issued_ns && entries[middle].end_ns <= ended_ns)
            from = middle + 1;
        else
            to = middle;
    }
    return from ? &entries[from - 1] : NULL;
}

static void add_entry(builder *state, uint32_t lane, int64_t issued_ns)
{
    lane_state *stream = &state->lanes.at[lane];
    vec_push(state->scratch, &stream->entries, (stream_entry){issued_ns, stream->end_ns, stream->last_node});
}

/* Returns false if the stream already waits for that node or a later one. */
static bool make_stream_wait(builder *state, node_label label, uint32_t other, stream_entry awaited, int64_t issued_ns,
                             int64_t lag_ns)
{
    struct awaited *known = &state->lanes.at[label.lane].awaited[other % RECENT_STREAMS];
    if (known->lane == other && known->node >= awaited.node)
        return false;
    *known = (struct awaited){other, awaited.node};
    node_label wait = {.module = label.module, .lane = label.lane, .role = NODE_STREAM_WAIT, .phase = label.phase};
    add_wait(state, &wait, awaited.node, awaited.end_ns, lag_ns);
    add_entry(state, label.lane, issued_ns);
    return true;
}

/* Returns whether it added an edge. */
static bool infer_wait_by_timing(builder *state, const node_label *label, int64_t issued_ns, int64_t start_ns)
{
    int64_t ready_ns = MAX(state->lanes.at[label->lane].end_ns + state->usual_queue_gap_ns,
                           state->lanes.at[label->host_lane].end_ns + state->usual_launch_lag_ns);
    const stream_entry *latest = NULL;
    uint32_t latest_lane = NONE;
    for (size_t i = 0; start_ns > ready_ns && i < state->recent_stream_count; i++) {
        uint32_t other = state->recent_streams[i];
        const stream_entry *entry = other == label->lane ? NULL : last_entry(state, other, issued_ns, start_ns);
        if (entry && (!latest || entry->end_ns > latest->end_ns)) {
            latest = entry;
            latest_lane = other;
        }
    }
    /* Without a call that asked for a wait, it must explain more of the delay than it leaves, or it may be chance. */
    bool was_asked = state->lanes.at[label->host_lane].pending_waits > 0;
    if (!latest || latest->end_ns <= ready_ns || start_ns - latest->end_ns > LONGEST_HANDOFF_NS ||
        (!was_asked && latest->end_ns - ready_ns < MAX(start_ns - latest->end_ns, LONGEST_HANDOFF_NS)))
        return false;
    return make_stream_wait(state, *label, latest_lane, *latest, issued_ns, 0);
}

static unsigned infer_waits_by_order(builder *state, const node_label *label, int64_t issued_ns, int64_t start_ns,
                                     unsigned wanted)
{
    const lane_state *host = &state->lanes.at[label->host_lane];
    unsigned added = 0;
    for (size_t i = 0; added < wanted && i <= state->recent_stream_count; i++) {
        uint32_t other = i ? state->recent_streams[i - 1] : host->recorded_on;
        if (other == NONE || other == label->lane || (i && other == host->recorded_on))
            continue;
        const stream_entry *entry = last_entry(state, other, host->recorded_ns, start_ns);
        added += entry && make_stream_wait(state, *label, other, *entry, issued_ns, 0);
    }
    return added;
}

static void touch_stream(builder *state, uint32_t lane)
{
    size_t at = 0;
    while (at < state->recent_stream_count && state->recent_streams[at] != lane)
        at++;
    if (at == state->recent_stream_count)
        at = at < RECENT_STREAMS ? state->recent_stream_count++ : at - 1;
    memmove(state->recent_streams + 1, state->recent_streams, at * sizeof lane);
    state->recent_streams[0] = lane;
    if (!state->lanes.at[lane].is_unsynchronised)
        vec_push(state->scratch, &state->unsynchronised, lane);
    state->lanes.at[lane].is_unsynchronised = true;
}

static void bound_queue(builder *state, const node_label *label)
{
    lane_state *stream = &state->lanes.at[label->lane];
    if (label->marks & (MARK_REPLAYED | MARK_UNLINKED)) {
        stream->launches = 0;
        return;
    }
    if (++stream->launches % QUEUE_CHECK_INTERVAL || stream->launches <= QUEUE_DEPTH)
        return;
    const stream_entry *oldest = &stream->entries.at[stream->entries.count - QUEUE_DEPTH];
    if (oldest->end_ns > state->lanes.at[label->host_lane].end_ns)
        return;
    node_label wait = {.module = label->module,
                       .lane = label->host_lane,
                       .role = NODE_HOST_WAIT,
                       .phase = label->phase,
                       .marks = MARK_QUEUE};
    add_wait(state, &wait, oldest->node, oldest->end_ns, 0);
}

void place_event(builder *state, const node_label *label, int64_t issued_ns, int64_t start_ns, int64_t end_ns)
{
    const lane_state *stream = &state->lanes.at[label->lane];
    /* An event that starts before the one ahead of it has ended spends that time waiting for it. */
    start_ns = MAX(start_ns, stream->end_ns);
    end_ns = MAX(end_ns, start_ns);
    int64_t lag_ns = start_ns - state->lanes.at[label->host_lane].end_ns, gap_ns = start_ns - stream->end_ns;
    int64_t usual_lag_ns = state->usual_launch_lag_ns, usual_gap_ns = state->usual_queue_gap_ns;
    /* A thread that sleeps launches nothing, so what starts meanwhile was launched when it fell asleep. */
    bool is_exact = issued_ns == state->origin_ns || label->marks & MARK_UNLINKED;
    if (lag_ns - usual_lag_ns <= gap_ns - usual_gap_ns || stream->last_node == NONE) {
        gap_ns = MIN(gap_ns, usual_gap_ns);
        lag_ns = is_exact ? lag_ns : MIN(lag_ns, usual_lag_ns + LONGEST_LAG_NS);
    } else {
        lag_ns = MIN(lag_ns, usual_lag_ns);
        gap_ns = issued_ns == state->origin_ns ? gap_ns : MIN(gap_ns, LONGEST_LAG_NS);
    }
    int64_t ready_ns = MAX(state->lanes.at[label->host_lane].end_ns + lag_ns, stream->end_ns + gap_ns);
    state->device_stall_ns += MAX(start_ns - MAX(ready_ns, state->events_end_ns), 0);
    add_node(state, label, (graph_node){.event = {(float)(end_ns - start_ns), (float)lag_ns, (float)gap_ns}}, end_ns);
    note_interval(state, state->out.nodes.count - 1, (interval){start_ns, end_ns});
    add_entry(state, label->lane, issued_ns);
    state->events_end_ns = MAX(state->events_end_ns, end_ns);
}

static node_label describe_event(builder *state, const anchor *at)
{
    const device_event *event = &state->trace->events.at[at->row];
    const event_links *found = &state->links->events[at->row];
    code_source source = event_source(state->ledger->sources, at->row);
    kernel_class stated = stated_class(state->trace, event);
    uint32_t origin = event_origin(state->links, at->row);
    return (node_label){.module = found->owner.module,
                        .source = source.user,
                        .library_source = source.library,
                        .forward_frames = chain_of_forward_frames(state, found->launch),
                        .op = found->op,
                        .kernel = event->name,
                        .ops = origin == NONE ? 0 : chain_of_ops(state, origin),
                        .lane = state->event_lanes[at->row],
                        .host_lane = at->lane,
                        .role = NODE_EVENT,
                        .phase = found->owner.phase,
                        .kind = event->kind,
                        .patterns =
                            state->event_patterns[at->row] |
                            (found->launch == NONE ? 0 : state->span_patterns[found->launch] & ~PATTERN_FIRST_USE),
                        .work_class = stated ? stated : class_of_work(state, event->kind, event->name, found->op),
                        .marks = (found->launch == NONE ? MARK_UNLINKED : 0) |
                                 (is_replayed(state->links, at->row) ? MARK_REPLAYED : 0) |
                                 (event->host_memory == HOST_MEMORY_PAGEABLE ? MARK_PAGEABLE : 0)};
}

/* Adds the frames around the launch, and what the thread was doing. */
static void enclose_event(builder *state, node_label *label, const span *call)
{
    const thread_walk *walk = &state->lanes.at[label->host_lane].walk;
    if (walk->now_ns <= call->start_ns)
        label_here(state, label->host_lane, NODE_HOST);
    label->frames = walk->frames.count ? vec_last(&walk->frames).chain : walk->outer_frames;
    label->activity = (uint8_t)walk->activity;
}

void issue_event(builder *state, const anchor *at)
{
    const device_event *event = &state->trace->events.at[at->row];
    uint32_t launch = state->links->events[at->row].launch;
    node_label label = describe_event(state, at);
    advance(state, at->lane, at->time_ns, launch == NONE ? NULL : &label, launch);
    if (launch != NONE)
        enclose_event(state, &label, &state->trace->spans.at[launch]);
    bound_queue(state, &label);

    lane_state *host = &state->lanes.at[at->lane];
    unsigned added = infer_wait_by_timing(state, &label, at->time_ns, event->start_ns);
    if (launch != NONE) {
        if (host->pending_waits > added)
            added += infer_waits_by_order(state, &label, at->time_ns, event->start_ns, host->pending_waits - added);
        host->pending_waits = 0;
        host->last_stream = label.lane;
    }
    state->facts.inferred_waits += added;
    place_event(state, &label, at->time_ns, event->start_ns, event->end_ns);
    touch_stream(state, label.lane);
    if (event->kind == KIND_COMM)
        note_collective(state, event->name, event->attributes, launch);
}

void note_record(builder *state, const anchor *at)
{
    state->records[state->record_count++ % RECENT_RECORDS] =
        (event_record){at->time_ns, at->lane, state->lanes.at[at->lane].last_stream};
    const span *call = &state->trace->spans.at[at->row];
    if (state->trace->waits.count)
        map_row(state->scratch, &state->stated_records, &call->correlation)->time_ns = at->time_ns;
}

const stated_wait *stated_wait_of(const builder *state, const span *call)
{
    uint32_t known = map_find(&state->stated_waits, &call->correlation);
    return known == NONE ? NULL : &state->trace->waits.at[state->stated_waits.at[known].row];
}

/* The awaited event may be another device's. CUPTI numbers streams across a process, so the number alone finds it. */
static uint32_t awaited_stream(const builder *state, const stated_wait *wait)
{
    const trace *whole = state->trace;
    uint32_t lane = find_stream(state, wait->device, wait->event_stream);
    for (size_t at = 0; lane == NONE && whole->profiler == PROFILER_OPLEDGER_CUPTI && at < whole->devices.count; at++)
        lane = find_stream(state, whole->devices.at[at].id, wait->event_stream);
    return lane;
}

const stream_entry *stated_entry(const builder *state, const stated_wait *wait)
{
    uint32_t record = map_find(&state->stated_records, &wait->event_call);
    uint32_t lane = awaited_stream(state, wait);
    return record == NONE || lane == NONE
               ? NULL
               : last_entry(state, lane, state->stated_records.at[record].time_ns, INT64_MAX);
}

void note_stream_wait(builder *state, const anchor *at)
{
    const stated_wait *stated = stated_wait_of(state, &state->trace->spans.at[at->row]);
    const stream_entry *entry = stated ? stated_entry(state, stated) : NULL;
    uint32_t lane = entry ? find_stream(state, stated->device, stated->stream) : NONE;
    if (lane != NONE) {
        advance(state, at->lane, at->time_ns, NULL, NONE);
        node_label label = label_here(state, at->lane, NODE_STREAM_WAIT);
        label.lane = lane;
        state->facts.stated_waits +=
            make_stream_wait(state, label, awaited_stream(state, stated), *entry, at->time_ns, 0);
        return;
    }
    lane_state *host = &state->lanes.at[at->lane];
    const event_record *record =
        state->record_count ? &state->records[(state->record_count - 1) % RECENT_RECORDS] : NULL;
    host->pending_waits++;
    host->recorded_ns = record ? record->time_ns : at->time_ns;
    host->recorded_on = record ? record->stream : host->last_stream;
}
