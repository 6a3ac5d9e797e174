/* The forward op of each backward node. An arrow from the file decides. Without one it is the last op with the
 * node's sequence number to start before it, because the number moves on only once a node has been made.
 *
 * The cost is one sort of the numbered ops and one of the arrows, and a short search for each node. */
#include <assert.h>
#include <stdatomic.h>

#include "base/ranges.h"
#include "link/latest.h"
#include "link/passes.h"
#include "semantics/torch.h"

/* Spans that start in the same nanosecond and are looked at for one end of an arrow. */
enum { MOST_TIES = 64 };

/* The node that an op is, or that wraps it under the same name; else NULL. */
static backward_node *node_of(const links *linked, uint32_t at)
{
    const trace *whole = linked->trace;
    uint32_t node_at = span_surroundings(linked, at)->node;
    if (node_at == NONE || whole->spans.at[at].kind != SPAN_OP)
        return NULL;
    backward_node *node = &linked->nodes.at[node_at];
    if (node->span == at)
        return node;
    name_id wrapper = whole->spans.at[node->span].name;
    bool wraps =
        linked->op[at] == node->span && linked->traits[wrapper] & TRAIT_NODE_WRAPPER &&
        torch_wraps_node(name_slice(whole->names, wrapper), name_slice(whole->names, whole->spans.at[at].name));
    return wraps ? node : NULL;
}

/* Of the ops that start at an arrow's end: the node, for a backward end; else the innermost, or better one that has
 * the node's sequence number. */
static uint32_t op_at(const links *linked, const arrow_end *end, link_id sequence, uint32_t *hint)
{
    const span_order *sorted = &linked->sorted;
    uint32_t first = *hint = order_seek(sorted, end->thread, end->time_ns, *hint), found = NONE;
    for (uint32_t position = first; position < MIN(sorted->thread_start[end->thread + 1], first + MOST_TIES);
         position++) {
        uint32_t at = sorted->order[position];
        const span *each = &sorted->spans[at];
        if (each->start_ns != end->time_ns)
            break;
        if (each->kind != SPAN_OP || (end->is_backward_end && !node_of(linked, at)))
            continue;
        if (found == NONE || each->sequence == sequence || sorted->spans[found].sequence != sequence)
            found = at;
    }
    return found;
}

static inline bool arrow_end_before(const void *context, uint32_t a, uint32_t b)
{
    const arrow_end *x = (const arrow_end *)context + a, *y = (const arrow_end *)context + b;
    if (x->id != y->id)
        return x->id < y->id;
    return x->time_ns != y->time_ns ? x->time_ns < y->time_ns : x->is_backward_end < y->is_backward_end;
}

ROW_SORTER(by_id_and_time, arrow_end_before);

struct arrow_target {
    uint32_t node_plus_one; /* 0 unless this is a backward end, and both ends of its arrow have their ops. */
    uint32_t forward;
};

typedef struct {
    const links *links;
    const uint32_t *order;        /* Of the arrows' ends. */
    struct arrow_target *targets; /* For each of those. */
} arrow_follower;

/* A backward end goes with the last start before it, so a range does the ends of the starts that it has. */
static void follow_range_arrows(void *context, row_range range)
{
    const arrow_follower *follower = context;
    const links *linked = follower->links;
    const arrow_end *start = NULL;
    uint32_t forward_hint = 0, backward_hint = 0;
    for (size_t at = range.from; at < linked->trace->arrows.count; at++) {
        const arrow_end *end = &linked->trace->arrows.at[follower->order[at]];
        if (at >= range.to && (!start || !end->is_backward_end))
            break;
        if (!end->is_backward_end)
            start = end;
        if (!end->is_backward_end || !start || start->id != end->id)
            continue;
        uint32_t backward = op_at(linked, end, 0, &backward_hint);
        if (backward == NONE)
            continue;
        backward_node *node = node_of(linked, backward);
        uint32_t forward = op_at(linked, start, node->sequence, &forward_hint);
        if (forward != NONE)
            follower->targets[at] = (struct arrow_target){(uint32_t)(node - linked->nodes.at) + 1, forward};
    }
}

static void follow_arrows(const links *linked, arena *scratch)
{
    size_t count = linked->trace->arrows.count;
    uint32_t *order = NEW_ARRAY(scratch, uint32_t, count);
    for (uint32_t at = 0; at < count; at++)
        order[at] = at;
    sort_in_ranges(scratch, order, count, &by_id_and_time, linked->trace->arrows.at);
    arrow_follower follower = {linked, order, NEW_ARRAY(scratch, struct arrow_target, count)};
    run_ranges(count, follow_range_arrows, &follower);
    for (const struct arrow_target *each = follower.targets; each < follower.targets + count; each++) {
        if (each->node_plus_one) {
            linked->nodes.at[each->node_plus_one - 1].forward = each->forward;
            linked->nodes.at[each->node_plus_one - 1].evidence = EVIDENCE_ARROW;
        }
    }
}

