/* Each reduction is one pass over the events, which keeps a running total for each owner. */
#include "digest/memory_owners.h"

#include "base/sort.h"

_Static_assert((int)CATEGORY_COUNT <= (int)STACKED_OWNERS, "a moment has room for every category");

typedef struct {
    struct owner_key {
        uint32_t origin, category;
    } key;
    int64_t bytes, allocations;
} owner_total;

typedef struct {
    const memory_history *history;
    MAP(owner_total) owners;
} running_totals;

static void count_block(running_totals *totals, const block_life *block, int sign)
{
    owner_total *owner =
        map_row(totals->history->arena, &totals->owners, &((struct owner_key){block->origin, block->category}));
    owner->bytes += sign * block->bytes;
    owner->allocations += sign;
}

/* What no block explains was allocated before the capture. */
static void keep_owners(arena *owner, memory_owner_vec *out, const running_totals *totals, const memory_event *event)
{
    const memory_history *history = totals->history;
    memory_holder at_peak = {history->device, event->step, .peak_bytes = event->total_bytes, .peak_ns = event->time_ns};
    int64_t untold_bytes = event->total_bytes;
    size_t before = out->count;
    EACH(each, &totals->owners) {
        if (!each->allocations)
            continue;
        const block_origin *origin = &history->origins.at[each->key.origin];
        memory_owner kept = {origin->source.user, origin->source.library, origin->stack, each->key.category, at_peak};
        kept.held.module = origin->module;
        kept.held.phase = origin->phase;
        kept.held.bytes = each->bytes;
        kept.held.allocations = each->allocations;
        vec_push(owner, out, kept);
        untold_bytes -= each->bytes;
    }
    if (!untold_bytes && out->count > before)
        return;
    at_peak.module = names_add(history->names, slice_of(BEFORE_CAPTURE));
    at_peak.phase = PHASE_UNKNOWN;
    at_peak.bytes = untold_bytes;
    vec_push(owner, out, (memory_owner){.held = at_peak});
}

void reduce_final_owners(arena *owner, memory_owner_vec *out, const memory_history *history)
{
    running_totals totals = {.history = history};
    EACH(block, &history->blocks)
        if (block->died == NONE)
            count_block(&totals, block, 1);
    keep_owners(owner, out, &totals, &vec_last(&history->events));
}

typedef struct {
    uint32_t step, at_plus_one;
} step_peak;

static int compare_peaks(const void *a, const void *b, const void *context)
{
    const memory_event *events = context;
    return COMPARE(events[((const step_peak *)b)->at_plus_one - 1].total_bytes,
                   events[((const step_peak *)a)->at_plus_one - 1].total_bytes);
}

/* Thousands of steps with hundreds of owners each would outgrow the file, so then only the highest peaks are kept. A
 * selection that holds any of those still gets its own highest. */
static void keep_peaks(arena *owner, digest *out, const memory_history *history)
{
    const memory_event *events = history->events.at;
    enum { MOST_ROWS = 200000 };
    MAP(step_peak) peaks = {0};
    for (uint32_t at = 0; at < history->events.count; at++) {
        if (events[at].is_outside)
            continue;
        uint32_t *peak = &map_row(history->arena, &peaks, &events[at].step)->at_plus_one;
        *peak = *peak && events[*peak - 1].total_bytes >= events[at].total_bytes ? *peak : at + 1;
    }
    bool *is_peak = NEW_ARRAY(history->arena, bool, history->events.count);
    vec_sort(history->arena, &peaks, compare_peaks, events);
    peaks.count = MIN(peaks.count, 1 + MOST_ROWS / (history->origins.count + 1));
    EACH(peak, &peaks)
        is_peak[peak->at_plus_one - 1] = true;
    running_totals totals = {.history = history};
    EACH(block, &history->blocks)
        if (block->born == NONE)
            count_block(&totals, block, 1);
    for (uint32_t at = 0; at < history->events.count; at++) {
        const block_life *block = events[at].block == NONE ? NULL : &history->blocks.at[events[at].block];
        if (block)
            count_block(&totals, block, block->born == at ? 1 : -1);
        if (is_peak[at])
            keep_owners(owner, &out->memory_owners, &totals, &events[at]);
    }
}

