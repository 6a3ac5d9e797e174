/* Finds work that only its neighbours or its arguments tell apart, and that a finding is about. A label holds neither,
 * so this marks it while the trace is at hand. Each search is one pass, up to the end of the graph's last step. */
#include "graph/builder.h"
#include "semantics/kernel_class.h"
#include "semantics/kernel_traits.h"
#include "semantics/torch.h"

/* Scaling, masking, casting and dropout put no more kernels than this between a softmax and its products. */
enum { MOST_SCORE_KERNELS = 14 };

/* A softmax over attention's scores reads what the product wrote, so it cannot be far quicker than the product. */
enum { MOST_PRODUCT_TO_SOFTMAX = 10 };

/* A checkpointed block has at least this many ops, and most of them follow each other as in the forward pass. Hooks add
 * a few. A backward pass that builds a graph of its own has ops with sequence numbers too, but in other orders. */
enum { FEWEST_RECOMPUTED_OPS = 3, LEAST_RECOMPUTED_PERCENT = 60 };

/* A launch takes microseconds and an op's host time tens of them. Loading code or trying algorithms takes far longer.
 */
enum { SLOW_FIRST_LAUNCH_NS = 1000000, SLOW_FIRST_OP_NS = 5000000, FIRST_OP_FACTOR = 10 };

static unsigned traits_of(builder *state, name_id name)
{
    enum { KNOWN = 1u << 30 };
    if (!state->name_traits[name])
        state->name_traits[name] = KNOWN | work_traits(name_slice(state->trace->names, name));
    return state->name_traits[name];
}

static unsigned traits_of_event(builder *state, uint32_t at)
{
    return traits_of(state, state->trace->events.at[at].name) | traits_of(state, state->links->events[at].op);
}

static bool is_product(builder *state, uint32_t at)
{
    const device_event *event = &state->trace->events.at[at];
    return class_of_work(state, event->kind, event->name, state->links->events[at].op) == CLASS_MATRIX;
}

static uint32_t outer_op_of_event(const builder *state, uint32_t at)
{
    uint32_t launch = state->links->events[at].launch;
    return launch == NONE ? NONE : outermost_op(state->links, launch);
}

static int64_t duration_of(const builder *state, uint32_t at)
{
    return state->trace->events.at[at].end_ns - state->trace->events.at[at].start_ns;
}

/* The place of the nearest product before or after a softmax, if it can be attention's; else -1. */
static ptrdiff_t find_product(builder *state, const u32_vec *stream, ptrdiff_t softmax, int direction)
{
    for (ptrdiff_t at = softmax + direction;
         at >= 0 && at < (ptrdiff_t)stream->count && direction * (at - softmax) <= MOST_SCORE_KERNELS;
         at += direction) {
        uint32_t event = stream->at[at];
        if (!is_product(state, event))
            continue;
        /* A router's softmax lies between products too, but those are not batched. */
        bool can_be =
            event_op(state->links, event) != NONE
                ? traits_of_event(state, event) & WORK_BATCHED_PRODUCT
                : duration_of(state, event) <= MOST_PRODUCT_TO_SOFTMAX * duration_of(state, stream->at[softmax]);
        return can_be ? at : -1;
    }
    return -1;
}

/* The op of a product also makes its inputs contiguous and, going backward, runs a second product. */
static ptrdiff_t widen_to_op(builder *state, const u32_vec *stream, ptrdiff_t product, int direction)
{
    uint32_t op = outer_op_of_event(state, stream->at[product]);
    ptrdiff_t last = product;
    for (ptrdiff_t at = product + direction;
         op != NONE && at >= 0 && at < (ptrdiff_t)stream->count && direction * (at - product) <= MOST_SCORE_KERNELS;
         last = at, at += direction)
        if (outer_op_of_event(state, stream->at[at]) != op ||
            !(traits_of_event(state, stream->at[at]) & (WORK_BATCHED_PRODUCT | WORK_CASTS)))
            break;
    return last;
}

static void find_attention(builder *state, const u32_vec *stream)
{
    for (ptrdiff_t at = 0; at < (ptrdiff_t)stream->count; at++) {
        if ((traits_of_event(state, stream->at[at]) & (WORK_SOFTMAX | WORK_LOG_SOFTMAX)) != WORK_SOFTMAX)
            continue;
        ptrdiff_t first = find_product(state, stream, at, -1), last = find_product(state, stream, at, 1);
        if (first < 0 || last < 0)
            continue;
        at = last;
        last = widen_to_op(state, stream, last, 1);
        for (ptrdiff_t each = widen_to_op(state, stream, first, -1); each <= last; each++)
            if (state->trace->events.at[stream->at[each]].kind != KIND_COMM)
                state->event_patterns[stream->at[each]] |= PATTERN_ATTENTION;
    }
}

