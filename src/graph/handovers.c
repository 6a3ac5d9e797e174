/* Edges between threads. A helper is a thread, other than the main one, that launches work or runs backward nodes.
 *
 * Its ops come in bursts: runs in which the main thread starts nothing. A burst begins when the main thread has got as
 * far as it had in the recording. If the main thread does nothing throughout the burst, it is waiting for it, as it
 * does in backward(), and goes on when the burst ends. */
#include "graph/builder.h"

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t lane;
    bool has_backward;
    bool is_main_idle;    /* Throughout it. */
    int64_t main_edge_ns; /* When the main thread next starts or ends something. */
} burst;

typedef VEC(burst) burst_list;

enum { MAIN_GOES_ON, MAIN_SLEEPS };

/* The first span that the main thread starts at or after the time, as a position. */
static uint32_t seek_main(const builder *state, int64_t time_ns, uint32_t near)
{
    return order_seek(&state->links->sorted, state->lanes.at[MAIN_LANE].walk.thread, time_ns, near);
}

static int64_t next_main_edge(const builder *state, uint32_t position, int64_t time_ns, uint32_t *open)
{
    return next_span_edge(state, state->lanes.at[MAIN_LANE].walk.thread, position, time_ns, open);
}

int64_t next_span_edge(const builder *state, uint32_t thread, uint32_t position, int64_t time_ns, uint32_t *open)
{
    const span_order *sorted = &state->links->sorted;
    *open = position > sorted->thread_start[thread] ? sorted->order[position - 1] : NONE;
    while (*open != NONE && sorted->spans[*open].end_ns <= time_ns)
        *open = state->links->parent[*open];
    int64_t next_ns =
        position < sorted->thread_start[thread + 1] ? sorted->spans[sorted->order[position]].start_ns : INT64_MAX;
    return *open == NONE ? next_ns : MIN(next_ns, sorted->spans[*open].end_ns);
}

static void add_burst(builder *state, burst_list *to, burst done, uint32_t position)
{
    uint32_t open;
    done.main_edge_ns = next_main_edge(state, position, done.start_ns, &open);
    const span *around = open == NONE ? NULL : &state->trace->spans.at[open];
    bool has_own_work =
        around && (around->kind == SPAN_CALL || span_surroundings(state->links, open)->owner.phase == PHASE_DATA ||
                   (!done.has_backward && around->kind == SPAN_OP &&
                    is_computing_op(name_slice(state->trace->names, around->name))));
    done.is_main_idle = done.end_ns > done.start_ns && done.main_edge_ns >= done.end_ns && !has_own_work;
    vec_push(state->scratch, to, done);
}

static void find_bursts(builder *state, uint32_t thread, burst_list *found)
{
    const links *linked = state->links;
    burst current = {.end_ns = INT64_MIN};
    uint32_t main_position = 0, open;
    int64_t main_edge_ns = INT64_MIN;
    for (uint32_t position = linked->sorted.thread_start[thread]; position < linked->sorted.thread_start[thread + 1];
         position++) {
        uint32_t at = linked->sorted.order[position];
        const span *each = &state->trace->spans.at[at];
        if (each->start_ns > state->horizon_ns)
            break;
        if ((each->kind != SPAN_OP && each->kind != SPAN_CALL) || span_is_host_collective(state, each))
            continue;
        if (each->start_ns >= main_edge_ns && each->start_ns >= current.end_ns) {
            if (current.end_ns != INT64_MIN)
                add_burst(state, found, current, main_position);
            main_position = seek_main(state, each->start_ns, main_position);
            main_edge_ns = next_main_edge(state, main_position, each->start_ns, &open);
            current = (burst){.start_ns = each->start_ns, .end_ns = each->end_ns, .lane = state->thread_lanes[thread]};
        }
        current.end_ns = MAX(current.end_ns, each->end_ns);
        current.has_backward |= span_surroundings(linked, at)->node != NONE;
    }
    if (current.end_ns != INT64_MIN)
        add_burst(state, found, current, main_position);
}

void anchor_handovers(builder *state)
{
    EACH(node, &state->links->nodes)
        thread_lane(state, state->trace->spans.at[node->span].thread);
    burst_list bursts = {0};
    for (uint32_t thread = 0; thread < state->trace->threads.count; thread++)
        if (state->thread_lanes[thread] != NONE && state->thread_lanes[thread] != MAIN_LANE)
            find_bursts(state, thread, &bursts);
    MAP(int64_t) wakings = {0};
    EACH(each, &bursts)
        if (each->is_main_idle && (each->has_backward || each->main_edge_ns - LONGEST_WAKING_NS <= each->end_ns))
            map_intern(state->scratch, &wakings, &each->main_edge_ns);
    /* A thread that sleeps until the last of several helpers is done has waited for the others too. */
    EACH(each, &bursts) {
        bool sleeps = each->is_main_idle && map_find(&wakings, &each->main_edge_ns) != NONE;
        add_anchor(state, ANCHOR_WAKE, each->start_ns, each->lane, sleeps ? MAIN_SLEEPS : MAIN_GOES_ON);
        if (sleeps)
            add_anchor(state, ANCHOR_RESUME, each->end_ns, each->lane, NONE);
    }
}

void wake_helper(builder *state, const anchor *at)
{
    advance(state, MAIN_LANE, at->time_ns, NULL, NONE);
    lane_state *main = &state->lanes.at[MAIN_LANE], *helper = &state->lanes.at[at->lane];
    if (main->last_node != NONE && !helper->sleeps) {
        skip(state, at->lane, at->time_ns);
        helper->walk.outer_frames = main->walk.frames.count ? vec_last(&main->walk.frames).chain : 0;
        node_label label = label_here(state, at->lane, NODE_HANDOVER);
        add_wait(state, &label, main->last_node, main->end_ns, at->time_ns - main->end_ns);
    }
    main->sleeps += at->row == MAIN_SLEEPS;
}

void resume_main(builder *state, const anchor *at)
{
    advance(state, at->lane, at->time_ns, NULL, NONE);
    lane_state *main = &state->lanes.at[MAIN_LANE], *helper = &state->lanes.at[at->lane];
    main->sleeps--;
    if (helper->last_node == NONE)
        return;
    node_label label = label_here(state, MAIN_LANE, NODE_HANDOVER);
    add_wait(state, &label, helper->last_node, helper->end_ns, at->time_ns - helper->end_ns);
    skip(state, MAIN_LANE, at->time_ns);
}
