/* The sort first sorts each range. If that is not enough, a sample of the rows tells where to cut them by value into
 * buckets. Each bucket then gathers its rows from all ranges and merges them, so no thread ever passes over all rows.
 */
#include "base/ranges.h"

#include <stdlib.h>

#include "base/huge_pages.h"
#include "base/memory_limit.h"
#include "base/number.h"
#include "base/workers.h"

enum {
    /* A shorter pass takes about as long as waking the threads would. */
    FEWEST_ROWS_TO_CUT = 16384,
    SHORTEST_RANGE = 512,
    /* Ranges differ in cost, and with several each the threads still end together. */
    RANGES_PER_THREAD = 4,
    SAMPLES_PER_RANGE = 8,
    TALLIES_PER_LINE = 16,
};

size_t range_count(size_t rows)
{
    /* A limit of memory is enforced between ranges, so it is best served by many. */
    bool is_limited = memory_limit_in_force();
    if (allowed_threads() < 2 && !is_limited)
        return 1;
    const char *wanted = getenv("OPLEDGER_RANGE_ROWS");
    int64_t length;
    if (wanted && parse_integer(slice_of(wanted), &length) && length > 0)
        return MIN(MAX(rows / (size_t)length, 1), MOST_RANGES);
    size_t useful = is_limited ? MOST_RANGES : MIN(allowed_threads() * RANGES_PER_THREAD, MOST_RANGES);
    return rows < FEWEST_ROWS_TO_CUT ? 1 : MIN(rows / SHORTEST_RANGE, useful);
}

static row_range range_at(size_t rows, size_t ranges, size_t index)
{
    return (row_range){rows * index / ranges, rows * (index + 1) / ranges, index};
}

typedef struct {
    size_t rows, ranges;
    void (*job)(void *, row_range);
    void *context;
} ranged_pass;

static void run_range(void *context, size_t index)
{
    const ranged_pass *pass = context;
    pass->job(pass->context, range_at(pass->rows, pass->ranges, index));
}

tally_ranges cut_for_tallies(size_t rows, size_t tallies)
{
    size_t ranges = range_count(rows);
    return ranges > 1 && ranges * tallies <= rows ? (tally_ranges){rows, ranges, tallies + TALLIES_PER_LINE}
                                                  : (tally_ranges){rows, 1, tallies};
}

void run_tally_ranges(tally_ranges cut, void (*job)(void *, row_range), void *context)
{
    ranged_pass pass = {cut.rows, cut.count, job, context};
    if (pass.ranges == 1)
        run_range(&pass, 0);
    else
        run_jobs(allowed_threads(), pass.ranges, run_range, &pass);
}

void run_ranges(size_t rows, void (*job)(void *, row_range), void *context)
{
    run_tally_ranges(cut_for_tallies(rows, 0), job, context);
}

typedef struct {
    row_picker pick;
    void *context;
    uint32_t *scattered; /* What each range picked, from the place of its first row on. */
    size_t ranges, counts[MOST_RANGES];
} picking;

static void pick_range(void *context, row_range range)
{
    picking *state = context;
    state->counts[range.index] = state->pick(state->context, range, state->scattered + range.from);
    assert(state->counts[range.index] <= range.to - range.from);
}

/* `joined` may be `scattered` itself, since rows only move towards the front. */
static size_t join_picked(const picking *state, size_t rows, uint32_t *joined)
{
    size_t count = 0;
    for (size_t index = 0; index < state->ranges; count += state->counts[index++])
        memmove(joined + count, state->scattered + range_at(rows, state->ranges, index).from,
                state->counts[index] * sizeof *joined);
    return count;
}

u32_vec pick_rows(arena *owner, size_t rows, row_picker pick, void *context)
{
    picking state = {pick, context, .scattered = arena_alloc_sparse(owner, rows * sizeof(uint32_t)),
                     .ranges = range_count(rows)};
    run_ranges(rows, pick_range, &state);
    size_t count = 0;
    for (size_t index = 0; index < state.ranges; index++)
        count += state.counts[index];
    uint32_t *joined = arena_resize(owner, NULL, count * sizeof *joined);
    join_picked(&state, rows, joined);
    arena_release(owner, state.scattered);
    return (u32_vec){joined, count, count};
}

