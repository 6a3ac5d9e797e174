/* A call usually lies inside the op that made it. But CUPTI times the call and PyTorch times the op, so a small skew
 * can push the call out. Its "External id" still names the op.
 *
 * That id cannot always be believed: many versions of Kineto fill it with a copy of the correlation id, which matches
 * some unrelated op. An id that equals the correlation therefore counts only if the two spans overlap on one thread.
 * The cost is one sort of the ops, which come nearly in order, and one short search for each call. */
#include "base/ranges.h"
#include "read/kineto/kineto.h"

static bool id_before(const void *context, uint32_t a, uint32_t b)
{
    const uint32_t *ids = context;
    return ids[a] < ids[b];
}

ROW_SORTER(by_id, id_before);

/* Calls come nearly in the order of their ops, so the search strides away from the last answer until it has passed
 * this one. It returns the first position whose op does not have a smaller id than the call. */
static size_t seek_id(const u32_vec *ops, const uint32_t *ids, uint32_t call, size_t near)
{
    size_t from = 0, to = ops->count;
    for (size_t at = near, stride = 1; at >= from && at < to; stride *= 2) {
        bool is_smaller = ids[ops->at[at]] < ids[call];
        from = is_smaller ? at + 1 : from;
        to = is_smaller ? to : at;
        at = is_smaller ? at + stride : at - MIN(stride, at);
    }
    return sort_bound(ops->at, from, to, call, true, id_before, ids);
}

/* NONE unless exactly one op has the call's id. */
static uint32_t op_named_by(const u32_vec *ops, const uint32_t *ids, uint32_t call, size_t *near)
{
    size_t first = *near = seek_id(ops, ids, call, *near);
    bool is_unique = first < ops->count && ids[ops->at[first]] == ids[call] &&
                     (first + 1 == ops->count || ids[ops->at[first + 1]] != ids[call]);
    return is_unique ? ops->at[first] : NONE;
}

static bool needs_tie(const trace *whole, const span *call, uint32_t id, const span *op)
{
    bool overlaps = call->thread == op->thread && call->start_ns <= op->end_ns && call->end_ns >= op->start_ns;
    if (overlaps)
        return call->start_ns < op->start_ns;
    int64_t correlation = trace_link_number(whole, call->correlation);
    return correlation > 0 && (uint32_t)correlation != id;
}

typedef struct {
    const trace *trace;
    const uint32_t *ids;
    u32_vec ops; /* Those that have an id, by id. */
} tie_finder;

static size_t pick_ops(void *context, row_range range, uint32_t *out)
{
    const tie_finder *finder = context;
    const span *spans = finder->trace->spans.at;
    size_t count = 0;
    for (size_t at = range.from; at < range.to; at++) {
        out[count] = (uint32_t)at;
        count += (finder->ids[at] != 0) & (spans[at].kind == SPAN_OP);
    }
    return count;
}

static size_t pick_calls_to_tie(void *context, row_range range, uint32_t *out)
{
    const tie_finder *finder = context;
    const uint32_t *ids = finder->ids;
    size_t count = 0, near = 0;
    for (uint32_t at = (uint32_t)range.from; at < range.to; at++) {
        const span *call = &finder->trace->spans.at[at];
        uint32_t op = ids[at] && call->kind == SPAN_CALL ? op_named_by(&finder->ops, ids, at, &near) : NONE;
        if (op != NONE && needs_tie(finder->trace, call, ids[at], &finder->trace->spans.at[op]))
            out[count++] = at;
    }
    return count;
}

void kineto_tie_calls_to_ops(const event_set *rank)
{
    trace *whole = rank->trace;
    arena *scratch = arena_child(whole->arena);
    tie_finder finder = {.trace = whole, .ids = rank->external_ids.at};
    finder.ops = pick_many_rows(scratch, rank->external_ids.count, pick_ops, &finder);
    sort_in_ranges(scratch, finder.ops.at, finder.ops.count, &by_id, finder.ids);
    u32_vec calls = pick_rows(scratch, rank->external_ids.count, pick_calls_to_tie, &finder);
    size_t near = 0;
    EACH(call, &calls)
        vec_push(whole->arena, &whole->stated_ops,
                 (stated_op){*call, op_named_by(&finder.ops, finder.ids, *call, &near)});
    arena_clear(scratch);
}
