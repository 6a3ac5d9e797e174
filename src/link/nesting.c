/* Spans are first dealt to their threads by counting, and then sorted within each. Files come nearly in order, so
 * that is close to linear. */
#include "link/nesting.h"

#include <assert.h>

#include "base/ranges.h"

static inline bool span_before(const void *context, uint32_t a, uint32_t b)
{
    const span *x = (const span *)context + a, *y = (const span *)context + b;
    if (x->thread != y->thread)
        return x->thread < y->thread;
    if (x->start_ns != y->start_ns)
        return x->start_ns < y->start_ns;
    return x->end_ns != y->end_ns ? x->end_ns > y->end_ns : x->kind < y->kind;
}

ROW_SORTER(by_thread_and_time, span_before);

typedef struct {
    span_order *sorted;
    uint32_t *fills; /* For each range and thread: how many spans it has, and then where the next one goes. */
    size_t stride;
} dealer;

static void count_spans(void *context, row_range range)
{
    const dealer *state = context;
    const span *spans = state->sorted->spans;
    uint32_t *counts = state->fills + range.index * state->stride;
    for (size_t at = range.from; at < range.to; at++)
        counts[spans[at].thread]++;
}

static void place_spans(void *context, row_range range)
{
    const dealer *state = context;
    const span *spans = state->sorted->spans;
    uint32_t *fill = state->fills + range.index * state->stride, *order = state->sorted->order;
    for (size_t at = range.from; at < range.to; at++)
        order[fill[spans[at].thread]++] = (uint32_t)at;
}

static void deal_to_threads(arena *owner, span_order *sorted)
{
    tally_ranges cut = cut_for_tallies(sorted->count, sorted->threads);
    size_t bytes = cut.count * cut.stride * sizeof(uint32_t);
    dealer state = {sorted, memset(arena_resize(owner, NULL, bytes), 0, bytes), cut.stride};
    run_tally_ranges(cut, count_spans, &state);
    uint32_t placed = 0;
    for (size_t thread = 0; thread < sorted->threads; thread++) {
        for (size_t range = 0; range < cut.count; range++) {
            uint32_t *fill = &state.fills[range * cut.stride + thread], count = *fill;
            *fill = placed;
            placed += count;
        }
        sorted->thread_start[thread + 1] = placed;
    }
    assert(placed == sorted->count);
    run_tally_ranges(cut, place_spans, &state);
    arena_release(owner, state.fills);
}

/* Does the blocks that begin in the range. */
static void find_block_ends(void *context, row_range range)
{
    const span_order *sorted = context;
    for (size_t block = (range.from + BLOCK_SPANS - 1) / BLOCK_SPANS; block * BLOCK_SPANS < range.to; block++) {
        int64_t end_ns = INT64_MIN;
        for (size_t at = block * BLOCK_SPANS; at < MIN((block + 1) * BLOCK_SPANS, sorted->count); at++)
            end_ns = MAX(end_ns, sorted->spans[sorted->order[at]].end_ns);
        sorted->block_ends_ns[block] = end_ns;
    }
}

span_order order_spans(arena *owner, const span *spans, size_t count, size_t threads)
{
    span_order sorted = {
        spans, count, threads, NEW_ARRAY(owner, uint32_t, count), NEW_ARRAY(owner, uint32_t, threads + 1), NULL};
    deal_to_threads(owner, &sorted);
    sort_in_ranges(owner, sorted.order, count, &by_thread_and_time, spans);
    if (range_count(count) > 1) {
        sorted.block_ends_ns = NEW_ARRAY(owner, int64_t, count / BLOCK_SPANS + 1);
        run_ranges(count, find_block_ends, &sorted);
    }
    return sorted;
}