typedef MAP(struct call_size {
    struct call_key {
        name_id op;
        uint32_t attributes;
    } key;
    int64_t odd_size_plus_one;
}) call_sizes;

static int64_t odd_size_of_op(builder *state, call_sizes *known, uint32_t op)
{
    const trace *whole = state->trace;
    const span *call = &whole->spans.at[op];
    struct call_size *row = map_row(state->scratch, known, &((struct call_key){call->name, call->attributes}));
    if (!row->odd_size_plus_one)
        row->odd_size_plus_one =
            1 + misaligned_size(name_slice(whole->names, call->name),
                                name_slice(whole->names, whole->attributes.at[call->attributes].shapes));
    return row->odd_size_plus_one - 1;
}

/* Going backward, a product's inner size is the batch, which may be odd at no cost. So the forward op decides. */
static void find_misaligned(builder *state, const u32_vec *stream, call_sizes *known, int64_t *longest_ns)
{
    EACH(at, stream) {
        if (event_op(state->links, *at) == NONE || !is_product(state, *at))
            continue;
        uint32_t op = state->links->events[*at].owner.phase == PHASE_BACKWARD ? event_forward_op(state->links, *at)
                                                                              : event_op(state->links, *at);
        int64_t size = op == NONE ? 0 : odd_size_of_op(state, known, op);
        if (!size || size > UINT32_MAX)
            continue;
        state->event_patterns[*at] |= PATTERN_ODD_SIZE;
        if (duration_of(state, *at) > *longest_ns) {
            *longest_ns = duration_of(state, *at);
            state->facts.odd_size = (uint32_t)size;
        }
    }
}

static void find_first_uses(builder *state)
{
    const trace *whole = state->trace;
    bool *was_launched = NEW_ARRAY(state->scratch, bool, names_count(whole->names));
    MAP(struct op_uses {
        name_id key;
        uint32_t first_plus_one;
        int64_t longest_later_ns;
    }) ops = {0};
    for (size_t position = 0; position < whole->events.count; position++) {
        uint32_t at = state->ledger->order[position], launch = state->links->events[at].launch;
        if (launch == NONE || whole->events.at[at].kind != KIND_COMPUTE ||
            whole->spans.at[launch].start_ns > state->horizon_ns)
            continue;
        const span *call = &whole->spans.at[launch];
        if (!was_launched[whole->events.at[at].name] && kind_of_call(state, call) == CALL_KERNEL_LAUNCH &&
            call->end_ns - call->start_ns >= SLOW_FIRST_LAUNCH_NS)
            state->span_patterns[launch] |= PATTERN_FIRST_USE;
        was_launched[whole->events.at[at].name] = true;
        uint32_t op = outermost_op(state->links, launch);
        struct op_uses *uses = op == NONE ? NULL : map_row(state->scratch, &ops, &whole->spans.at[op].name);
        if (uses && !uses->first_plus_one)
            uses->first_plus_one = op + 1;
        else if (uses && uses->first_plus_one != op + 1)
            uses->longest_later_ns =
                MAX(uses->longest_later_ns, whole->spans.at[op].end_ns - whole->spans.at[op].start_ns);
    }
    EACH(uses, &ops) {
        const span *first = &whole->spans.at[uses->first_plus_one - 1];
        if (uses->longest_later_ns &&
            first->end_ns - first->start_ns >= MAX(SLOW_FIRST_OP_NS, FIRST_OP_FACTOR * uses->longest_later_ns))
            state->span_patterns[uses->first_plus_one - 1] |= PATTERN_FIRST_USE;
    }
}

typedef struct {
    name_id before, name;
} op_pair;

typedef struct {
    op_pair pair;
    uint32_t op, node;
} suspect;

typedef struct {
    MAP(op_pair) forward_pairs;
    VEC(suspect) suspects; /* The outermost ops inside backward nodes that have sequence numbers of their own. */
    VEC(struct open_op {
        uint32_t op;
        name_id last_child;
        bool is_in_suspect;
    }) open;
} recompute_search;

/* Only an op that autograd records has a sequence number, and a plain backward pass records none. */
static void note_op(builder *state, recompute_search *search, uint32_t at)
{
    const links *linked = state->links;
    const span *op = &state->trace->spans.at[at];
    while (search->open.count > 1 && vec_last(&search->open).op != linked->op[at])
        search->open.count--;
    struct open_op *outer = &vec_last(&search->open);
    op_pair pair = {outer->last_child, op->name};
    uint32_t node = span_surroundings(linked, at)->node;
    bool is_node = linked->traits[op->name] & (TRAIT_NODE_WRAPPER | TRAIT_NODE_NAME),
         is_in_suspect = outer->is_in_suspect && !is_node;
    outer->last_child = op->name;
    if (node == NONE)
        map_intern(state->scratch, &search->forward_pairs, &pair);
    else if (op->sequence && !is_node && !is_in_suspect && (is_in_suspect = true))
        vec_push(state->scratch, &search->suspects, (suspect){pair, at, node});
    vec_push(state->scratch, &search->open, (struct open_op){at, 0, is_in_suspect});
}

