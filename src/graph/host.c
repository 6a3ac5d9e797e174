/* Turns a thread's time into host nodes, and says how much of each the profiler added.
 *
 * Between two neighbouring edges of spans or frames lies a stretch in which nothing changes. Each edge is a moment at
 * which the profiler did work, and most of that work lies outside the span that it records. So each edge adds to a
 * debt, and the stretches that follow pay it, each with no more than a share of itself. */
#include <assert.h>
#include <math.h>

#include "graph/builder.h"
#include "semantics/kernel_class.h"
#include "semantics/torch.h"

/* The upper bound assumes a host whose profiler costs this much more, and takes up to this share of a stretch. */
#define MOST_COST_FACTOR 2.0
#define MOST_COST_SHARE 0.9

/* The profiler works next to the edge that it records. A debt that a few stretches could not hold was overestimated,
 * and must not be taken from a long stretch of real work later. */
#define MOST_DEBT_IN_OPS 3

void start_walk(builder *state, uint32_t lane)
{
    thread_walk *walk = &state->lanes.at[lane].walk;
    walk->now_ns = walk->graph_until_ns = walk->activity_until_ns = walk->last_launch_until_ns = state->origin_ns;
    walk->next_span = state->links->sorted.thread_start[walk->thread];
    walk->next_frame = state->frames.thread_start[walk->thread];
    walk->last_owner = (ownership){names_find(state->trace->names, slice_of(NO_MODULE)), PHASE_FORWARD, 0};
    assert(walk->last_owner.module != NONE);
}

static uint32_t enclose(builder *state, uint32_t outer, name_id name)
{
    return 1 + map_intern(state->arena, &state->enclosures, &((enclosure){outer, name}));
}

uint32_t chain_of_ops(builder *state, uint32_t span_at)
{
    /* Ops nest a few deep. A damaged trace may nest them without end, and then only the innermost are kept. */
    enum { DEEPEST = 32 };
    name_id inside_out[DEEPEST];
    size_t depth = 0;
    for (uint32_t op = span_op(state->links, span_at); op != NONE && depth < DEEPEST; op = state->links->op[op])
        inside_out[depth++] = state->trace->spans.at[op].name;
    uint32_t chain = 0;
    while (depth)
        chain = enclose(state, chain, inside_out[--depth]);
    return chain;
}

uint32_t chain_of_forward_frames(builder *state, uint32_t span_at)
{
    const source_map *sources = state->ledger->sources;
    uint32_t innermost = state->frame_chains ? forward_frame(sources, span_at) : NONE;
    if (innermost == NONE || state->frame_chains[innermost])
        return innermost == NONE ? 0 : state->frame_chains[innermost];
    u32_vec unknown = {0};
    uint32_t frame = innermost;
    for (; frame != NONE && !state->frame_chains[frame]; frame = sources->frames[frame].outer)
        vec_push(state->scratch, &unknown, frame);
    uint32_t chain = frame == NONE ? 0 : state->frame_chains[frame];
    while (unknown.count) {
        frame = unknown.at[--unknown.count];
        chain = state->frame_chains[frame] = enclose(state, chain, sources->sorted.spans[frame].name);
    }
    vec_free(state->scratch, &unknown);
    return chain;
}

static double cost_of_span(const builder *state, uint32_t at)
{
    span_kind kind = state->trace->spans.at[at].kind;
    if (kind == SPAN_CALL)
        return state->costs.call_ns;
    if (kind == SPAN_MODULE && state->trace->spans.at[at].origin == MODULE_FROM_FRAME)
        return state->costs.frame_ns;
    return span_surroundings(state->links, at)->owner.phase == PHASE_DATA ? state->costs.loader_op_ns
                                                                          : state->costs.op_ns;
}

static void add_debt(thread_walk *walk, double cost_ns)
{
    walk->debt_ns += cost_ns;
    walk->most_debt_ns += MOST_COST_FACTOR * cost_ns;
}

/* This cost lies inside the call, and is spread evenly over it. */
static void enter_graph_launch(const builder *state, thread_walk *walk, uint32_t at)
{
    const span *call = &state->trace->spans.at[at];
    uint32_t known = map_find(&state->graph_sizes, &at);
    double duration_ns = (double)(call->end_ns - call->start_ns);
    if (known == NONE || duration_ns <= 0)
        return;
    double cost_ns = cost_in_graph_launch(&state->costs, name_slice(state->trace->names, call->name),
                                          state->graph_sizes.at[known].kernels, duration_ns);
    walk->graph_share = cost_ns / duration_ns;
    walk->graph_until_ns = call->end_ns;
}

