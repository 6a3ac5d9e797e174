/* Spans are first dealt to their threads by counting, and then sorted within each. Files come nearly in order, so
 * that is close to linear. */
#include "link/nesting.h"

#include <assert.h>

#include "base/sort.h"

static inline bool span_before(const void *context, uint32_t a, uint32_t b)
{
    const span *x = (const span *)context + a, *y = (const span *)context + b;
    if (x->start_ns != y->start_ns)
        return x->start_ns < y->start_ns;
    return x->end_ns != y->end_ns ? x->end_ns > y->end_ns : x->kind < y->kind;
}

span_order order_spans(arena *owner, const span *spans, size_t count, size_t threads)
{
    span_order sorted = {spans, count, threads, NEW_ARRAY(owner, uint32_t, count),
                         NEW_ARRAY(owner, uint32_t, threads + 2)};
    uint32_t *fill = sorted.thread_start + 1, longest = 0;
    for (size_t i = 0; i < count; i++)
        fill[spans[i].thread + 1]++;
    for (size_t thread = 0; thread < threads; thread++) {
        longest = MAX(longest, fill[thread + 1]);
        fill[thread + 1] += fill[thread];
    }
    for (uint32_t i = 0; i < count; i++)
        sorted.order[fill[spans[i].thread]++] = i;

    assert(sorted.thread_start[threads] == count);

    uint32_t *spare = arena_alloc_sparse(owner, longest * sizeof *spare);
    for (size_t thread = 0; thread < threads; thread++) {
        uint32_t first = sorted.thread_start[thread];
        sort_rows(sorted.order + first, sorted.thread_start[thread + 1] - first, spare, span_before, spans);
    }
    arena_release(owner, spare);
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

span_cursor span_cursor_new(arena *owner, const span_order *sorted)
{
    return (span_cursor){sorted, NEW_ARRAY(owner, thread_cursor, sorted->threads),
                         arena_alloc_sparse(owner, sorted->count * sizeof(uint32_t)), owner, NULL};
}

static int64_t end_at(const span_order *sorted, uint32_t position)
{
    return sorted->spans[sorted->order[position]].end_ns;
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