u32_vec pick_many_rows(arena *owner, size_t rows, row_picker pick, void *context)
{
    picking state = {pick, context, .scattered = arena_resize(owner, NULL, in_huge_pages(rows * sizeof(uint32_t))),
                     .ranges = range_count(rows)};
    run_ranges(rows, pick_range, &state);
    return (u32_vec){state.scattered, join_picked(&state, rows, state.scattered), rows};
}

typedef struct {
    uint32_t *rows, *spare;
    size_t count, ranges;
    const row_sorter *order;
    const void *context;
    uint32_t samples[MOST_RANGES * SAMPLES_PER_RANGE];
    struct bucket {
        size_t start, count;
        bool needs_merging;
    } buckets[MOST_RANGES];
} sorting;

static void sort_range(void *context, row_range range)
{
    const sorting *state = context;
    state->order->sort(state->rows + range.from, range.to - range.from, state->spare + range.from, state->context);
}

/* Where a bucket's rows begin in a sorted range. Rows that are equal share a bucket, which keeps the sort stable. */
static size_t bucket_start(const sorting *state, row_range range, size_t bucket)
{
    if (!bucket || bucket == state->ranges)
        return bucket ? range.to : range.from;
    uint32_t first = state->samples[bucket * SAMPLES_PER_RANGE];
    /* Most ranges of a nearly sorted list lie wholly on one side. */
    if (state->order->before(state->context, state->rows[range.to - 1], first))
        return range.to;
    if (!state->order->before(state->context, state->rows[range.from], first))
        return range.from;
    return sort_bound(state->rows, range.from, range.to, first, true, state->order->before, state->context);
}

static void gather_bucket(void *context, size_t index)
{
    sorting *state = context;
    struct bucket filled = {0};
    size_t starts[MOST_RANGES];
    for (size_t at = 0; at < state->ranges; at++) {
        row_range range = range_at(state->count, state->ranges, at);
        starts[at] = bucket_start(state, range, index);
        filled.start += starts[at] - range.from;
    }
    uint32_t *out = state->spare + filled.start;
    for (size_t at = 0; at < state->ranges; at++) {
        const uint32_t *part = state->rows + starts[at];
        size_t length = bucket_start(state, range_at(state->count, state->ranges, at), index + 1) - starts[at];
        filled.needs_merging |=
            length && filled.count && state->order->before(state->context, *part, out[filled.count - 1]);
        memcpy(out + filled.count, part, length * sizeof *out);
        filled.count += length;
    }
    state->buckets[index] = filled;
}

static void merge_bucket(void *context, size_t index)
{
    const sorting *state = context;
    struct bucket gathered = state->buckets[index];
    uint32_t *rows = state->rows + gathered.start, *spare = state->spare + gathered.start;
    memcpy(rows, spare, gathered.count * sizeof *rows);
    if (gathered.needs_merging)
        state->order->sort(rows, gathered.count, spare, state->context);
}

static bool are_ranges_in_order(const sorting *state)
{
    for (size_t index = 1; index < state->ranges; index++) {
        size_t cut = range_at(state->count, state->ranges, index).from;
        if (state->order->before(state->context, state->rows[cut], state->rows[cut - 1]))
            return false;
    }
    return true;
}

static void take_samples(sorting *state)
{
    uint32_t spare[COUNT_OF(state->samples)];
    size_t count = state->ranges * SAMPLES_PER_RANGE;
    /* Each range is sampled at other places, or ranges that are alike would all give the same few values. */
    for (size_t at = 0; at < count; at++)
        state->samples[at] =
            state->rows[(at * state->ranges + at / SAMPLES_PER_RANGE) * state->count / (count * state->ranges)];
    state->order->sort(state->samples, count, spare, state->context);
}

void sort_in_ranges(arena *scratch, uint32_t *rows, size_t count, const row_sorter *order, const void *context)
{
    if (count < 2)
        return;
    sorting state = {.spare = arena_alloc_sparse(scratch, count * sizeof *rows),
                     .count = count,
                     .ranges = range_count(count),
                     .order = order,
                     .context = context};
    state.rows = rows;
    run_ranges(count, sort_range, &state);
    if (!are_ranges_in_order(&state)) {
        arena_release(scratch, state.spare); /* Now all of it will be written. */
        state.spare = arena_resize(scratch, NULL, in_huge_pages(count * sizeof *rows));
        take_samples(&state);
        run_jobs(allowed_threads(), state.ranges, gather_bucket, &state);
        run_jobs(allowed_threads(), state.ranges, merge_bucket, &state);
    }
    arena_release(scratch, state.spare);
}
