/* The parent of each span, and the op around it: one pass over each thread's spans in order, with a stack.
 *
 * A span's parent is the latest-started span that is open at its start, even if the span outlasts it, since two clocks
 * or a rounding can make it seem to. There are two exceptions:
 * - Some ranges need not nest: those that were started and ended by an id, and the profiler's steps, which turn over
 *   wherever the program calls step(). Where one of these overlaps another span only in part, neither holds the other.
 * - An asynchronous span, such as gloo:send, times work that goes on after its call has returned. It holds nothing. */
#include <assert.h>

#include "base/memory_limit.h"
#include "base/ranges.h"
#include "link/passes.h"
#include "semantics/torch.h"

/* An op is a function call, so only an error of the clocks lets it outlast its caller, and never by this much. */
enum { LONGEST_OVERHANG_NS = 100000 };

typedef struct {
    links *links;
    uint32_t *stacks; /* Each piece of the pass uses the part that its spans have in `order`. */
} parent_finder;

static inline bool need_not_nest(const links *linked, const span *one)
{
    return one->kind == SPAN_RANGE &&
           (one->origin == RANGE_MAY_OVERLAP || linked->traits[one->name] & TRAIT_PROFILER_STEP);
}

/* `outer` is the span that it starts in and outlasts. */
static bool is_asynchronous(const links *linked, const span *one, const span *outer)
{
    if (one->kind == SPAN_CALL || need_not_nest(linked, outer))
        return false;
    return linked->traits[one->name] & TRAIT_BACKEND_RANGE ||
           (one->kind == SPAN_OP && one->end_ns - outer->end_ns >= LONGEST_OVERHANG_NS);
}

/* A call holds nothing, so what starts in one belongs to the call's own parent. */
static inline uint32_t parent_on_top(const links *linked, const uint32_t *open, uint32_t depth)
{
    uint32_t top = depth ? open[depth - 1] : NONE;
    return top != NONE && linked->trace->spans.at[top].kind == SPAN_CALL ? linked->parent[top] : top;
}

/* For a span that outlasts the innermost open one. Returns its parent. A range that need not nest goes below the spans
 * that it outlasts, which so keep what they hold until they end; *slot is its place on the stack. */
static uint32_t place_overhang(const links *linked, const span *one, const uint32_t *open, uint32_t *slot)
{
    const span *spans = linked->trace->spans.at;
    bool is_loose = need_not_nest(linked, one);
    while (is_loose && *slot && spans[open[*slot - 1]].end_ns < one->end_ns &&
           !need_not_nest(linked, &spans[open[*slot - 1]]))
        --*slot;
    uint32_t parent = parent_on_top(linked, open, *slot);
    while (parent != NONE && spans[parent].end_ns < one->end_ns && (is_loose || need_not_nest(linked, &spans[parent])))
        parent = linked->parent[parent];
    return parent;
}

/* For positions of one thread, at the first of which no span is open. */
static void nest_spans(const parent_finder *finder, size_t first, size_t end)
{
    links *linked = finder->links;
    span *spans = linked->trace->spans.at;
    uint32_t *open = finder->stacks + first, depth = 0;
    for (size_t position = first; position < end; position++) {
        uint32_t at = linked->sorted.order[position];
        span *each = &spans[at];
        memory_limit_enforce_at(position);
        while (depth && !span_is_inside(each, &spans[open[depth - 1]]))
            depth--;
        uint32_t parent = parent_on_top(linked, open, depth), slot = depth;
        if (parent != NONE && each->end_ns > spans[parent].end_ns && each->kind != SPAN_CALL) {
            if (is_asynchronous(linked, each, &spans[parent]))
                each->origin = SPAN_IS_ASYNCHRONOUS;
            else
                parent = place_overhang(linked, each, open, &slot);
        }
        assert(parent == NONE || (spans[parent].kind != SPAN_CALL && spans[parent].start_ns <= each->start_ns));
        linked->parent[at] = parent;
        linked->op[at] = parent == NONE ? NONE : span_op(linked, parent);
        each->directly_in_op = parent != NONE && (spans[parent].kind == SPAN_OP ||
                                                  (spans[parent].kind == SPAN_FRAME && spans[parent].directly_in_op));
        if (each->origin == SPAN_IS_ASYNCHRONOUS)
            continue;
        if (slot < depth)
            memmove(open + slot + 1, open + slot, (depth - slot) * sizeof *open);
        open[slot] = at;
        depth++;
    }
}

/* A range begins and ends where nothing is open, as between two steps. It is empty if it holds no such place. */
static void find_range_parents(void *context, row_range range)
{
    const parent_finder *finder = context;
    const span_order *sorted = &finder->links->sorted;
    size_t from = order_next_clearing(sorted, range.from, range.to);
    size_t to = from < range.to ? order_next_clearing(sorted, range.to, sorted->count) : from;
    for (size_t end; from < to; from = end) {
        end = MIN(sorted->thread_start[order_thread_at(sorted, from) + 1], to);
        nest_spans(finder, from, end);
    }
}

void find_parents(linker *state)
{
    const span_order *sorted = &state->links->sorted;
    parent_finder finder = {state->links, arena_alloc_sparse(state->scratch, sorted->count * sizeof(uint32_t))};
    run_ranges(sorted->count, find_range_parents, &finder);
    arena_release(state->scratch, finder.stacks);
}

/* A call that lies in some op of its own thread is not given to another thread's: the id may be a stale one. */
void follow_stated_ops(linker *state)
{
    links *linked = state->links;
    const span *spans = linked->trace->spans.at;
    EACH(tie, &linked->trace->stated_ops) {
        assert(spans[tie->call].kind == SPAN_CALL && spans[tie->op].kind == SPAN_OP);
        if (linked->op[tie->call] != NONE && spans[tie->call].thread != spans[tie->op].thread)
            continue;
        linked->parent[tie->call] = linked->op[tie->call] = tie->op;
        linked->around[tie->call] = linked->around[tie->op];
    }
}
