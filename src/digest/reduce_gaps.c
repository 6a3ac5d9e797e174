/* Adds each piece of idle time to its cell, and keeps the longest few gaps of each step for findings to point at. */
#include "digest/reducer.h"
#include "ledger/gap_sources.h"

enum { WORST_PER_STEP = 4 };

typedef struct {
    reducer *reducer;
    bool keeps_worst;
    uint32_t step;
    worst_gap worst[WORST_PER_STEP]; /* Since the gaps of that step began, longest first. */
    source_cursor sources;
    source_shares shares;
    cell_memo memo;
} gap_reducer;

static void list_worst(gap_reducer *state)
{
    for (size_t at = 0; at < WORST_PER_STEP && state->worst[at].idle_ns; at++)
        vec_push(state->reducer->arena, &state->reducer->out->digest.worst_gaps, state->worst[at]);
    memset(state->worst, 0, sizeof state->worst);
}

/* A step's gaps need not be neighbours, so it can be listed several times. adopt_gaps() keeps the worst of those. */
static void keep_if_worst(gap_reducer *state, const gap *found, uint32_t cell_at)
{
    const reducer *reducing = state->reducer;
    uint32_t step = reducing->cells.at[cell_at].key.step;
    if (step != state->step)
        list_worst(state);
    state->step = step;
    worst_gap *kept = state->worst;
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

static site site_of_piece(const site *of_gap, const gap_piece *piece)
{
    site where = *of_gap;
    where.module = piece->module;
    where.phase = piece->phase;
    where.detail = piece->detail;
    return where;
}

static inline uint32_t add_piece(gap_reducer *state, const gap_piece *piece, const site *of_gap)
{
    uint32_t flags = (uint32_t)(piece->phase << 24 | piece->detail << 16 | of_gap->cause << 8 | of_gap->is_short << 1 |
                                of_gap->is_outside);
    uint32_t *cell_plus_one =
        memo_cell(&state->memo, piece->module, piece->step, (uint64_t)of_gap->device << 32 | flags);
    if (!*cell_plus_one) {
        site where = site_of_piece(of_gap, piece);
        *cell_plus_one = 1 + reducer_cell(state->reducer, &where, piece->step);
    }
    state->reducer->cells.at[*cell_plus_one - 1].own_ns += piece->end_ns - piece->start_ns;
    return *cell_plus_one - 1;
}

/* Divides a piece among its sources. Returns the cell that got most of the piece. */
static uint32_t add_shares(gap_reducer *state, const gap *found, const gap_piece *piece, site where)
{
    reducer *reducing = state->reducer;
    const source_share *largest = share_piece(&state->sources, found, piece, reducing->arena, &state->shares);
    uint32_t main_cell = NONE;
    EACH(share, &state->shares) {
        reducer_label_source(reducing, &where, share->key);
        uint32_t cell_at = reducer_cell(reducing, &where, piece->step);
        reducing->cells.at[cell_at].own_ns += share->idle_ns;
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
                  .is_short = state->keeps_worst && found->end_ns - found->start_ns < SHORT_GAP_NS};
    EACH(piece, &found->pieces) {
        uint32_t cell_at = reducing->sources ? add_shares(state, found, piece, site_of_piece(&where, piece))
                                             : add_piece(state, piece, &where);
        reducing->cells.at[cell_at].count += piece == found->longest;
        if (piece == found->longest && state->keeps_worst)
            keep_if_worst(state, found, cell_at);
    }
}

reducer_list gap_reducers(const reducer *state, arena *owner)
{
    /* Several devices share their walks over the host's spans, so their gaps stay in one part. */
    size_t events = state->trace->events.count;
    size_t count = events && device_end(state->ledger, 0) == events ? range_count(events) : 1;
    reducer_list parts = {0};
    while (parts.count < count)
        vec_push(owner, &parts, reducer_part(state, owner));
    return parts;
}

static void reduce_range_gaps(void *context, row_range positions)
{
    /* Neighbours in the array would share lines of the cache. */
    reducer *parts = context, own = parts[positions.index], *reducing = &own;
    gap_reducer state = {.reducer = reducing, .keeps_worst = reducing->ledger->activities};
    arena *scratch = arena_child(reducing->arena);
    if (reducing->sources)
        state.sources = source_cursor_new(scratch, reducing->ledger);
    /* A total has no place in time, and so no source. */
    visit_gaps_of(reducing->ledger, positions, !reducing->sources, scratch, reduce_gap, &state);
    list_worst(&state);
    arena_clear(scratch);
    parts[positions.index] = own;
}

void reduce_gaps(const reducer_list *parts)
{
    run_tally_ranges((tally_ranges){.rows = parts->at->trace->events.count, .count = parts->count}, reduce_range_gaps,
                     parts->at);
}

static int compare_worst(const void *a, const void *b, const void *cells)
{
    const worst_gap *x = a, *y = b;
    uint32_t x_step = ((const cell *)cells)[x->cell].key.step, y_step = ((const cell *)cells)[y->cell].key.step;
    return x_step != y_step ? COMPARE(x_step, y_step) : COMPARE(y->idle_ns, x->idle_ns);
}

static void free_index(arena *owner, hash_index *index)
{
    arena_release(owner, index->slots);
    *index = (hash_index){0};
}

void adopt_gaps(reducer *state, const reducer_list *parts)
{
    /* No cell of a gap is one of the work, so those are appended without a search, and the indexes can go. */
    reducer *idle = parts->at;
    free_index(state->arena, &state->cells.index);
    __typeof__(idle->out->digest.worst_gaps) *worst = &state->out->digest.worst_gaps;
    uint32_t first_cell = (uint32_t)state->cells.count;
    EACH(part, parts) {
        const uint32_t *cells = part == idle ? NULL : adopt_part(idle, part);
        EACH(each, &part->out->digest.worst_gaps) {
            each->cell = first_cell + (cells ? cells[each->cell] : each->cell);
            vec_push(state->arena, worst, *each);
        }
        if (part != idle)
            arena_clear(part->arena);
    }
    free_index(idle->arena, &idle->cells.index);
    const uint32_t *sites = adopt_sites(state, idle);
    EACH(each, &idle->cells)
        each->key.site = sites[each->key.site];
    vec_append(state->arena, &state->cells, idle->cells.at, idle->cells.count);
    arena_clear(idle->arena);

    vec_sort(state->arena, worst, compare_worst, state->cells.at);
    size_t kept = 0;
    EACH(each, worst) {
        uint32_t step = state->cells.at[each->cell].key.step;
        if (kept < WORST_PER_STEP || state->cells.at[worst->at[kept - WORST_PER_STEP].cell].key.step != step)
            worst->at[kept++] = *each;
    }
    worst->count = kept;
}