static void mark_recomputed(builder *state, const recompute_search *search)
{
    for (const suspect *first = search->suspects.at, *end;
         first && first < search->suspects.at + search->suspects.count; first = end) {
        ptrdiff_t known = 0;
        for (end = first; end < search->suspects.at + search->suspects.count && end->node == first->node; end++)
            known += end > first && map_find(&search->forward_pairs, &end->pair) != NONE;
        if (end - first < FEWEST_RECOMPUTED_OPS || 100 * known < LEAST_RECOMPUTED_PERCENT * (end - first - 1))
            continue;
        for (const suspect *each = first; each < end; each++)
            state->span_patterns[each->op] |= PATTERN_RECOMPUTED;
    }
}

/* DDP's forward pass begins with the ops that broadcast its buffers. `position` is that of its range. */
static void mark_buffer_broadcast(builder *state, uint32_t position)
{
    const links *linked = state->links;
    uint32_t range = linked->sorted.order[position], end = position;
    bool broadcasts = false;
    const span *spans = state->trace->spans.at;
    for (; end + 1 < linked->sorted.thread_start[spans[range].thread + 1]; end++) {
        uint32_t at = linked->sorted.order[end + 1];
        bool is_own_op = spans[at].kind == SPAN_OP && linked->op[at] == span_op(linked, range);
        buffer_sync_part part =
            is_own_op ? buffer_sync_part_of(name_slice(state->trace->names, spans[at].name)) : BUFFER_SYNC_COPY;
        if (spans[at].start_ns >= spans[range].end_ns || !part)
            break;
        broadcasts |= part == BUFFER_SYNC_BROADCAST;
    }
    for (; broadcasts && end > position; end--)
        if (spans[linked->sorted.order[end]].kind == SPAN_OP)
            state->span_patterns[linked->sorted.order[end]] |= PATTERN_BUFFER_BROADCAST;
}

/* Calls the function for each span up to the graph's end, thread by thread and outer ones first. */
static inline void each_span(builder *state, void (*visit)(builder *state, void *context, uint32_t position),
                             void *context)
{
    const span_order *sorted = &state->links->sorted;
    for (uint32_t thread = 0; thread < state->trace->threads.count; thread++)
        for (uint32_t position = sorted->thread_start[thread];
             position < sorted->thread_start[thread + 1] &&
             sorted->spans[sorted->order[position]].start_ns <= state->horizon_ns;
             position++)
            visit(state, context, position);
}

typedef struct {
    recompute_search recompute;
    name_id ddp_forward;
} op_search;

static void search_span(builder *state, void *context, uint32_t position)
{
    op_search *search = context;
    uint32_t at = state->links->sorted.order[position];
    if (state->trace->spans.at[at].name == search->ddp_forward)
        mark_buffer_broadcast(state, position);
    if (state->trace->spans.at[at].kind == SPAN_OP && state->links->nodes.count)
        note_op(state, &search->recompute, at);
}

static void inherit_patterns(builder *state, void *context, uint32_t position)
{
    (void)context;
    uint32_t at = state->links->sorted.order[position], parent = state->links->parent[at];
    state->span_patterns[at] |= parent == NONE ? 0 : state->span_patterns[parent];
}

void find_patterns(builder *state)
{
    const trace *whole = state->trace;
    state->name_traits = NEW_ARRAY(state->scratch, uint32_t, names_count(whole->names));
    state->event_patterns = NEW_ARRAY(state->scratch, uint8_t, whole->events.count);
    state->span_patterns = NEW_ARRAY(state->scratch, uint8_t, whole->spans.count);

    u32_vec *streams = NEW_ARRAY(state->scratch, u32_vec, state->lanes.count);
    EACH(each, &state->anchors)
        if (each->kind == ANCHOR_EVENT && each->time_ns <= state->horizon_ns)
            vec_push(state->scratch, &streams[state->event_lanes[each->row]], each->row);
    call_sizes sizes = {0};
    int64_t longest_odd_ns = 0;
    for (size_t lane = 0; lane < state->lanes.count; lane++) {
        find_attention(state, &streams[lane]);
        if (whole->attributes.count > 1)
            find_misaligned(state, &streams[lane], &sizes, &longest_odd_ns);
    }
    find_first_uses(state);

    op_search search = {.ddp_forward = names_find(whole->names, slice_of(TORCH_DDP_FORWARD))};
    vec_push(state->scratch, &search.recompute.open, (struct open_op){.op = NONE});
    each_span(state, search_span, &search);
    mark_recomputed(state, &search.recompute);
    each_span(state, inherit_patterns, NULL);
}
