/* Gives Python frames to steps that were recorded without them.
 *
 * `opledger profile` records one further step with stacks, and stores its outline under "opledger_stacks": its spans
 * and its frames. Steps run the same code, so the starts and ends of the outline's spans are matched by name with those
 * of each step, and the frames are stretched to fit between them. Where a step ran other ops, only the frames that lie
 * around the whole difference are kept. */
#include "base/sort.h"
#include "read/kineto/kineto.h"
#include "semantics/torch.h"

enum {
    /* After a difference, this many edges in a row must agree. Fewer would be met by chance, as ops repeat. */
    AGREEING_EDGES = 6,
    /* A longer difference is not searched past, which bounds the time. What follows it is matched from the end. */
    LONGEST_DIFFERENCE = 256,
    /* Real stacks are far shallower, so this only bounds the memory that a damaged outline can ask for. */
    MOST_FRAMES_FOR_A_SPAN = 64,
};

typedef struct {
    int64_t time_ns;
    name_id name;
    bool is_end;
} edge;

typedef struct {
    int64_t outline_ns, step_ns;
    bool follows_difference;
} match;

typedef VEC(edge) edge_list;

typedef struct {
    trace *trace;
    arena *scratch;
    edge_list outline, step;
    VEC(const span *) open;
    VEC(match) matches;
} borrower;

/* ---- Reading the outline ---- */

/* False at the end of the list, or at what is not a name's index, a start and an end. */
static bool next_interval(json_cursor *numbers, const name_id *names, size_t name_count, span *out)
{
    int64_t row[3];
    json_token number;
    for (size_t at = 0; at < COUNT_OF(row); at++)
        if (!json_next_element(numbers, &number) || !json_integer(number, &row[at]) || row[at] < 0)
            return false;
    if ((uint64_t)row[0] >= name_count || !times_are_usable(row[1], row[2]))
        return false;
    *out = (span){.start_ns = row[1], .end_ns = row[2], .name = names[row[0]]};
    return true;
}

void kineto_take_outline(trace *whole, json_token member)
{
    if (!trace_keeps_frames(whole))
        return;
    VEC(name_id) names = {0};
    json_cursor each = json_enter(json_get(member, "names"));
    for (json_token name; json_next_element(&each, &name);)
        vec_push(whole->arena, &names, trace_name(whole, json_text(name, &whole->scratch)));
    span added;
    for (each = json_enter(json_get(member, "spans")); next_interval(&each, names.at, names.count, &added);)
        vec_push(whole->arena, &whole->outline_spans, added);
    for (each = json_enter(json_get(member, "frames")); next_interval(&each, names.at, names.count, &added);)
        vec_push(whole->arena, &whole->outline_frames, added);
}

/* ---- Matching it with a step ---- */

static void add_edge(borrower *state, edge_list *edges, edge added)
{
    added.time_ns = edges->count ? MAX(added.time_ns, vec_last(edges).time_ns) : added.time_ns;
    vec_push(state->scratch, edges, added);
}

static void close_spans(borrower *state, edge_list *edges, int64_t until_ns)
{
    for (; state->open.count && vec_last(&state->open)->end_ns <= until_ns; state->open.count--)
        add_edge(state, edges, (edge){vec_last(&state->open)->end_ns, vec_last(&state->open)->name, true});
}

/* Of spans in order of start. Ops inside PyTorch's own ops are not in the outline, and collections come at random. */
static void list_edges(borrower *state, edge_list *edges, const span *spans, size_t count)
{
    const names *pool = state->trace->names;
    edges->count = 0;
    for (const span *each = spans; each < spans + count; each++) {
        close_spans(state, edges, each->start_ns);
        if ((state->open.count && slice_starts(name_slice(pool, vec_last(&state->open)->name), "aten::")) ||
            slice_is(name_slice(pool, each->name), "Python GC"))
            continue;
        add_edge(state, edges, (edge){each->start_ns, each->name, false});
        vec_push(state->scratch, &state->open, each);
    }
    close_spans(state, edges, INT64_MAX);
}

static bool edges_agree(const borrower *state, size_t in_outline, size_t in_step, size_t count)
{
    if (in_outline + count > state->outline.count || in_step + count > state->step.count)
        return false;
    for (size_t at = 0; at < count; at++) {
        const edge *a = &state->outline.at[in_outline + at], *b = &state->step.at[in_step + at];
        if (a->name != b->name || a->is_end != b->is_end)
            return false;
    }
    return true;
}

/* Moves both places to the nearest at which the two agree again. */
static bool pass_difference(const borrower *state, size_t *in_outline, size_t *in_step)
{
    for (size_t skipped = 1; skipped <= LONGEST_DIFFERENCE; skipped++) {
        for (size_t of_outline = 0; of_outline <= skipped; of_outline++) {
            if (edges_agree(state, *in_outline + of_outline, *in_step + skipped - of_outline, AGREEING_EDGES)) {
                *in_outline += of_outline;
                *in_step += skipped - of_outline;
                return true;
            }
        }
    }
    return false;
}

