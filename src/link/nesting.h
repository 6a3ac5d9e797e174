/* Spans in order on each thread, and a cursor that tells which is open as time advances. */
#ifndef OPL_LINK_NESTING_H
#define OPL_LINK_NESTING_H

#include "trace/trace.h"

typedef VEC(span) span_vec;

typedef struct {
    const span *spans;
    size_t count, threads;
    uint32_t *order;        /* by thread, start, longer first, kind, then file order */
    uint32_t *thread_start; /* thread t has order[thread_start[t]] up to order[thread_start[t + 1]] */
    /* The latest end among each BLOCK_SPANS positions, so that a cursor for a range can start in the middle. NULL where
     * passes are not cut into ranges. */
    int64_t *block_ends_ns;
} span_order;

enum { BLOCK_SPANS = 64 };

span_order order_spans(arena *owner, const span *spans, size_t count, size_t threads);

/* The first position on the thread whose span starts at or after the time. `near` is any position, and the
 * search is short if it is close. */
uint32_t order_seek(const span_order *sorted, uint32_t thread, int64_t time_ns, uint32_t near);

/* The thread of the span at a position. */
size_t order_thread_at(const span_order *sorted, size_t position);

/* The first position from `from` on whose span starts after all earlier ones of its thread have ended, or else `to`. */
size_t order_next_clearing(const span_order *sorted, size_t from, size_t to);

/* For a span that sorts after `outer` on its thread. */
static inline bool span_is_inside(const span *inner, const span *outer)
{
    return inner->start_ns < outer->end_ns || (inner->start_ns == outer->end_ns && inner->end_ns == outer->end_ns);
}

typedef struct {
    uint32_t next, depth;
    int64_t time_ns;
} thread_cursor;

typedef struct {
    const span_order *sorted;
    thread_cursor *threads;
    uint32_t *stacks; /* each thread uses the part that its spans have in `order` */
    arena *arena;
    /* For each position, the nearest before it whose span ends later, or NONE. NULL until the cursor has gone back. */
    uint32_t *outlasting;
} span_cursor;

span_cursor span_cursor_new(arena *owner, const span_order *sorted);

/* Passing this many spans one by one costs about as much as a search. */
enum { NEARBY_SPANS = 64 };

/* For span_open_at(): the thread's state at any time, found by a search. The first is for a thread not yet met. */
thread_cursor span_cursor_start(const span_cursor *cursor, uint32_t thread, int64_t time_ns);
thread_cursor span_cursor_seek(span_cursor *cursor, uint32_t thread, int64_t time_ns);

/* The latest-started span that is open at the time (start included, end excluded), or NONE. *until_ns is when that
 * next changes. Cheap while a thread's times rise; going back costs a search. */
ALWAYS_INLINE uint32_t span_open_at(span_cursor *cursor, uint32_t thread, int64_t time_ns, int64_t *until_ns)
{
    const span *spans = cursor->sorted->spans;
    uint32_t first = cursor->sorted->thread_start[thread], count = cursor->sorted->thread_start[thread + 1] - first;
    const uint32_t *order = cursor->sorted->order + first;
    uint32_t *stack = cursor->stacks + first;
    thread_cursor at = cursor->threads[thread];
    if (!at.next && !cursor->outlasting)
        at = span_cursor_start(cursor, thread, time_ns);
    else if (time_ns < at.time_ns || (cursor->outlasting && at.next + NEARBY_SPANS < count &&
                                      spans[order[at.next + NEARBY_SPANS]].start_ns <= time_ns))
        at = span_cursor_seek(cursor, thread, time_ns);

    while (at.depth && spans[stack[at.depth - 1]].end_ns <= time_ns)
        at.depth--;
    for (; at.next < count && spans[order[at.next]].start_ns <= time_ns; at.next++)
        if (spans[order[at.next]].end_ns > time_ns && spans[order[at.next]].origin != SPAN_IS_ASYNCHRONOUS)
            stack[at.depth++] = order[at.next];
    at.time_ns = time_ns;
    cursor->threads[thread] = at;

    *until_ns = at.next < count ? spans[order[at.next]].start_ns : INT64_MAX;
    if (!at.depth)
        return NONE;
    *until_ns = MIN(*until_ns, spans[stack[at.depth - 1]].end_ns);
    return stack[at.depth - 1];
}

#endif