/* Opens and closes the spans whose edges the walk has reached, and returns the time of the next edge. */
static int64_t pass_span_edges(builder *state, thread_walk *walk)
{
    const span_order *sorted = &state->links->sorted;
    int64_t next_ns = INT64_MAX;
    for (uint32_t end = sorted->thread_start[walk->thread + 1];; walk->next_span++) {
        while (walk->spans.count && sorted->spans[vec_last(&walk->spans).span].end_ns <= walk->now_ns)
            add_debt(walk, cost_of_span(state, walk->spans.at[--walk->spans.count].span) / 2);
        if (walk->next_span == end)
            break;
        uint32_t at = sorted->order[walk->next_span];
        const span *each = &sorted->spans[at];
        if (each->start_ns > walk->now_ns) {
            next_ns = each->start_ns;
            break;
        }
        if (each->kind == SPAN_FRAME || span_is_host_collective(state, each))
            continue;
        uint32_t chain = walk->spans.count ? vec_last(&walk->spans).chain : 0;
        if (state->facts.has_detail && each->kind == SPAN_OP)
            chain = enclose(state, chain, each->name);
        vec_push(state->scratch, &walk->spans, (open_span){at, chain});
        add_debt(walk, cost_of_span(state, at) / 2);
        if (kind_of_call(state, each) == CALL_GRAPH_LAUNCH)
            enter_graph_launch(state, walk, at);
    }
    return walk->spans.count ? MIN(next_ns, sorted->spans[vec_last(&walk->spans).span].end_ns) : next_ns;
}

static int64_t pass_frame_edges(builder *state, thread_walk *walk)
{
    const span_order *sorted = &state->frames;
    int64_t next_ns = INT64_MAX;
    for (uint32_t end = sorted->thread_start[walk->thread + 1];; walk->next_frame++) {
        for (; walk->frames.count && sorted->spans[vec_last(&walk->frames).span].end_ns <= walk->now_ns;
             walk->frames.count--)
            add_debt(walk, state->costs.frame_ns / 2);
        if (walk->next_frame == end)
            break;
        uint32_t at = sorted->order[walk->next_frame];
        const span *each = &sorted->spans[at];
        if (each->start_ns > walk->now_ns) {
            next_ns = each->start_ns;
            break;
        }
        open_span opened = walk->frames.count ? vec_last(&walk->frames) : (open_span){.chain = walk->outer_frames};
        opened.span = at;
        if (state->facts.has_detail)
            opened.chain = enclose(state, opened.chain, each->name);
        vec_push(state->scratch, &walk->frames, opened);
        add_debt(walk, state->costs.frame_ns / 2);
    }
    return walk->frames.count ? MIN(next_ns, sorted->spans[vec_last(&walk->frames).span].end_ns) : next_ns;
}

static int64_t pass_edges(builder *state, thread_walk *walk)
{
    int64_t span_edge_ns = pass_span_edges(state, walk), frame_edge_ns = pass_frame_edges(state, walk);
    if (walk->now_ns >= walk->activity_until_ns) {
        uint32_t open = span_open_at(&state->activities, walk->thread, walk->now_ns, &walk->activity_until_ns);
        walk->activity = open == NONE ? ACTIVITY_NONE : state->activities.sorted->spans[open].activity;
        if (open == NONE) {
            int64_t until_ns;
            if (span_open_at(&state->blocked, walk->thread, walk->now_ns, &until_ns) != NONE)
                walk->activity = ACTIVITY_BLOCKED;
            walk->activity_until_ns = MIN(walk->activity_until_ns, until_ns);
        }
    }
    return MIN(MIN(span_edge_ns, frame_edge_ns), walk->activity_until_ns);
}

uint32_t outermost_op(const links *linked, uint32_t span_at)
{
    uint32_t op = span_op(linked, span_at);
    while (op != NONE && linked->op[op] != NONE)
        op = linked->op[op];
    return op;
}

static void take_launch(const builder *state, node_label *label, const node_label *launch)
{
    if (!state->facts.has_detail)
        label->ops = launch->ops;
    label->op = launch->op;
    label->kernel = launch->kernel;
    label->kind = launch->kind;
    label->work_class = launch->work_class;
    label->marks |= launch->marks | MARK_LAUNCHES;
    label->patterns |= launch->patterns;
}

