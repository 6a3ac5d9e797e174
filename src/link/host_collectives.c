/* Gloo records a range for each collective, but not who asked for it, who waited, or the other end of a send.
 *
 * A send's or a receive's range starts inside its op. Any other collective runs on a worker thread, and the workers
 * take them in the order in which they were asked for. */
#include "link/host_collectives.h"

#include "base/number.h"
#include "base/sort.h"
#include "semantics/cost.h"
#include "semantics/torch.h"
#include "semantics/trainer.h"

static bool is_library_range(const trace *whole, const links *linked, const span *one)
{
    return linked->traits[one->name] & TRAIT_BACKEND_RANGE && is_host_collective(name_slice(whole->names, one->name));
}

int64_t last_span_edge(const trace *whole, const links *linked, uint32_t thread, uint32_t position, int64_t time_ns)
{
    const span_order *sorted = &linked->sorted;
    int64_t edge_ns = INT64_MIN;
    for (uint32_t at = position > sorted->thread_start[thread] ? sorted->order[position - 1] : NONE; at != NONE;
         at = linked->parent[at]) {
        const span *each = &sorted->spans[at];
        edge_ns = MAX(edge_ns, each->end_ns <= time_ns && !is_library_range(whole, linked, each) ? each->end_ns
                                                                                                 : each->start_ns);
    }
    return edge_ns;
}

static int compare_starts(const void *a, const void *b, const void *context)
{
    const span *spans = context;
    return COMPARE(spans[*(const uint32_t *)a].start_ns, spans[*(const uint32_t *)b].start_ns);
}

static int compare_ends(const void *a, const void *b, const void *context)
{
    const span *spans = context;
    return COMPARE(spans[*(const uint32_t *)a].end_ns, spans[*(const uint32_t *)b].end_ns);
}

typedef struct {
    u32_vec ops; /* By start. */
    size_t taken;
} asking_queue;

/* Gloo carries out a reduce-scatter as one or more all-reduces. */
static collective_type carried_out_as(collective_type type)
{
    return type == COLLECTIVE_REDUCE_SCATTER ? COLLECTIVE_ALL_REDUCE : type;
}

static void queue_asking_ops(arena *owner, const trace *whole, const links *linked, asking_queue *queues)
{
    for (uint32_t at = 0; at < whole->spans.count; at++) {
        const span *each = &whole->spans.at[at];
        if (each->kind == SPAN_OP && linked->traits[each->name] & TRAIT_COMMUNICATES &&
            is_process_group_op(name_slice(whole->names, each->name)))
            vec_push(owner, &queues[carried_out_as(collective_type_of(name_slice(whole->names, each->name)))].ops, at);
    }
    for (collective_type type = 0; type < COLLECTIVE_COUNT; type++)
        vec_sort(owner, &queues[type].ops, compare_starts, whole->spans.at);
}

static uint32_t take_asking_op(const trace *whole, const links *linked, asking_queue *queues, uint32_t range)
{
    const span *spans = whole->spans.at;
    collective_type type = collective_type_of(name_slice(whole->names, spans[range].name));
    if (type == COLLECTIVE_SEND_RECV) {
        uint32_t op = linked->op[range];
        return op != NONE && is_process_group_op(name_slice(whole->names, spans[op].name)) ? op : NONE;
    }
    asking_queue *queue = &queues[carried_out_as(type)];
    queue->taken +=
        queue->taken < queue->ops.count && spans[queue->ops.at[queue->taken]].start_ns <= spans[range].start_ns;
    return queue->taken ? queue->ops.at[queue->taken - 1] : NONE;
}

/* With shapes, the op's third argument is the other end. */
static int64_t partner_in_arguments(const trace *whole, uint32_t op)
{
    slice rest = name_slice(whole->names, whole->attributes.at[whole->spans.at[op].attributes].values), argument = {0};
    int64_t partner;
    for (int position = 0; position < 3; position++)
        if (!slice_split(&rest, ';', &argument))
            return UNKNOWN;
    return parse_integer(argument, &partner) && partner >= 0 && partner <= INT32_MAX ? partner : UNKNOWN;
}

