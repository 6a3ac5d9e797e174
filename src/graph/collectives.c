/* The graph's list of collectives, and the nodes of those that run on the host.
 *
 * Gloo runs a collective on a thread of its own and records a range for it, but no launch and no wait. The range
 * becomes an event on a lane of its own, launched by the thread that is at work when it starts. A thread was waiting
 * for it if the thread recorded nothing while the range ended, was in no op that computes, and went on soon after.
 *
 * A send or a receive is different: its range ends only when the thread asks for the result, however long ago the data
 * went. So a receive is taken to begin when the thread stops to wait for it, and a send that the thread did not stop
 * for takes no time. */
#include "base/number.h"
#include "graph/builder.h"
#include "semantics/collective.h"
#include "semantics/kernel_class.h"

/* The main thread and autograd's ask for collectives, and there is one of the latter for each device. */
enum { MOST_ASKING_THREADS = 32 };

static void note_call(builder *state, collective_call call)
{
    graph_collective found = {(uint32_t)state->out.nodes.count - 1,
                              call.group,
                              call.members,
                              call.partner == UNKNOWN || call.type != COLLECTIVE_SEND_RECV ? -1 : (int32_t)call.partner,
                              (uint16_t)call.type,
                              (uint16_t)call.direction};
    vec_push(state->arena, &state->out.collectives, found);
}

void note_collective(builder *state, name_id name, uint32_t attribute_set, uint32_t around)
{
    note_call(state, describe_collective(state->trace, state->links, name, attribute_set, around));
}

bool is_posted_send(const graph *whole, const graph_collective *each)
{
    return each->direction == TRANSFER_SEND && whole->nodes.at[each->node].event.duration_ns == 0;
}

/* The latest edge of the thread's spans and frames that is not after the time. */
static int64_t last_edge(builder *state, uint32_t thread, uint32_t position, int64_t time_ns)
{
    int64_t edge_ns = MAX(state->origin_ns, last_span_edge(state->trace, state->links, thread, position, time_ns));
    uint32_t frame = order_seek(&state->frames, thread, time_ns, 0);
    return frame > state->frames.thread_start[thread]
               ? MAX(edge_ns, state->frames.spans[state->frames.order[frame - 1]].start_ns)
               : edge_ns;
}

typedef struct {
    uint32_t lane, position;
} sleep_key;

typedef MAP(struct thread_sleep {
    sleep_key key;
    int64_t from_ns, to_ns;
}) thread_sleeps;

static void find_sleep(builder *state, uint32_t lane, const span *range, thread_sleeps *sleeps)
{
    uint32_t thread = state->lanes.at[lane].walk.thread, open;
    uint32_t position = order_seek(&state->links->sorted, thread, range->end_ns, 0);
    int64_t from_ns = last_edge(state, thread, position, range->end_ns);
    int64_t to_ns = next_span_edge(state, thread, position, range->end_ns, &open);
    uint32_t op = open == NONE ? NONE : span_op(state->links, open);
    if (to_ns == INT64_MAX || from_ns >= range->end_ns ||
        to_ns - range->end_ns > MAX(LONGEST_WAKING_NS, (range->end_ns - from_ns) / WAKING_SHARE_DIVISOR) ||
        (op != NONE && is_computing_op(name_slice(state->trace->names, state->trace->spans.at[op].name))))
        return;
    struct thread_sleep *sleep = map_row(state->scratch, sleeps, &((sleep_key){lane, position}));
    if (sleep->from_ns == sleep->to_ns || range->end_ns > sleep->to_ns)
        *sleep = (struct thread_sleep){sleep->key, from_ns, range->end_ns};
}

/* When the range's own thread stopped for a send or a receive, or UNKNOWN for any other collective. */
static int64_t transfer_awaited_ns(builder *state, const span *range)
{
    if (!transfer_direction_of(name_slice(state->trace->names, range->name)))
        return UNKNOWN;
    uint32_t position = order_seek(&state->links->sorted, range->thread, range->end_ns, 0);
    return MIN(MAX(last_edge(state, range->thread, position, range->end_ns), range->start_ns), range->end_ns);
}