/* The marks that host time gets from where it lies in its step. */
static uint16_t marks_by_place(const builder *state, uint32_t lane, int64_t now_ns)
{
    const planned_step *step = &state->plan.at[MIN(state->out.steps.count, state->plan.count - 1)];
    if (now_ns >= step->start_ns)
        return state->facts.has_events && now_ns >= step->first_launch_ns && now_ns < step->last_launch_ns
                   ? MARK_BETWEEN
                   : 0;
    /* Between two of PyTorch's step ranges, only the profiler's own scheduler runs. */
    if (lane != MAIN_LANE || step == state->plan.at || step->row != step[-1].row + 1)
        return 0;
    name_id name = state->trace->spans.at[state->links->steps.at[step->row].span].name;
    return state->links->traits[name] & TRAIT_PROFILER_STEP ? MARK_PROFILER : 0;
}

static void describe_now(builder *state, uint32_t lane, node_label *label)
{
    thread_walk *walk = &state->lanes.at[lane].walk;
    const open_span *open = walk->spans.count ? &vec_last(&walk->spans) : NULL;
    /* Between two backward nodes, autograd's thread is still at work for the one before. */
    ownership owner = open ? span_surroundings(state->links, open->span)->owner : walk->last_owner;
    if (lane != MAIN_LANE)
        walk->last_owner = owner;
    if (state->ledger->sources && (lane == MAIN_LANE || open || walk->frames.count)) {
        uint32_t frame = walk->frames.count ? vec_last(&walk->frames).span : NONE;
        walk->last_source = source_in(state->ledger->sources, frame, open ? open->span : NONE).user;
        walk->last_forward_frames = chain_of_forward_frames(state, open ? open->span : NONE);
    }
    *label = (node_label){.module = owner.module,
                          .source = walk->last_source,
                          .forward_frames = walk->last_forward_frames,
                          .ops = open ? open->chain : 0,
                          .frames = walk->frames.count ? vec_last(&walk->frames).chain : walk->outer_frames,
                          .lane = lane,
                          .role = NODE_HOST,
                          .phase = owner.phase,
                          .activity = (uint8_t)walk->activity,
                          .patterns = open ? state->span_patterns[open->span] : 0,
                          .marks = marks_by_place(state, lane, walk->now_ns) |
                                   (walk->activity == ACTIVITY_PROFILER ? MARK_PROFILER : 0)};
    uint32_t op = open && !state->facts.has_events ? outermost_op(state->links, open->span) : NONE;
    if (op != NONE) {
        /* A backward node only wraps the ops that do its work. */
        name_id name = state->trace->spans.at[op].name,
                inner = state->trace->spans.at[span_op(state->links, open->span)].name;
        label->work_class = class_of_work(state, KIND_COMPUTE, inner, name);
        label->op = inner;
    }
}

node_label label_here(builder *state, uint32_t lane, node_role role)
{
    thread_walk *walk = &state->lanes.at[lane].walk;
    node_label label;
    pass_edges(state, walk);
    describe_now(state, lane, &label);
    if (role == NODE_HOST_WAIT && walk->now_ns < walk->last_launch_until_ns)
        take_launch(state, &label, &walk->last_launch);
    label.role = role;
    if (role == NODE_HOST_WAIT && walk->spans.count) {
        uint32_t call = vec_last(&walk->spans).span;
        code_source source = span_source(state->ledger->sources, call);
        label.source = source.user;
        label.library_source = source.library;
        label.ops = chain_of_ops(state, call);
    }
    return label;
}

typedef struct {
    node_label label;
    double duration_ns, cost_ns, most_cost_ns;
} host_stretch;

/* Nothing waits for the middle of a thread's time between two anchors, so stretches with one label share a node there.
 */