static host_collective describe_range(const trace *whole, const links *linked, uint32_t range, uint32_t op)
{
    const span *own = &whole->spans.at[range];
    host_collective found = {range, op, own->thread, describe_collective(whole, linked, own->name, own->attributes, op),
                             0};
    int64_t input_bytes = first_tensor_bytes(name_slice(whole->names, whole->attributes.at[own->attributes].shapes));
    if (input_bytes > 0 && found.call.type != COLLECTIVE_ALL_GATHER)
        found.call.bytes = input_bytes;
    else if (input_bytes > 0 && found.call.group_size > 0)
        found.call.bytes = multiply_capped(input_bytes, found.call.group_size);
    if (op != NONE)
        found.thread = whole->spans.at[op].thread;
    else if (!found.call.direction && linked->steps.count)
        found.thread = whole->spans.at[linked->steps.at[0].span].thread;
    /* A receive from any rank has a tag in that place. */
    if (op != NONE && found.call.direction && !is_receive_from_any(name_slice(whole->names, own->name)))
        found.call.partner = partner_in_arguments(whole, op);
    return found;
}

/* The innermost span that the thread is in at the time, or NONE. `position` is order_seek()'s for it. */
static uint32_t span_open_on(const links *linked, uint32_t thread, uint32_t position, int64_t time_ns)
{
    uint32_t open = position > linked->sorted.thread_start[thread] ? linked->sorted.order[position - 1] : NONE;
    while (open != NONE && linked->trace->spans.at[open].end_ns <= time_ns)
        open = linked->parent[open];
    return open;
}

static bool is_computing_in(const trace *whole, const links *linked, uint32_t open)
{
    uint32_t op = open == NONE ? NONE : span_op(linked, open);
    return op != NONE && is_computing_op(name_slice(whole->names, whole->spans.at[op].name));
}

int64_t collective_end_ns(const trace *whole, const links *linked, uint32_t thread, const span *range)
{
    /* A thread that lost the processor gets it back within a small share of a long wait. */
    enum { LATENESS_DIVISOR = 10 };
    const span *spans = whole->spans.at;
    int64_t middle_ns = range->start_ns + (range->end_ns - range->start_ns) / 2;
    uint32_t position = order_seek(&linked->sorted, thread, middle_ns, 0);
    uint32_t open = span_open_on(linked, thread, position, middle_ns);
    int64_t from_ns = MAX(last_span_edge(whole, linked, thread, position, middle_ns), range->start_ns);
    int64_t woke_ns =
        position < linked->sorted.thread_start[thread + 1] ? spans[linked->sorted.order[position]].start_ns : INT64_MAX;
    woke_ns = open == NONE ? woke_ns : MIN(woke_ns, spans[open].end_ns);
    bool was_woken = woke_ns > middle_ns && woke_ns < range->end_ns &&
                     woke_ns - from_ns > middle_ns - range->start_ns &&
                     range->end_ns - woke_ns <= (woke_ns - from_ns) / LATENESS_DIVISOR;
    return was_woken && !is_computing_in(whole, linked, open) ? woke_ns - 1 : range->end_ns;
}

static void measure_blocking(const trace *whole, const links *linked, host_collective *one, int64_t *covered_ns)
{
    const span *spans = whole->spans.at, *range = &spans[one->range];
    int64_t end_ns = one->call.direction ? range->end_ns : collective_end_ns(whole, linked, one->thread, range);
    uint32_t position = order_seek(&linked->sorted, one->thread, end_ns, 0);
    if (is_computing_in(whole, linked, span_open_on(linked, one->thread, position, end_ns)))
        return;
    int64_t from_ns = MAX(last_span_edge(whole, linked, one->thread, position, end_ns), *covered_ns);
    from_ns = MAX(from_ns, one->call.direction && one->op != NONE ? spans[one->op].end_ns : range->start_ns);
    one->blocked_ns = MAX(end_ns - from_ns, 0);
    *covered_ns = end_ns;
}