uint32_t order_seek(const span_order *sorted, uint32_t thread, int64_t time_ns, uint32_t near)
{
    uint32_t from = sorted->thread_start[thread], to = sorted->thread_start[thread + 1];
    /* Ever longer strides, until one passes the answer and so leaves the range. */
    for (int64_t at = near, stride = 4; at >= from && at < to; stride *= 2) {
        if (sorted->spans[sorted->order[at]].start_ns < time_ns) {
            from = (uint32_t)at + 1;
            at += stride;
        } else {
            to = (uint32_t)at;
            at -= stride;
        }
    }
    while (from < to) {
        uint32_t middle = from + (to - from) / 2;
        if (sorted->spans[sorted->order[middle]].start_ns < time_ns)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

size_t order_thread_at(const span_order *sorted, size_t position)
{
    assert(position < sorted->count);
    size_t thread = 0;
    for (size_t to = sorted->threads; to - thread > 1;) {
        size_t middle = thread + (to - thread) / 2;
        *(sorted->thread_start[middle] <= position ? &thread : &to) = middle;
    }
    return thread;
}

size_t order_next_clearing(const span_order *sorted, size_t from, size_t to)
{
    if (from == to)
        return to;
    size_t thread = order_thread_at(sorted, from), at = sorted->thread_start[thread];
    int64_t open_until_ns = INT64_MIN;
    for (to = MIN(to, sorted->thread_start[thread + 1]); at < to; at++) {
        for (; sorted->block_ends_ns && at % BLOCK_SPANS == 0 && at + BLOCK_SPANS <= from; at += BLOCK_SPANS)
            open_until_ns = MAX(open_until_ns, sorted->block_ends_ns[at / BLOCK_SPANS]);
        const span *each = &sorted->spans[sorted->order[at]];
        if (at >= from && each->start_ns > open_until_ns)
            break;
        open_until_ns = MAX(open_until_ns, each->end_ns);
    }
    return at;
}

span_cursor span_cursor_new(arena *owner, const span_order *sorted)
{
    return (span_cursor){sorted, NEW_ARRAY(owner, thread_cursor, sorted->threads),
                         arena_alloc_sparse(owner, sorted->count * sizeof(uint32_t)), owner, NULL};
}

/* A thread is never inside an asynchronous span, so one counts as ended at every time. */
static int64_t end_at(const span_order *sorted, uint32_t position)
{
    const span *one = &sorted->spans[sorted->order[position]];
    return one->origin == SPAN_IS_ASYNCHRONOUS ? INT64_MIN : one->end_ns;
}

/* From the position outwards, the first whose span ends after the time; or NONE. */
static uint32_t first_outlasting(const span_cursor *cursor, uint32_t position, int64_t time_ns)
{
    while (position != NONE && end_at(cursor->sorted, position) <= time_ns)
        position = cursor->outlasting[position];
    return position;
}

static void find_outlasting(span_cursor *cursor)
{
    const span_order *sorted = cursor->sorted;
    cursor->outlasting = NEW_ARRAY(cursor->arena, uint32_t, sorted->count);
    for (size_t thread = 0; thread < sorted->threads; thread++)
        for (uint32_t first = sorted->thread_start[thread], at = first; at < sorted->thread_start[thread + 1]; at++)
            cursor->outlasting[at] = first_outlasting(cursor, at > first ? at - 1 : NONE, end_at(sorted, at));
}

thread_cursor span_cursor_start(const span_cursor *cursor, uint32_t thread, int64_t time_ns)
{
    const span_order *sorted = cursor->sorted;
    uint32_t first = sorted->thread_start[thread], at = first, depth = 0;
    for (uint32_t next = order_seek(sorted, thread, time_ns, first); at < next;) {
        const span *each = &sorted->spans[sorted->order[at]];
        if (sorted->block_ends_ns && sorted->block_ends_ns[at / BLOCK_SPANS] <= time_ns) {
            at = MIN((at / BLOCK_SPANS + 1) * BLOCK_SPANS, next);
            continue;
        }
        if (each->end_ns > time_ns && each->origin != SPAN_IS_ASYNCHRONOUS)
            cursor->stacks[first + depth++] = sorted->order[at];
        at++;
    }
    return (thread_cursor){at - first, depth, time_ns};
}

thread_cursor span_cursor_seek(span_cursor *cursor, uint32_t thread, int64_t time_ns)
{
    const span_order *sorted = cursor->sorted;
    uint32_t first = sorted->thread_start[thread];
    uint32_t next = order_seek(sorted, thread, time_ns, first + cursor->threads[thread].next);
    if (next - first < NEARBY_SPANS)
        return (thread_cursor){0};
    if (!cursor->outlasting)
        find_outlasting(cursor);
    uint32_t innermost = first_outlasting(cursor, next - 1, time_ns), depth = 0;
    for (uint32_t at = innermost; at != NONE; at = cursor->outlasting[at])
        depth++;
    for (uint32_t at = innermost, level = depth; at != NONE; at = cursor->outlasting[at])
        cursor->stacks[first + --level] = sorted->order[at];
    return (thread_cursor){next - first, depth, time_ns};
}
