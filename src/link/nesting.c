#include "link/nesting.h"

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
                         arena_alloc_sparse(owner, sorted->count * sizeof(uint32_t))};
}