static int64_t end_of_collective(const builder *state, const span *range)
{
    int64_t end_ns = range->end_ns;
    for (size_t i = 0; end_ns == range->end_ns && i < MIN(state->thread_order.count, MOST_ASKING_THREADS); i++)
        end_ns = collective_end_ns(state->trace, state->links, state->lanes.at[state->thread_order.at[i]].walk.thread,
                                   range);
    return end_ns;
}

static interval time_of_work(builder *state, const span *range)
{
    int64_t awaited_ns = transfer_awaited_ns(state, range);
    if (awaited_ns == UNKNOWN)
        return (interval){range->start_ns, end_of_collective(state, range)};
    if (range->end_ns - awaited_ns > (range->end_ns - range->start_ns) / 2)
        return (interval){range->start_ns, range->end_ns};
    return transfer_direction_of(name_slice(state->trace->names, range->name)) == TRANSFER_SEND
               ? (interval){range->start_ns, range->start_ns}
               : (interval){awaited_ns, range->end_ns};
}

void anchor_host_collectives(builder *state)
{
    const trace *whole = state->trace;
    thread_sleeps sleeps = {0};
    state->host_collectives = find_host_collectives(state->scratch, whole, state->links);
    EACH(one, &state->host_collectives) {
        const span *range = &whole->spans.at[one->range];
        if (range->end_ns == range->start_ns || range->start_ns > state->horizon_ns)
            continue;
        interval work = time_of_work(state, range);
        span ended = *range;
        ended.end_ns = work.end_ns;
        add_anchor(state, ANCHOR_HOST_COLLECTIVE, work.start_ns, MAIN_LANE, one->range);
        for (size_t i = 0; work.end_ns > work.start_ns && i < MIN(state->thread_order.count, MOST_ASKING_THREADS); i++)
            find_sleep(state, state->thread_order.at[i], &ended, &sleeps);
    }
    EACH(sleep, &sleeps) {
        add_anchor(state, ANCHOR_SLEEP, sleep->from_ns, sleep->key.lane, NONE);
        add_anchor(state, ANCHOR_SLEEP_END, sleep->to_ns, sleep->key.lane, NONE);
    }
}

/* While the main thread sleeps, the helper that was last at work is the one that asks. */
static uint32_t asking_lane(const builder *state)
{
    uint32_t best = MAIN_LANE;
    for (size_t i = 1; state->lanes.at[MAIN_LANE].sleeps && i < MIN(state->thread_order.count, MOST_ASKING_THREADS);
         i++) {
        uint32_t lane = state->thread_order.at[i];
        if (state->lanes.at[lane].last_node != NONE && state->lanes.at[lane].end_ns >= state->lanes.at[best].end_ns)
            best = lane;
    }
    return best;
}

/* Such collectives run side by side, so each takes the first lane that is free. */
static uint32_t free_lane(builder *state, int64_t time_ns)
{
    u32_vec *lanes = &state->host_collective_lanes;
    EACH(lane, lanes)
        if (state->lanes.at[*lane].end_ns <= time_ns)
            return *lane;
    if (lanes->count == RECENT_STREAMS)
        return lanes->at[0];
    uint32_t lane = lane_of(state, (graph_lane){(int64_t)lanes->count, HOST_DEVICE, true});
    vec_push(state->scratch, lanes, lane);
    return lane;
}

void issue_host_collective(builder *state, const anchor *at)
{
    const span *range = &state->trace->spans.at[at->row];
    uint32_t host = asking_lane(state), lane = free_lane(state, at->time_ns);
    advance(state, host, at->time_ns, NULL, NONE);
    node_label label = label_here(state, host, NODE_EVENT);
    label.op = label.kernel = range->name;
    label.lane = lane;
    label.host_lane = host;
    label.kind = KIND_COMM;
    label.work_class = CLASS_COMMUNICATION;
    label.marks = MARK_UNLINKED;
    place_event(state, &label, at->time_ns, at->time_ns, time_of_work(state, range).end_ns);
    note_call(state, state->host_collectives.at[map_find(&state->host_collectives, &at->row)].call);
}

void end_collective_sleep(builder *state, const anchor *at)
{
    EACH(lane, &state->host_collective_lanes) {
        const stream_entry *entry = last_entry(state, *lane, at->time_ns, at->time_ns);
        if (entry)
            vec_push(state->scratch, &state->targets, entry);
    }
    state->facts.inferred_waits++;
    wait_for_targets(state, at->lane, at->time_ns, 0);
}