static void flush_stretch(builder *state, const host_stretch *stretch, int64_t end_ns, size_t first_node)
{
    if (stretch->duration_ns <= 0)
        return;
    uint32_t label = map_intern(state->arena, &state->labels, &stretch->label);
    vec_extend(state->scratch, &state->latest_nodes, (size_t)label + 1);
    if (state->latest_nodes.at[label] <= first_node)
        state->latest_nodes.at[label] = 1 + add_labelled_node(state, (graph_node){.label = label}, end_ns);
    graph_node *node = &state->out.nodes.at[state->latest_nodes.at[label] - 1];
    node->host.duration_ns += (float)stretch->duration_ns;
    node->host.cost_ns += (float)stretch->cost_ns;
    node->host.most_cost_ns += (float)fmax(stretch->most_cost_ns, stretch->cost_ns);
    state->lanes.at[stretch->label.lane].end_ns = MAX(state->lanes.at[stretch->label.lane].end_ns, end_ns);
}

/* A cost is an estimate, and its last digits are noise that a digest could not compress. */
static float without_noise(float cost_ns)
{
    enum { KEPT_BITS = 0x7FFF0000 };
    uint32_t bits;
    memcpy(&bits, &cost_ns, sizeof bits);
    bits &= KEPT_BITS;
    memcpy(&cost_ns, &bits, sizeof bits);
    return cost_ns;
}

static inline double pay(double *debt_ns, double most_paid_ns, double most_kept_ns)
{
    double paid_ns = MIN(*debt_ns, most_paid_ns);
    *debt_ns = MIN(*debt_ns - paid_ns, most_kept_ns);
    return paid_ns;
}

void advance(builder *state, uint32_t lane, int64_t to_ns, const node_label *launch, uint32_t launch_span)
{
    thread_walk *walk = &state->lanes.at[lane].walk;
    if (state->lanes.at[lane].sleeps)
        return;
    const span *around = NULL;
    if (launch) {
        uint32_t op = outermost_op(state->links, launch_span);
        around = &state->trace->spans.at[op == NONE ? launch_span : op];
    }
    double most_kept_ns = MOST_DEBT_IN_OPS * MAX(state->costs.op_ns, state->costs.call_ns);
    host_stretch pending = {0};
    uint16_t length_mark = to_ns - walk->now_ns >= SHORT_GAP_NS ? MARK_LONG : 0;
    size_t first_node = state->out.nodes.count;
    int64_t from_ns = walk->now_ns;
    while (walk->now_ns < to_ns) {
        int64_t edge_ns = pass_edges(state, walk), until_ns = MIN(edge_ns, to_ns);
        node_label label;
        describe_now(state, lane, &label);
        if (around && walk->now_ns >= around->start_ns)
            take_launch(state, &label, launch);
        else if (walk->now_ns < walk->last_launch_until_ns)
            take_launch(state, &label, &walk->last_launch);
        label.marks |= length_mark;
        if (memcmp(&label, &pending.label, sizeof label) != 0) {
            flush_stretch(state, &pending, walk->now_ns, first_node);
            pending = (host_stretch){.label = label};
        }
        double duration_ns = (double)(until_ns - walk->now_ns);
        pending.duration_ns += duration_ns;
        double least_ns = walk->now_ns < walk->graph_until_ns ? walk->graph_share * duration_ns : 0;
        double cost_ns = pay(&walk->debt_ns, state->costs.largest_share * duration_ns, most_kept_ns);
        double most_ns = pay(&walk->most_debt_ns, MOST_COST_SHARE * duration_ns, MOST_COST_FACTOR * most_kept_ns);
        pending.cost_ns += MAX(cost_ns, least_ns);
        pending.most_cost_ns += MAX(most_ns, least_ns);
        walk->now_ns = until_ns;
    }
    flush_stretch(state, &pending, walk->now_ns, first_node);
    note_interval(state, first_node, (interval){from_ns, walk->now_ns});
    for (size_t at = first_node; at < state->out.nodes.count; at++) {
        graph_node *node = &state->out.nodes.at[at];
        node->host.most_cost_ns = without_noise(fminf(node->host.most_cost_ns, node->host.duration_ns));
        node->host.cost_ns = fminf(without_noise(node->host.cost_ns), node->host.most_cost_ns);
    }
    if (around) {
        walk->last_launch = *launch;
        walk->last_launch_until_ns = around->end_ns;
    }
}

void skip(builder *state, uint32_t lane, int64_t to_ns)
{
    thread_walk *walk = &state->lanes.at[lane].walk;
    if (walk->now_ns >= to_ns)
        return;
    while (walk->now_ns < to_ns) {
        int64_t edge_ns = pass_edges(state, walk);
        walk->now_ns = MIN(edge_ns, to_ns);
    }
    walk->debt_ns = walk->most_debt_ns = 0;
}