typedef struct {
    code_source source;
    int64_t bytes, most_bytes;
    uint32_t place_plus_one; /* Among the lines that are kept; 0 for the others. */
} line_total;

static bool held_more(const void *context, uint32_t a, uint32_t b)
{
    const line_total *lines = context;
    return lines[a].most_bytes > lines[b].most_bytes;
}

/* Keeps the lines that ever held most. Gives, for each origin, its line's place among them plus one, or 0. */
static const uint32_t *keep_lines(arena *owner, digest *out, const memory_history *history)
{
    MAP(line_total) lines = {0};
    uint32_t *line_of = NEW_ARRAY(history->arena, uint32_t, history->origins.count);
    for (size_t at = 0; at < history->origins.count; at++)
        line_of[at] = map_intern(history->arena, &lines, &history->origins.at[at].source);
    if (!lines.at)
        return line_of;
    EACH(block, &history->blocks) {
        line_total *line = &lines.at[line_of[block->origin]];
        line->most_bytes = line->bytes += block->born == NONE ? block->bytes : 0;
    }
    for (uint32_t at = 0; at < history->events.count; at++) {
        if (history->events.at[at].block == NONE)
            continue;
        line_total *line = &lines.at[line_of[history->blocks.at[history->events.at[at].block].origin]];
        line->bytes += event_change(history, at);
        line->most_bytes = MAX(line->most_bytes, line->bytes);
    }
    const uint32_t *order = sorted_rows(history->arena, lines.count, held_more, lines.at);
    for (uint32_t at = 0, kept = 0; at < lines.count && kept < STACKED_OWNERS; at++) {
        line_total *line = &lines.at[order[at]];
        if (!line->source.user && !line->source.library)
            continue;
        line->place_plus_one = ++kept;
        vec_push(owner, &out->memory_lines, (memory_line){history->device, line->source.user, line->source.library, 0});
    }
    for (size_t at = 0; at < history->origins.count; at++)
        line_of[at] = lines.at[line_of[at]].place_plus_one;
    return line_of;
}

static void change_moment(memory_moment *now, const uint32_t *places, const block_life *block, int64_t bytes)
{
    now->category_bytes[block->category] += bytes;
    if (places[block->origin])
        now->line_bytes[places[block->origin] - 1] += bytes;
}

/* The stretches hold equal numbers of events. By time, loading the model would often crowd the steps out. */
static void keep_moments(arena *owner, digest *out, const memory_history *history)
{
    const uint32_t *places = keep_lines(owner, out, history);
    memory_moment now = {.device = history->device};
    EACH(block, &history->blocks)
        if (block->born == NONE)
            change_moment(&now, places, block, block->bytes);
    size_t shown = 0, passed = 0, last_stretch = SIZE_MAX;
    EACH(event, &history->events)
        shown += !event->is_outside;
    for (uint32_t at = 0; shown && at < history->events.count; at++) {
        const memory_event *event = &history->events.at[at];
        if (event->block != NONE)
            change_moment(&now, places, &history->blocks.at[event->block], event_change(history, at));
        if (event->is_outside)
            continue;
        now.step = event->step;
        now.time_ns = event->time_ns;
        now.total_bytes = event->total_bytes;
        size_t stretch = passed++ * CURVE_POINTS / shown;
        if (stretch != last_stretch)
            vec_push(owner, &out->memory_moments, now);
        else if (now.total_bytes > vec_last(&out->memory_moments).total_bytes)
            vec_last(&out->memory_moments) = now;
        last_stretch = stretch;
    }
}

void reduce_memory_history(arena *owner, digest *out, const memory_history *history)
{
    keep_peaks(owner, out, history);
    keep_moments(owner, out, history);
}
