#include "export/lanes.h"

#include <assert.h>

#include "link/nesting.h"

/* After this many passes each span that is left gets a lane to itself, so that the cost is never quadratic. */
enum { MOST_SHARED_LANES = 64 };

typedef struct {
    const span *spans;
    uint32_t *lanes;
    uint32_t *open; /* the spans around the one in hand, outermost first */
} lane_filler;

/* Moves on to the next lane each of the spans that does not nest in this one. */
static void fill_lane(const lane_filler *filler, const uint32_t *order, size_t count)
{
    const span *spans = filler->spans;
    uint32_t *open = filler->open;
    size_t depth = 0;
    for (size_t position = 0; position < count; position++) {
        const span *next = &spans[order[position]];
        assert(!position || spans[order[position - 1]].start_ns <= next->start_ns);
        while (depth && spans[open[depth - 1]].end_ns <= next->start_ns)
            depth--;
        while (depth && spans[open[depth - 1]].end_ns < next->end_ns && spans[open[depth - 1]].kind == SPAN_FRAME &&
               next->kind != SPAN_FRAME)
            filler->lanes[open[--depth]]++;
        if (depth && spans[open[depth - 1]].end_ns < next->end_ns)
            filler->lanes[order[position]]++;
        else
            open[depth++] = order[position];
    }
}

static void fill_thread(const lane_filler *filler, uint32_t *order, size_t count)
{
    for (uint32_t lane = 0; count && lane < MOST_SHARED_LANES; lane++) {
        fill_lane(filler, order, count);
        size_t left = 0;
        for (size_t position = 0; position < count; position++)
            if (filler->lanes[order[position]] > lane)
                order[left++] = order[position];
        count = left;
    }
    for (uint32_t position = 0; position < count; position++)
        filler->lanes[order[position]] += position;
}

uint32_t *assign_lanes(arena *owner, const span *spans, size_t count, size_t threads)
{
    arena *scratch = arena_child(owner);
    lane_filler filler = {spans, NEW_ARRAY(owner, uint32_t, count), NEW_ARRAY(scratch, uint32_t, count)};
    span_order sorted = order_spans(scratch, spans, count, threads);
    for (size_t thread = 0; thread < threads; thread++)
        fill_thread(&filler, sorted.order + sorted.thread_start[thread],
                    sorted.thread_start[thread + 1] - sorted.thread_start[thread]);
    arena_clear(scratch);
    return filler.lanes;
}
