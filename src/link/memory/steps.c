/* Finds the steps of a snapshot's history, which names none.
 *
 * In training, a step begins when the model next allocates after the optimizer has run or, without an optimizer, after
 * a backward pass. In inference, it begins at the rarest stack that recurs all through the history. */
#include "link/memory/history.h"

#include "semantics/memory_frame.h"

/* NULL unless the event is the birth of a block in a forward pass. */
static const block_origin *forward_origin(const memory_history *history, uint32_t event)
{
    if (event_change(history, event) <= 0 || history->events.at[event].phase != PHASE_FORWARD)
        return NULL;
    return &history->origins.at[history->blocks.at[history->events.at[event].block].origin];
}

static size_t count_passes(const memory_history *history, phase wanted)
{
    size_t passes = 0;
    unsigned last = PHASE_UNKNOWN;
    EACH(event, &history->events) {
        passes += event->phase == wanted && last != wanted;
        last = event->phase == PHASE_UNKNOWN ? last : event->phase;
    }
    return passes;
}

/* `opening` holds the purposes that the first allocation of a step must have. */
static void number_after(memory_history *history, phase closing, unsigned opening)
{
    uint32_t step = NONE;
    bool is_closed = true;
    for (uint32_t at = 0; at < history->events.count; at++) {
        const block_origin *origin = forward_origin(history, at);
        if (is_closed && origin && (origin->purposes & opening) == opening) {
            step = step == NONE ? 0 : step + 1;
            is_closed = false;
        }
        is_closed |= history->events.at[at].phase == closing || history->events.at[at].is_failure;
        history->events.at[at].step = step;
    }
}

typedef struct {
    uint32_t count, first, last;
} recurrence;

/* The origin that marks the turns of the program's loop, or NULL. */
static const block_origin *find_loop_marker(const memory_history *history, unsigned opening)
{
    /* Two turns may be a warm-up and a run. */
    enum { FEWEST_TURNS = 3 };
    recurrence *seen = NEW_ARRAY(history->arena, recurrence, history->origins.count);
    uint32_t start = NONE, best = NONE;
    for (uint32_t at = 0; at < history->events.count; at++) {
        const block_origin *origin = forward_origin(history, at);
        if (!origin)
            continue;
        start = start == NONE && (origin->purposes & opening) == opening ? at : start;
        recurrence *own = &seen[origin - history->origins.at];
        *own = (recurrence){own->count + 1, own->count ? own->first : at, at};
    }
    for (uint32_t at = 0; start != NONE && at < history->origins.count; at++)
        if (seen[at].count >= FEWEST_TURNS && seen[at].last - seen[at].first >= (history->events.count - start) / 2 &&
            (best == NONE || seen[at].count < seen[best].count))
            best = at;
    if (best == NONE || !(history->origins.at[best].purposes & PURPOSE_MODEL))
        return best == NONE ? NULL : &history->origins.at[best];
    /* The layers of one forward pass recur too. They are followed by a head that runs once, unless the pass failed. */
    for (uint32_t at = 0; at < history->origins.count; at++)
        if (history->origins.at[at].purposes & PURPOSE_MODEL && seen[at].count == 1 &&
            (seen[at].first > seen[best].last || history->failure != NONE))
            return NULL;
    return &history->origins.at[best];
}

/* A pass that keeps all it makes until memory runs out looks like a loop that leaks. Only a line that runs less often
 * than others shows that there is a loop around the layers. */
static bool has_inner_loop(const memory_history *history, const block_origin *marker)
{
    uint32_t *counts = NEW_ARRAY(history->arena, uint32_t, history->origins.count), most = 0;
    EACH(block, &history->blocks) {
        counts[block->origin] += (history->origins.at[block->origin].purposes & PURPOSE_MODEL) != 0;
        most = MAX(most, counts[block->origin]);
    }
    return most > counts[marker - history->origins.at] + 1;
}

void infer_snapshot_steps(memory_history *history, bool has_optimizer_marks)
{
    unsigned opening = 0;
    EACH(origin, &history->origins)
        opening |= origin->phase == PHASE_FORWARD ? origin->purposes & PURPOSE_MODEL : 0;
    /* Without marks, an optimizer that allocates only its state shows in the first step alone. */
    if (has_optimizer_marks || count_passes(history, PHASE_OPTIMIZER) > 1) {
        number_after(history, PHASE_OPTIMIZER, opening);
        return;
    }
    const block_origin *marker = count_passes(history, PHASE_BACKWARD) ? NULL : find_loop_marker(history, opening);
    if (!marker || (history->failure != NONE && marker->purposes & PURPOSE_MODEL && !has_inner_loop(history, marker))) {
        number_after(history, PHASE_BACKWARD, opening);
        return;
    }
    uint32_t step = NONE;
    for (uint32_t at = 0; at < history->events.count; at++) {
        if (forward_origin(history, at) == marker)
            step = step == NONE ? 0 : step + 1;
        history->events.at[at].step = step;
    }
}