/* Activations go to the next rank, and gradients to the one before. Only a schedule that marks its transfers has
 * several stages on a rank, and so goes round from the last rank to the first. */
static void assume_neighbour(const trace *whole, const links *linked, host_collective *one, bool is_gradient)
{
    uint32_t around = one->op == NONE ? NONE : linked->parent[one->op];
    slice mark = name_slice(whole->names, around == NONE ? 0 : whole->spans.at[around].name);
    bool is_marked = pipeline_mark_of(mark).action == ACTION_TRANSFER;
    is_gradient = is_marked ? trainer_phase_of(mark) == TRAINER_BACKWARD : is_gradient;
    bool is_next = is_gradient == (one->call.direction == TRANSFER_RECEIVE);
    if (!is_marked && (whole->rank == 0 || whole->rank == whole->world_size - 1))
        is_next = whole->rank == 0;
    one->call.partner = (whole->rank + (is_next ? 1 : whole->world_size - 1)) % whole->world_size;
}

/* A send that follows backward work carries a gradient, and so does a receive that backward work follows. Matching
 * later checks that both ends then count as many transfers. */
static void assume_pipeline(arena *owner, const trace *whole, const links *linked, host_collective_map *all)
{
    VEC(host_collective *) receives = {0};
    size_t settled = 0;
    bool follows_backward = false;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *each = &whole->spans.at[at];
        uint32_t row = linked->traits[each->name] & TRAIT_BACKEND_RANGE ? map_find(all, &at) : NONE;
        host_collective *one = row == NONE || all->at[row].call.partner != UNKNOWN ? NULL : &all->at[row];
        bool is_backward = span_surroundings(linked, at)->node != NONE,
             is_send = one && one->call.direction == TRANSFER_SEND;
        while ((is_backward || is_send) && settled < receives.count &&
               whole->spans.at[receives.at[settled]->range].end_ns <= each->start_ns)
            assume_neighbour(whole, linked, receives.at[settled++], is_backward);
        if (is_send)
            assume_neighbour(whole, linked, one, follows_backward);
        else if (one && one->call.direction)
            vec_push(owner, &receives, one);
        follows_backward = is_backward || (follows_backward && !is_send);
    }
}

host_collective_map find_host_collectives(arena *owner, const trace *whole, const links *linked)
{
    host_collective_map all = {0};
    u32_vec ranges = {0};
    for (uint32_t at = 0; at < whole->spans.count; at++)
        if (is_library_range(whole, linked, &whole->spans.at[at]))
            vec_push(owner, &ranges, at);
    if (!ranges.count)
        return all;
    asking_queue queues[COLLECTIVE_COUNT] = {0};
    queue_asking_ops(owner, whole, linked, queues);
    vec_sort(owner, &ranges, compare_starts, whole->spans.at);
    EACH(range, &ranges)
        *map_row(owner, &all, range) =
            describe_range(whole, linked, *range, take_asking_op(whole, linked, queues, *range));
    int64_t *covered_ns = NEW_ARRAY(owner, int64_t, whole->threads.count);
    for (size_t thread = 0; thread < whole->threads.count; thread++)
        covered_ns[thread] = INT64_MIN;
    vec_sort(owner, &ranges, compare_ends, whole->spans.at);
    EACH(range, &ranges) {
        host_collective *one = &all.at[map_find(&all, range)];
        measure_blocking(whole, linked, one, &covered_ns[one->thread]);
    }
    if (whole->world_size > 2 && whole->world_size <= INT32_MAX && whole->rank >= 0 &&
        whole->rank < whole->world_size && linked->nodes.count)
        assume_pipeline(owner, whole, linked, &all);
    return all;
}
