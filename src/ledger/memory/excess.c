/* Finds huge temporaries and the activations of repeated layers, and prices each by replaying the history without it.
 * The peak may then move, so the saving is often less than what the blocks hold. */
#include "base/sort.h"
#include "ledger/memory/waste.h"
#include "semantics/memory_frame.h"

/* A block is huge if it is a tenth of the peak, and several times the size of the usual one beside it. */
enum { HUGE_PART_OF_PEAK = 10, HUGE_TIMES_USUAL = 4 };

/* `is_removed` is for each block. Of those, one part in `kept_part` stays, or none if that is 0. */
static int64_t saving_without(const memory_history *history, const bool *is_removed, int64_t kept_part)
{
    int64_t removed = 0, peak = 0, new_peak = 0;
    for (uint32_t at = 0; at < history->events.count; at++) {
        const memory_event *event = &history->events.at[at];
        removed += event->block != NONE && is_removed[event->block] ? event_change(history, at) : 0;
        peak = MAX(peak, event->total_bytes);
        new_peak = MAX(new_peak, event->total_bytes - removed + (kept_part ? removed / kept_part : 0));
    }
    return peak - new_peak;
}

static bool is_passing(const memory_history *history, const block_life *block)
{
    return (block->category == CATEGORY_ACTIVATIONS || block->category == CATEGORY_TEMPORARIES) &&
           history->origins.at[block->origin].phase != PHASE_OPTIMIZER;
}

/* 0 if no block is huge. */
static int64_t huge_size(const memory_history *history, uint32_t peak)
{
    i64_vec sizes = {0};
    EACH(block, &history->blocks)
        if (is_passing(history, block) && is_live_after(block, peak))
            vec_push(history->arena, &sizes, block->bytes);
    if (!sizes.count)
        return 0;
    sort_integers(sizes.at, sizes.count);
    size_t smaller = sizes.count;
    while (smaller && sizes.at[smaller - 1] == vec_last(&sizes))
        smaller--;
    /* Equal blocks with nothing beside them are simply the model's activations. */
    bool stands_out =
        smaller ? vec_last(&sizes) / HUGE_TIMES_USUAL >= sorted_median(sizes.at, smaller) : sizes.count == 1;
    return stands_out && vec_last(&sizes) >= history->events.at[peak].total_bytes / HUGE_PART_OF_PEAK ? vec_last(&sizes)
                                                                                                      : 0;
}

/* Whether a block of half the size was made just before, as when bfloat16 is cast to float32. */
static bool follows_half(const memory_history *history, size_t block_at)
{
    /* An op may make a workspace or an index between the two. */
    enum { MOST_BETWEEN = 4 };
    const block_life *block = &history->blocks.at[block_at];
    for (size_t back = 1; back <= MIN(block_at, MOST_BETWEEN + 1); back++)
        if ((block - back)->bytes == block->bytes / 2 && is_live_after(block - back, block->born))
            return true;
    return false;
}

memory_excess find_huge_temporary(const memory_history *history)
{
    uint32_t peak = history_peak(history);
    memory_excess found = {.bytes = huge_size(history, peak)};
    bool *is_removed = NEW_ARRAY(history->arena, bool, history->blocks.count), has_source = false;
    for (size_t at = 0; found.bytes && at < history->blocks.count; at++) {
        const block_life *block = &history->blocks.at[at];
        is_removed[at] = is_passing(history, block) && block->bytes == found.bytes;
        if (!is_removed[at])
            continue;
        found.count += is_live_after(block, peak);
        if (block->born > peak ||
            (!is_live_after(block, peak) && history->events.at[block->born].step != history->events.at[peak].step))
            continue;
        /* The others are copies and gradients of the first of this size in the peak's step. */
        const block_origin *origin = &history->origins.at[block->origin];
        found.is_in_loss |= (origin->purposes & PURPOSE_LOSS) != 0;
        if (!has_source) {
            found.source = origin->source;
            found.is_widened = follows_half(history, at);
        }
        has_source = true;
    }
    found.saving_bytes = found.bytes ? saving_without(history, is_removed, 0) : 0;
    return found;
}

/* The event after which the forward pass's activations hold most; NONE if the program recomputes them already. */
static uint32_t activations_peak(const memory_history *history)
{
    int64_t held = 0, most = 0;
    uint32_t peak = NONE;
    for (uint32_t at = 0; at < history->events.count; at++) {
        const memory_event *event = &history->events.at[at];
        if (event->phase == PHASE_RECOMPUTE)
            return NONE;
        if (event->block != NONE && history->blocks.at[event->block].category == CATEGORY_ACTIVATIONS)
            held += event_change(history, at);
        peak = held > most ? at : peak;
        most = MAX(most, held);
    }
    return peak;
}

memory_excess find_layer_activations(const memory_history *history)
{
    /* Checkpointing keeps one layer's activations and every layer's input, so two layers gain next to nothing. */
    enum { FEWEST_LAYERS = 3 };
    memory_excess found = {0};
    uint32_t peak = activations_peak(history);
    if (peak == NONE)
        return found;
    /* A line inside a repeated layer holds a block for each layer, or several for each. */
    struct line_total {
        int64_t bytes, blocks;
    } *lines = NEW_ARRAY(history->arena, struct line_total, history->origins.count);
    EACH(block, &history->blocks) {
        const block_origin *origin = &history->origins.at[block->origin];
        if (block->category == CATEGORY_ACTIVATIONS && is_live_after(block, peak) &&
            (origin->purposes & (PURPOSE_MODEL | PURPOSE_LOSS)) == PURPOSE_MODEL) {
            lines[block->origin].bytes += block->bytes;
            lines[block->origin].blocks++;
        }
    }
    int64_t most = 0;
    for (size_t at = 0; at < history->origins.count; at++) {
        if (lines[at].blocks < FEWEST_LAYERS)
            continue;
        found.bytes += lines[at].bytes;
        found.count = MAX(found.count, lines[at].blocks);
        found.source = lines[at].bytes > most ? history->origins.at[at].source : found.source;
        most = MAX(most, lines[at].bytes);
    }
    bool *is_removed = NEW_ARRAY(history->arena, bool, history->blocks.count);
    for (size_t at = 0; at < history->blocks.count; at++)
        is_removed[at] = history->blocks.at[at].category == CATEGORY_ACTIVATIONS &&
                         lines[history->blocks.at[at].origin].blocks >= FEWEST_LAYERS;
    /* There are no more layers than that, so the saving is a bound. */
    found.saving_bytes = found.count ? saving_without(history, is_removed, found.count) : 0;
    return found;
}