static void add_match(borrower *state, match added)
{
    if (state->matches.count) {
        added.outline_ns = MAX(added.outline_ns, vec_last(&state->matches).outline_ns);
        added.step_ns = MAX(added.step_ns, vec_last(&state->matches).step_ns);
    }
    vec_push(state->scratch, &state->matches, added);
}

static void match_edges(borrower *state, const span *outline, const span *step)
{
    const edge_list *a = &state->outline, *b = &state->step;
    size_t tail = 0, in_outline = 0, in_step = 0, next_a = 0, next_b = 0;
    while (tail < MIN(a->count, b->count) && edges_agree(state, a->count - tail - 1, b->count - tail - 1, 1))
        tail++;
    state->matches.count = 0;
    add_match(state, (match){outline->start_ns, step->start_ns, false});
    while (in_outline < a->count && in_step < b->count) {
        bool agrees = edges_agree(state, in_outline, in_step, 1) || pass_difference(state, &in_outline, &in_step);
        if (!agrees) {
            size_t left = MIN(tail, MIN(a->count - in_outline, b->count - in_step));
            if (!left)
                break;
            in_outline = a->count - left;
            in_step = b->count - left;
        }
        add_match(state, (match){a->at[in_outline].time_ns, b->at[in_step].time_ns,
                                 in_outline != next_a || in_step != next_b});
        next_a = ++in_outline;
        next_b = ++in_step;
    }
    add_match(state, (match){outline->end_ns, step->end_ns, next_a != a->count || next_b != b->count});
}

/* A frame that begins or ends within a difference is shortened, so that it holds none of it. */
static int64_t time_in_step(const borrower *state, int64_t outline_ns, bool is_end)
{
    size_t from = 0;
    for (size_t to = state->matches.count - 1; to - from > 1;) {
        size_t middle = from + (to - from) / 2;
        *(state->matches.at[middle].outline_ns <= outline_ns ? &from : &to) = middle;
    }
    const match *before = &state->matches.at[from], *after = before + 1;
    if (outline_ns <= before->outline_ns)
        return before->step_ns;
    if (outline_ns >= after->outline_ns)
        return after->step_ns;
    if (after->follows_difference)
        return is_end ? before->step_ns : after->step_ns;
    double share = (double)(outline_ns - before->outline_ns) / (double)(after->outline_ns - before->outline_ns);
    return before->step_ns + (int64_t)(share * (double)(after->step_ns - before->step_ns));
}

static void lend_to_step(borrower *state, const span *step, size_t inner_count)
{
    trace *whole = state->trace;
    list_edges(state, &state->step, step + 1, inner_count);
    match_edges(state, whole->outline_spans.at, step);
    EACH(frame, &whole->outline_frames) {
        span added = {.start_ns = time_in_step(state, frame->start_ns, false),
                      .end_ns = time_in_step(state, frame->end_ns, true),
                      .name = frame->name,
                      .thread = step->thread,
                      .kind = SPAN_FRAME};
        if (added.start_ns < added.end_ns)
            vec_push(whole->arena, &whole->frames, added);
    }
}

static int compare_spans(const void *a, const void *b, const void *context)
{
    (void)context;
    const span *x = a, *y = b;
    return x->thread != y->thread       ? COMPARE(x->thread, y->thread)
           : x->start_ns != y->start_ns ? COMPARE(x->start_ns, y->start_ns)
                                        : COMPARE(y->end_ns, x->end_ns);
}

void kineto_borrow_frames(trace *whole)
{
    if (!whole->outline_spans.count || whole->frames.count)
        return;
    borrower state = {.trace = whole, .scratch = arena_child(whole->arena)};
    list_edges(&state, &state.outline, whole->outline_spans.at + 1, whole->outline_spans.count - 1);
    VEC(span) spans = {0};
    EACH(each, &whole->spans)
        if (each->kind != SPAN_CALL && !each->left_open)
            vec_push(state.scratch, &spans, *each);
    vec_sort(state.scratch, &spans, compare_spans, NULL);
    size_t frames_left = MOST_FRAMES_FOR_A_SPAN * spans.count + whole->outline_frames.count;
    for (size_t at = 0, end; at < spans.count && frames_left >= whole->outline_frames.count; at = end) {
        const span *step = &spans.at[at];
        end = at + 1;
        if (step->kind != SPAN_RANGE || !slice_starts(name_slice(whole->names, step->name), TORCH_STEP_PREFIX))
            continue;
        while (end < spans.count && spans.at[end].thread == step->thread && spans.at[end].start_ns < step->end_ns)
            end++;
        lend_to_step(&state, step, end - at - 1);
        frames_left -= whole->outline_frames.count;
    }
    whole->has_borrowed_frames = true;
    arena_clear(state.scratch);
}
