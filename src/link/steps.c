/* Which ranges are steps, and which step holds a time.
 *
 * The first source that has any gives them: --step-range, ProfilerStep#N, the recorder's steps, then a server's.
 * The profiler's give way to a server's unless each holds at most one of those, whose batch it then takes.
 * They are cut into pieces that do not overlap, so that a look-up is one binary search, or none if it is near the
 * last. */
#include <assert.h>

#include "base/number.h"
#include "base/ranges.h"
#include "link/passes.h"
#include "semantics/torch.h"

static void add_step(linker *state, uint32_t span_at)
{
    links *linked = state->links;
    vec_push(linked->trace->arena, &linked->steps,
             (step_range){.number = UNKNOWN, .span = span_at, .engine_step = NONE});
}

static void pick_by_glob(linker *state, const char *glob)
{
    const trace *whole = state->links->trace;
    enum { UNTESTED, MATCHES, DIFFERS };
    uint8_t *verdicts = NEW_ARRAY(state->scratch, uint8_t, names_count(whole->names));
    for (uint32_t at = 0; at < whole->spans.count; at++) {
        const span *each = &whole->spans.at[at];
        if (each->kind == SPAN_CALL)
            continue;
        if (verdicts[each->name] == UNTESTED)
            verdicts[each->name] = glob_matches(glob, name_text(whole->names, each->name)) ? MATCHES : DIFFERS;
        if (verdicts[each->name] != MATCHES)
            continue;
        add_step(state, at);
        /* An epoch around the batches would put itself in every path. */
        for (uint32_t outer = at; outer != NONE && map_find(&state->never_scopes, &outer) == NONE;
             outer = state->links->parent[outer])
            map_intern(state->scratch, &state->never_scopes, &outer);
    }
    if (!state->links->steps.count)
        trace_note_at(state->links->trace, ANOMALY_NO_STEP_MATCH, trace_name(state->links->trace, slice_of(glob)), 1,
                      -1);
}

typedef struct {
    const links *links;
    span_kind kind;
    unsigned trait;
} step_sign;

static size_t pick_with_sign(void *context, row_range range, uint32_t *out)
{
    step_sign sign = *(const step_sign *)context;
    const span *spans = sign.links->trace->spans.at;
    size_t count = 0;
    for (size_t at = range.from; at < range.to; at++)
        if (spans[at].kind == sign.kind && (sign.links->traits[spans[at].name] & sign.trait) == sign.trait)
            out[count++] = (uint32_t)at;
    return count;
}

static void pick_by_kind(linker *state, span_kind kind, unsigned trait)
{
    const links *linked = state->links;
    if (linked->steps.count || (state->traits_seen & trait) != trait || !(state->kinds_seen >> kind & 1))
        return;
    u32_vec found =
        pick_rows(state->scratch, linked->trace->spans.count, pick_with_sign, &(step_sign){linked, kind, trait});
    EACH(at, &found) {
        add_step(state, *at);
        map_intern(state->scratch, &state->never_scopes, at);
    }
    vec_free(state->scratch, &found);
}

static int compare_steps(const void *a, const void *b, const void *context)
{
    const trace *whole = context;
    const span *x = &whole->spans.at[((const step_range *)a)->span],
               *y = &whole->spans.at[((const step_range *)b)->span];
    if (x->start_ns != y->start_ns)
        return COMPARE(x->start_ns, y->start_ns);
    return x->end_ns != y->end_ns ? COMPARE(y->end_ns, x->end_ns) : names_compare(whole->names, x->name, y->name);
}

static int compare_pieces(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const step_piece *)a)->pid, ((const step_piece *)b)->pid);
}

/* Where steps overlap, the latest to start has the time. */
static void cut_into_pieces(linker *state)
{
    links *linked = state->links;
    const trace *whole = linked->trace;
    MAP(int64_t) pids = {0};
    span *ranges = NEW_ARRAY(state->scratch, span, linked->steps.count);
    for (size_t i = 0; i < linked->steps.count; i++) {
        const span *range = &whole->spans.at[linked->steps.at[i].span];
        uint32_t process = map_intern(state->scratch, &pids, &whole->threads.at[range->thread].pid);
        ranges[i] = (span){.start_ns = range->start_ns, .end_ns = range->end_ns, .thread = process};
    }
    span_order sorted = order_spans(state->scratch, ranges, linked->steps.count, pids.count);
    span_cursor cursor = span_cursor_new(state->scratch, &sorted);
    vec_push(whole->arena, &linked->step_pieces, (step_piece){INT64_MIN, INT64_MIN, NONE});
    for (uint32_t process = 0; process < pids.count; process++) {
        for (int64_t time_ns = INT64_MIN, until_ns; time_ns < INT64_MAX; time_ns = until_ns) {
            step_piece piece = {pids.at[process], time_ns, span_open_at(&cursor, process, time_ns, &until_ns)};
            vec_push(whole->arena, &linked->step_pieces, piece);
        }
    }
    vec_sort(state->scratch, &linked->step_pieces, compare_pieces, NULL);
}