/* Re-entrant checkpointing runs a forward pass and its backward pass inside one node, and the autograd thread numbers
 * those ops by itself. So a node inside another first looks among the ops that the outer one ran. */
static uint32_t find_recomputed_op(const links *linked, link_index *ops_in_nodes, const backward_node *node)
{
    const span *spans = linked->trace->spans.at;
    uint32_t parent = linked->parent[node->span];
    uint32_t outer = parent == NONE ? NONE : span_surroundings(linked, parent)->node;
    if (outer == NONE)
        return NONE;
    uint32_t op = link_index_find(ops_in_nodes, node->sequence, spans[node->span].start_ns - 1, false);
    return op != NONE && span_surroundings(linked, op)->node == outer ? op : NONE;
}

struct op_role {
    uint32_t node;            /* The node that the op is, or NONE. */
    link_id sequence_in_node; /* Its number if it is a node or lies in one; else 0. */
};

typedef struct {
    const links *links;
    link_index forward_ops, ops_in_nodes;
    u32_vec numbered;      /* The ops that have a sequence number, in order of nesting. */
    struct op_role *roles; /* For each of those. */
    atomic_llong missing;
} forward_finder;

static size_t pick_numbered_ops(void *context, row_range range, uint32_t *out)
{
    const span_order *sorted = context;
    size_t count = 0;
    for (size_t position = range.from; position < range.to; position++) {
        const span *each = &sorted->spans[out[count] = sorted->order[position]];
        count += (each->sequence != 0) & (each->kind == SPAN_OP);
    }
    return count;
}

static void find_roles(void *context, row_range range)
{
    forward_finder *finder = context;
    for (size_t i = range.from; i < range.to; i++) {
        uint32_t at = finder->numbered.at[i];
        uint32_t node = span_surroundings(finder->links, at)->node;
        finder->roles[i] = (struct op_role){node_of(finder->links, at) ? node : NONE,
                                            node == NONE ? 0 : finder->links->trace->spans.at[at].sequence};
    }
}

static void index_numbered_ops(forward_finder *finder, arena *scratch)
{
    const links *linked = finder->links;
    finder->numbered = pick_rows(scratch, linked->sorted.count, pick_numbered_ops, (void *)&linked->sorted);
    finder->roles = arena_resize(scratch, NULL, finder->numbered.count * sizeof *finder->roles);
    run_ranges(finder->numbered.count, find_roles, finder);
    /* The forward ops take the place of the list, of which they are most. */
    size_t forward_count = 0;
    for (size_t i = 0; i < finder->numbered.count; i++) {
        uint32_t at = finder->numbered.at[i];
        if (finder->roles[i].node != NONE)
            linked->nodes.at[finder->roles[i].node].sequence = finder->roles[i].sequence_in_node;
        else if (finder->roles[i].sequence_in_node)
            vec_push(scratch, &finder->ops_in_nodes.rows, at);
        else
            finder->numbered.at[forward_count++] = at;
    }
    finder->forward_ops.rows = finder->numbered;
    finder->forward_ops.rows.count = forward_count;
    arena_release(scratch, finder->roles);
    link_index_sort(scratch, &finder->forward_ops);
    link_index_sort(scratch, &finder->ops_in_nodes);
}

static void follow_sequences(void *context, row_range range)
{
    forward_finder *finder = context;
    const links *linked = finder->links;
    const span *spans = linked->trace->spans.at;
    link_index forward_ops = finder->forward_ops, ops_in_nodes = finder->ops_in_nodes; /* Each keeps its place. */
    int64_t missing = 0;
    for (backward_node *node = linked->nodes.at + range.from; node < linked->nodes.at + range.to; node++) {
        if (node->forward == NONE && node->sequence) {
            node->forward = find_recomputed_op(linked, &ops_in_nodes, node);
            if (node->forward == NONE)
                node->forward = link_index_find(&forward_ops, node->sequence, spans[node->span].start_ns - 1, false);
            node->evidence = node->forward == NONE ? EVIDENCE_NONE : EVIDENCE_SEQUENCE;
        }
        assert(node->forward == NONE || spans[node->forward].kind == SPAN_OP);
        missing += node->forward == NONE && node->sequence && !node->accumulates;
    }
    finder->missing += missing;
}

void find_forward_ops(linker *state)
{
    links *linked = state->links;
    if (!linked->nodes.count)
        return;
    arena *scratch = arena_child(state->scratch);
    forward_finder finder = {
        .links = linked, .forward_ops.spans = linked->trace->spans.at, .ops_in_nodes.spans = linked->trace->spans.at};
    index_numbered_ops(&finder, scratch);
    follow_arrows(linked, scratch);
    vec_free(linked->trace->arena, &linked->trace->arrows);
    run_ranges(linked->nodes.count, follow_sequences, &finder);
    arena_clear(scratch);
    trace_note_at(linked->trace, ANOMALY_FORWARD_NOT_RECORDED, 0, finder.missing, -1);
}
