/* Ranges that a loop pushes and never pops. Each stays open until the capture or its thread ends, so it lies inside all
 * the earlier ones: paths grow with every iteration, and what lists them grows with the square of that.
 *
 * Such a range is ended where the next of its name begins, as if the pop were at the end of the loop. Numbers in names
 * are ignored, so "batch 2" ends "batch 1". A trace without such ranges costs one pass over the spans. */
#include <assert.h>

#include "base/ranges.h"
#include "link/passes.h"

enum {
    /* Recursion can leave a name open a few times when the capture stops. A loop leaves it open more often. */
    FEWEST_REPEATS = 8,
    /* Where every name is new, only the depth shows the fault. No program nests its ranges this deep on purpose. */
    DEEPEST_UNCLOSED = 256,
};

typedef struct {
    name_id stem;
    uint32_t thread;
} stem_key;

typedef struct {
    stem_key key;
    uint32_t repeats;
    uint32_t depth; /* How many ranges were open once its latest had begun; 0 if that one is closed. */
} stem_tally;

typedef struct {
    uint32_t span, tally;
} unclosed_range;

/* Python frames that are open at the end are a call stack, in which names do repeat. */
static inline bool is_pushed(const span *one)
{
    return one->kind != SPAN_CALL && one->kind != SPAN_FRAME &&
           !(one->kind == SPAN_MODULE && one->origin == MODULE_FROM_FRAME) && one->origin != RANGE_MAY_OVERLAP;
}

static bool pushed_before(const void *context, uint32_t a, uint32_t b)
{
    const span *x = (const span *)context + a, *y = (const span *)context + b;
    return x->thread != y->thread ? x->thread < y->thread : x->start_ns < y->start_ns;
}

typedef struct {
    int64_t last_ns;
    uint32_t ranges; /* How many end then. */
} thread_end;

typedef struct {
    const trace *trace;
    size_t stride;
    thread_end *ends; /* For each range of spans, and each thread. */
} end_finder;

static inline void add_end(thread_end *end, thread_end more)
{
    if (!end->ranges || more.last_ns > end->last_ns)
        *end = more;
    else if (more.last_ns == end->last_ns)
        end->ranges += more.ranges;
}

static void find_ends(void *context, row_range range)
{
    const end_finder *finder = context;
    thread_end *ends = finder->ends + range.index * finder->stride;
    for (size_t at = range.from; at < range.to; at++) {
        const span *each = &finder->trace->spans.at[at];
        if (is_pushed(each) && each->start_ns != each->end_ns)
            add_end(&ends[each->thread], (thread_end){each->end_ns, 1});
    }
}

/* The ranges that end together at the very end of their thread, by thread and start; none unless there are enough. */
static u32_vec find_unclosed(const trace *whole, arena *scratch)
{
    size_t threads = whole->threads.count;
    tally_ranges cut = cut_for_tallies(whole->spans.count, threads);
    end_finder finder = {whole, cut.stride, NEW_ARRAY(scratch, thread_end, cut.count * cut.stride)};
    run_tally_ranges(cut, find_ends, &finder);
    thread_end *ends = finder.ends;
    bool has_enough = false;
    for (size_t thread = 0; thread < threads; thread++) {
        for (size_t range = 1; range < cut.count; range++)
            if (ends[range * cut.stride + thread].ranges)
                add_end(&ends[thread], ends[range * cut.stride + thread]);
        has_enough |= ends[thread].ranges >= FEWEST_REPEATS;
    }
    u32_vec unclosed = {0};
    for (uint32_t at = 0; has_enough && at < whole->spans.count; at++)
        if (is_pushed(&whole->spans.at[at]) && whole->spans.at[at].end_ns == ends[whole->spans.at[at].thread].last_ns)
            vec_push(scratch, &unclosed, at);
    sort_rows(unclosed.at, unclosed.count, NEW_ARRAY(scratch, uint32_t, unclosed.count), pushed_before,
              whole->spans.at);
    return unclosed;
}

static name_id stem_of(names *stems, slice name, text *scratch)
{
    scratch->count = 0;
    for (size_t i = 0; i < name.length; i++)
        if (!is_digit(name.at[i]))
            text_add_char(scratch, name.at[i]);
    return names_add(stems, text_slice(scratch));
}

void mend_missing_pops(linker *state)
{
    trace *whole = state->links->trace;
    span *spans = whole->spans.at;
    u32_vec unclosed = find_unclosed(whole, state->scratch);
    if (!unclosed.count)
        return;
    names *stems = names_new(state->scratch);
    MAP(stem_tally) tallies = {0};
    uint32_t *tally_of = NEW_ARRAY(state->scratch, uint32_t, unclosed.count);
    for (size_t i = 0; i < unclosed.count; i++) {
        const span *range = &spans[unclosed.at[i]];
        stem_key key = {stem_of(stems, name_slice(whole->names, range->name), &whole->scratch), range->thread};
        tally_of[i] = map_intern(state->scratch, &tallies, &key);
        tallies.at[tally_of[i]].repeats++;
    }

    unclosed_range open[DEEPEST_UNCLOSED];
    uint32_t depth = 0;
    int64_t mended = 0;
    name_id first_name = 0;
    for (size_t i = 0; i < unclosed.count; i++) {
        const span *range = &spans[unclosed.at[i]];
        stem_tally *tally = &tallies.at[tally_of[i]];
        depth = depth && spans[open[0].span].thread == range->thread ? depth : 0;
        uint32_t stay_open =
            tally->repeats >= FEWEST_REPEATS && tally->depth ? tally->depth - 1 : MIN(depth, DEEPEST_UNCLOSED - 1);
        assert(stay_open <= depth);
        if (stay_open < depth && !mended)
            first_name = spans[open[stay_open].span].name;
        for (; depth > stay_open; mended++) {
            unclosed_range last = open[--depth];
            spans[last.span].end_ns = range->start_ns;
            tallies.at[last.tally].depth = 0;
        }
        open[depth++] = (unclosed_range){unclosed.at[i], tally_of[i]};
        tally->depth = depth;
    }
    trace_note_at(whole, ANOMALY_MISSING_POP, first_name, mended, -1);
}