/* A server may open one such range inside another. Only the outer is a step, and neither is a scope. */
static u32_vec find_engine_steps(linker *state)
{
    const links *linked = state->links;
    u32_vec found = {0};
    const span *outer = NULL;
    for (size_t position = 0; state->traits_seen & TRAIT_SERVER_STEP && position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *each = &linked->trace->spans.at[at];
        if (each->kind != SPAN_RANGE || !(linked->traits[each->name] & TRAIT_SERVER_STEP))
            continue;
        map_intern(state->scratch, &state->never_scopes, &at);
        if (outer && outer->thread == each->thread && each->start_ns < outer->end_ns && each->end_ns <= outer->end_ns)
            continue;
        vec_push(state->scratch, &found, at);
        outer = each;
    }
    return found;
}

static void arrange_steps(linker *state)
{
    vec_sort(state->scratch, &state->links->steps, compare_steps, state->links->trace);
    state->links->step_pieces.count = 0;
    cut_into_pieces(state);
}

/* A step that holds one of the server's takes its batch. True if each of the server's has a step to itself. The one at
 * either end need not, since a capture can begin or end inside a step. */
static bool take_batches(linker *state, const u32_vec *engine_steps)
{
    links *linked = state->links;
    const trace *whole = linked->trace;
    uint32_t *held = NEW_ARRAY(state->scratch, uint32_t, linked->steps.count);
    size_t hint = 0, placed = 0;
    bool is_one_each = true;
    EACH(at, engine_steps) {
        const span *range = &whole->spans.at[*at];
        uint32_t row = step_of(linked, range, &hint);
        if (row == NONE) {
            is_one_each &= at == engine_steps->at || at == &vec_last(engine_steps);
            continue;
        }
        bool is_alone = !held[row]++;
        linked->steps.at[row].engine_step = is_alone ? *at : NONE;
        linked->steps.at[row].batch =
            is_alone ? server_step_batch(name_slice(whole->names, range->name)) : (step_batch){0};
        is_one_each &= is_alone;
        placed++;
    }
    return is_one_each && (placed || !engine_steps->count);
}

void find_steps(linker *state)
{
    links *linked = state->links;
    const trace *whole = linked->trace;
    if (state->options->step_range)
        pick_by_glob(state, state->options->step_range);
    bool were_asked_for = linked->steps.count > 0;
    pick_by_kind(state, SPAN_RANGE, TRAIT_PROFILER_STEP);
    pick_by_kind(state, SPAN_STEP, 0);
    arrange_steps(state);
    u32_vec engine_steps = find_engine_steps(state);
    if (!take_batches(state, &engine_steps) && !were_asked_for) {
        linked->steps.count = 0;
        EACH(at, &engine_steps)
            add_step(state, *at);
        arrange_steps(state);
        take_batches(state, &engine_steps);
    }

    bool all_numbered = true;
    EACH(step, &linked->steps) {
        name_id name = whole->spans.at[step->span].name;
        all_numbered &=
            linked->traits[name] & TRAIT_PROFILER_STEP &&
            parse_integer(slice_from(name_slice(whole->names, name), strlen(TORCH_STEP_PREFIX)), &step->number);
    }
    for (size_t i = 0; !all_numbered && i < linked->steps.count; i++)
        linked->steps.at[i].number = (int64_t)i;
    if (!linked->steps.count)
        suggest_step_range(state);
}

static inline bool has_begun(const step_piece *piece, int64_t pid, int64_t time_ns)
{
    return piece->pid != pid ? piece->pid < pid : piece->start_ns <= time_ns;
}

uint32_t step_at(const links *linked, uint32_t thread, int64_t time_ns, size_t *hint, int64_t *until_ns)
{
    const step_piece *pieces = linked->step_pieces.at;
    size_t count = linked->step_pieces.count, from = *hint;
    assert(from < count);
    int64_t pid = linked->trace->threads.at[thread].pid;
    if (!has_begun(&pieces[from], pid, time_ns) || (from + 1 < count && has_begun(&pieces[from + 1], pid, time_ns))) {
        from = 0;
        for (size_t to = count; to - from > 1;) {
            size_t middle = from + (to - from) / 2;
            *(has_begun(&pieces[middle], pid, time_ns) ? &from : &to) = middle;
        }
        *hint = from;
    }
    *until_ns = from + 1 < count && pieces[from + 1].pid == pid ? pieces[from + 1].start_ns : INT64_MAX;
    /* A process's last piece is outside steps, so one without steps finds none. */
    return pieces[from].step;
}

uint32_t step_of(const links *linked, const span *one, size_t *hint)
{
    int64_t until_ns;
    return step_at(linked, one->thread, one->start_ns, hint, &until_ns);
}
