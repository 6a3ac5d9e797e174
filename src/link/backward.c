/* The forward op of each backward node. An arrow from the file decides. Without one it is the last op with the
 * node's sequence number to start before it, because the number moves on only once a node has been made.
 *
 * The cost is one sort of the numbered ops and one of the arrows, and a short search for each node. */
#include <assert.h>

#include "base/sort.h"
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

static int compare_arrow_ends(const void *a, const void *b, const void *context)
{
    (void)context;
    const arrow_end *x = a, *y = b;
    if (x->id != y->id)
        return COMPARE(x->id, y->id);
    return x->time_ns != y->time_ns ? COMPARE(x->time_ns, y->time_ns) : COMPARE(x->is_backward_end, y->is_backward_end);
}

static void follow_arrows(linker *state)
{
    const links *linked = state->links;
    vec_sort(state->scratch, &linked->trace->arrows, compare_arrow_ends, NULL);
    const arrow_end *start = NULL;
    uint32_t forward_hint = 0, backward_hint = 0;
    EACH(end, &linked->trace->arrows) {
        if (!end->is_backward_end)
            start = end;
        if (!end->is_backward_end || !start || start->id != end->id)
            continue;
        uint32_t backward = op_at(linked, end, 0, &backward_hint);
        if (backward == NONE)
            continue;
        backward_node *node = node_of(linked, backward);
        uint32_t forward = op_at(linked, start, node->sequence, &forward_hint);
        if (forward != NONE) {
            node->forward = forward;
            node->evidence = EVIDENCE_ARROW;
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

void find_forward_ops(linker *state)
{
    links *linked = state->links;
    if (!linked->nodes.count)
        return;
    const span *spans = linked->trace->spans.at;
    link_index forward_ops = {.spans = spans}, ops_in_nodes = {.spans = spans};
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        if (!spans[at].sequence || spans[at].kind != SPAN_OP)
            continue;
        backward_node *node = node_of(linked, at);
        u32_vec *rows = span_surroundings(linked, at)->node == NONE ? &forward_ops.rows : &ops_in_nodes.rows;
        if (node)
            node->sequence = spans[at].sequence;
        else
            vec_push(state->scratch, rows, at);
    }
    link_index_sort(state->scratch, &forward_ops);
    link_index_sort(state->scratch, &ops_in_nodes);
    follow_arrows(state);

    int64_t missing = 0;
    EACH(node, &linked->nodes) {
        if (node->forward == NONE && node->sequence) {
            node->forward = find_recomputed_op(linked, &ops_in_nodes, node);
            if (node->forward == NONE)
                node->forward = link_index_find(&forward_ops, node->sequence, spans[node->span].start_ns - 1, false);
            node->evidence = node->forward == NONE ? EVIDENCE_NONE : EVIDENCE_SEQUENCE;
        }
        assert(node->forward == NONE || spans[node->forward].kind == SPAN_OP);
        missing += node->forward == NONE && node->sequence && !node->accumulates;
    }
    trace_note_at(linked->trace, ANOMALY_FORWARD_NOT_RECORDED, 0, missing, -1);
}
