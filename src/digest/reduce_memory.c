/* Each device's allocated memory as a coarse curve, and who held it at the peak of each step.
 *
 * Keeping every step's peak lets --steps choose among them later. --window limits where a peak may lie, but what was
 * allocated before the window still counts. The cost is a sort and two passes over the allocations. */
#include <math.h>

#include "base/number.h"
#include "base/sort.h"
#include "digest/memory_owners.h"
#include "digest/reducer.h"
#include "ledger/curve.h"

/* For an allocation without a thread, this many threads are searched for the op that made it. */
enum { MOST_SEARCHED_THREADS = 64 };

typedef struct {
    name_id module;
    uint32_t phase;
} holder_key;

typedef MAP(struct holder {
    holder_key key;
    int64_t bytes, allocations;
}) holder_map;

/* The innermost span around an allocation, or NONE. */
static uint32_t span_around(const links *linked, span_cursor *cursor, const allocation *made)
{
    uint32_t latest = NONE, first = made->thread == NONE ? 0 : made->thread;
    uint32_t end =
        made->thread == NONE ? (uint32_t)MIN(linked->trace->threads.count, MOST_SEARCHED_THREADS) : first + 1;
    for (uint32_t thread = first; thread < end; thread++) {
        int64_t until_ns;
        uint32_t open = span_open_at(cursor, thread, made->time_ns, &until_ns);
        if (open != NONE && (made->thread != NONE || span_op(linked, open) != NONE) &&
            (latest == NONE || linked->trace->spans.at[open].start_ns > linked->trace->spans.at[latest].start_ns))
            latest = open;
    }
    return latest;
}

static bool is_earlier(const void *context, uint32_t a, uint32_t b)
{
    const allocation *all = context;
    return all[a].time_ns < all[b].time_ns;
}

/* Goes by time across all devices, so that one cursor walks the spans once. */
static placed_allocation *place_allocations(const reducer *state)
{
    const trace *whole = state->trace;
    placed_allocation *placed = NEW_ARRAY(state->arena, placed_allocation, whole->allocations.count);
    const uint32_t *order = sorted_rows(state->arena, whole->allocations.count, is_earlier, whole->allocations.at);
    span_cursor cursor = span_cursor_new(state->arena, &state->links->sorted);
    size_t hint = 0;
    for (size_t i = 0; i < whole->allocations.count; i++) {
        const allocation *each = &whole->allocations.at[order[i]];
        uint32_t around = span_around(state->links, &cursor, each);
        ownership owner =
            (around == NONE ? state->links->surroundings.at : span_surroundings(state->links, around))->owner;
        span instant = {.start_ns = each->time_ns, .thread = each->thread == NONE ? 0 : each->thread};
        placed[order[i]] =
            (placed_allocation){owner, around, whole->threads.count ? step_of(state->links, &instant, &hint) : NONE};
    }
    return placed;
}

static void keep_holders(reducer *state, const holder_map *holders, const allocation *peak, uint32_t step)
{
    digest *out = &state->out->digest;
    size_t before = out->memory_holders.count;
    memory_holder kept = {
        .device = peak->device, .step = step, .peak_bytes = peak->total_bytes, .peak_ns = peak->time_ns};
    int64_t untold_bytes = peak->total_bytes;
    EACH(each, holders) {
        if (!each->allocations)
            continue;
        kept.module = each->key.module;
        kept.phase = each->key.phase;
        kept.bytes = each->bytes;
        kept.allocations = each->allocations;
        vec_push(state->arena, &out->memory_holders, kept);
        untold_bytes = add_capped(untold_bytes, -each->bytes);
    }
    if (!untold_bytes && out->memory_holders.count > before)
        return;
    kept.module = names_add(state->trace->names, slice_of(BEFORE_CAPTURE));
    kept.phase = PHASE_UNKNOWN;
    kept.bytes = untold_bytes;
    kept.allocations = 0;
    vec_push(state->arena, &out->memory_holders, kept);
}

/* `all` and `placed` hold the `count` allocations of one device. */
static void keep_peaks(reducer *state, const allocation *all, const placed_allocation *placed, size_t count)
{
    arena *scratch = arena_child(state->arena);
    MAP(struct { uint32_t step, at_plus_one; }) peaks = {0};
    for (uint32_t at = 0; at < count; at++) {
        if (is_outside_window(state->links, all[at].time_ns))
            continue;
        uint32_t *peak = &map_row(scratch, &peaks, &placed[at].step)->at_plus_one;
        *peak = *peak && all[*peak - 1].total_bytes >= all[at].total_bytes ? *peak : at + 1;
    }
    MAP(struct live_block {
        uint64_t address;
        int64_t bytes;
        uint32_t holder;
    }) live = {0};
    holder_map holders = {0};
    for (uint32_t at = 0; at < count; at++) {
        struct live_block *block = map_row(scratch, &live, &all[at].address);
        if (block->bytes) {
            holders.at[block->holder].bytes = MAX(holders.at[block->holder].bytes - block->bytes, 0);
            holders.at[block->holder].allocations--;
        }
        block->bytes = MAX(all[at].bytes, 0);
        if (block->bytes) {
            block->holder =
                map_intern(scratch, &holders, &((holder_key){placed[at].owner.module, placed[at].owner.phase}));
            holders.at[block->holder].bytes = add_capped(holders.at[block->holder].bytes, block->bytes);
            holders.at[block->holder].allocations++;
        }
        uint32_t peak = map_find(&peaks, &placed[at].step);
        if (peak != NONE && peaks.at[peak].at_plus_one == at + 1)
            keep_holders(state, &holders, &all[at], placed[at].step);
    }
    arena_clear(scratch);
}

static void keep_curve(reducer *state, const allocation *all, size_t count)
{
    for (; count && is_outside_window(state->links, all->time_ns); count--)
        all++;
    while (count && is_outside_window(state->links, all[count - 1].time_ns))
        count--;
    if (!count)
        return;
    memory_curve kept = {.device = all->device, .start_ns = all->time_ns, .end_ns = all[count - 1].time_ns};
    size_t next = 1;
    for (int at = 0; at < CURVE_POINTS; at++) {
        int64_t until_ns =
            kept.start_ns + (int64_t)((__int128_t)(kept.end_ns - kept.start_ns) * (at + 1) / CURVE_POINTS);
        kept.most_bytes[at] = (double)all[next - 1].total_bytes;
        for (; next < count && all[next].time_ns <= until_ns; next++)
            kept.most_bytes[at] = fmax(kept.most_bytes[at], (double)all[next].total_bytes);
    }
    vec_push(state->arena, &state->out->digest.memory_curves, kept);
}

void reduce_memory(reducer *state)
{
    trace *whole = state->trace;
    if (!whole->allocations.count)
        return;
    settle_allocations(whole);
    const placed_allocation *placed = place_allocations(state);
    const allocation *all = whole->allocations.at;
    for (size_t first = 0, end; first < whole->allocations.count; first = end) {
        for (end = first + 1; end < whole->allocations.count && all[end].device == all[first].device;)
            end++;
        keep_peaks(state, all + first, placed + first, end - first);
        keep_curve(state, all + first, end - first);
        if (!(state->needs & NEED_SOURCES))
            continue;
        arena *scratch = arena_child(state->arena);
        reduce_memory_history(
            state->arena, &state->out->digest,
            history_of_trace(scratch, state->links, state->sources, all + first, placed + first, end - first));
        arena_clear(scratch);
    }
}
