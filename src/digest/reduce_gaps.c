/* Adds each piece of idle time to its cell, and keeps the longest few gaps of each step for findings to point at. */
#include "digest/reducer.h"

enum { WORST_PER_STEP = 4 };

typedef struct {
    reducer *reducer;
    worst_gap *worst; /* for each step and then for outside steps, longest first */
} gap_reducer;

static void keep_if_worst(const gap_reducer *state, const gap *found, uint32_t cell_at)
{
    const reducer *reducing = state->reducer;
    uint32_t step = reducing->cells.at[cell_at].key.step;
    worst_gap *kept = &state->worst[WORST_PER_STEP * (step == NONE ? reducing->links->steps.count : step)];
    worst_gap candidate = {.cell = cell_at,
                           .start_ns = found->start_ns,
                           .idle_ns = found->end_ns - found->start_ns,
                           .source = found->source};
    if (candidate.idle_ns <= kept[WORST_PER_STEP - 1].idle_ns)
        return;
    candidate.holder = gap_holder_name(reducing->ledger, found);
    size_t at = WORST_PER_STEP - 1;
    for (; at && kept[at - 1].idle_ns < candidate.idle_ns; at--)
        kept[at] = kept[at - 1];
    kept[at] = candidate;
}

static void reduce_gap(void *context, const gap *found)
{
    const gap_reducer *state = context;
    reducer *reducing = state->reducer;
    site where = {.device = reducing->trace->events.at[found->event].device,
                  .role = SITE_IDLE,
                  .is_outside = gap_is_outside_window(reducing->ledger, found),
                  .cause = (uint8_t)found->cause,
                  .is_short = state->worst && found->end_ns - found->start_ns < SHORT_GAP_NS};
    EACH(piece, &found->pieces) {
        where.module = piece->module;
        where.phase = piece->phase;
        where.detail = piece->detail;
        uint32_t cell_at = reducer_cell(reducing, &where, piece->step);
        reducing->cells.at[cell_at].own_ns += piece->end_ns - piece->start_ns;
        reducing->cells.at[cell_at].count += piece == found->longest;
        if (piece == found->longest && state->worst)
            keep_if_worst(state, found, cell_at);
    }
}

void reduce_gaps(reducer *reducing)
{
    size_t slots = reducing->ledger->activities ? WORST_PER_STEP * (reducing->links->steps.count + 1) : 0;
    gap_reducer state = {reducing, slots ? NEW_ARRAY(reducing->arena, worst_gap, slots) : NULL};
    visit_gap_totals(reducing->ledger, reducing->arena, reduce_gap, &state);
    for (size_t at = 0; at < slots; at++)
        if (state.worst[at].idle_ns)
            vec_push(reducing->arena, &reducing->out->digest.worst_gaps, state.worst[at]);
}

void adopt_gaps(reducer *state, const reducer *idle)
{
    uint32_t first_cell = (uint32_t)state->cells.count;
    EACH(each, &idle->cells) {
        uint32_t at = reducer_cell(state, &idle->out->sites.at[each->key.site], each->key.step);
        each->key = state->cells.at[at].key;
        state->cells.at[at] = *each;
    }
    EACH(each, &idle->out->digest.worst_gaps) {
        each->cell += first_cell;
        vec_push(state->arena, &state->out->digest.worst_gaps, *each);
    }
}
