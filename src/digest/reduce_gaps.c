/* Adds each piece of idle time to its cell, and keeps the longest few gaps of each step for findings to point at. */
#include "digest/reducer.h"
#include "ledger/gap_sources.h"

enum { WORST_PER_STEP = 4 };

typedef struct {
    reducer *reducer;
    worst_gap *worst; /* for each step and then for outside steps, longest first */
    source_cursor sources;
    source_shares shares;
} gap_reducer;

static void keep_if_worst(const gap_reducer *state, const gap *found, uint32_t cell_at)
{
    const reducer *reducing = state->reducer;
    uint32_t step = reducing->cells.at[cell_at].key.step;
    worst_gap *kept = &state->worst[WORST_PER_STEP * (step == NONE ? reducing->links->steps.count : step)];
    worst_gap candidate = {.cell = cell_at,
                           .start_ns = found->start_ns,
                           .idle_ns = found->end_ns - found->start_ns,
                           .source = found->source.user,
                           .library_source = found->source.library};
    if (candidate.idle_ns <= kept[WORST_PER_STEP - 1].idle_ns)
        return;
    candidate.holder = gap_holder_name(reducing->ledger, found);
    size_t at = WORST_PER_STEP - 1;
    for (; at && kept[at - 1].idle_ns < candidate.idle_ns; at--)
        kept[at] = kept[at - 1];
    kept[at] = candidate;
}

static uint32_t add_idle(reducer *reducing, const site *where, uint32_t step, int64_t idle_ns)
{
    uint32_t cell_at = reducer_cell(reducing, where, step);
    reducing->cells.at[cell_at].own_ns += idle_ns;
    return cell_at;
}

/* Returns the cell that got most of the piece. */
static uint32_t add_piece(gap_reducer *state, const gap *found, const gap_piece *piece, site where)
{
    reducer *reducing = state->reducer;
    if (!reducing->sources)
        return add_idle(reducing, &where, piece->step, piece->end_ns - piece->start_ns);
    const source_share *largest = share_piece(&state->sources, found, piece, reducing->arena, &state->shares);
    uint32_t main_cell = NONE;
    EACH(share, &state->shares) {
        reducer_label_source(reducing, &where, share->key);
        uint32_t cell_at = add_idle(reducing, &where, piece->step, share->idle_ns);
        main_cell = share == largest ? cell_at : main_cell;
    }
    return main_cell;
}

static void reduce_gap(void *context, const gap *found)
{
    gap_reducer *state = context;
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
        uint32_t cell_at = add_piece(state, found, piece, where);
        reducing->cells.at[cell_at].count += piece == found->longest;
        if (piece == found->longest && state->worst)
            keep_if_worst(state, found, cell_at);
    }
}

void reduce_gaps(reducer *reducing)
{
    size_t slots = reducing->ledger->activities ? WORST_PER_STEP * (reducing->links->steps.count + 1) : 0;
    gap_reducer state = {.reducer = reducing, .worst = slots ? NEW_ARRAY(reducing->arena, worst_gap, slots) : NULL};
    if (reducing->sources)
        state.sources = source_cursor_new(reducing->arena, reducing->ledger);
    /* A total has no place in time, and so no source. */
    (reducing->sources ? visit_gaps : visit_gap_totals)(reducing->ledger, reducing->arena, reduce_gap, &state);
    for (size_t at = 0; at < slots; at++)
        if (state.worst[at].idle_ns)
            vec_push(reducing->arena, &reducing->out->digest.worst_gaps, state.worst[at]);
}

void adopt_gaps(reducer *state, const reducer *idle)
{
    uint32_t first_cell = (uint32_t)state->cells.count;
    EACH(each, &idle->cells) {
        site where = idle->out->sites.at[each->key.site];
        where.labels = map_intern(state->arena, &state->out->labels, &idle->out->labels.at[where.labels]);
        uint32_t at = reducer_cell(state, &where, each->key.step);
        each->key = state->cells.at[at].key;
        state->cells.at[at] = *each;
    }
    EACH(each, &idle->out->digest.worst_gaps) {
        each->cell += first_cell;
        vec_push(state->arena, &state->out->digest.worst_gaps, *each);
    }
}
