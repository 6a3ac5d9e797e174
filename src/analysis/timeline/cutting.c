/* Cuts steps out of a ledger. Bars are first laid out as drafts, whose `subject` is the row of their event, span, frame
 * or idle stretch. Only those that are left after merging are described, and copied out of the trace. */
#include "analysis/timeline/excerpt.h"
#include "base/sort.h"
#include "base/units.h"
#include "link/geometry.h"

/* A step keeps its busiest tracks. A program with more threads or streams than these uses pools of like ones. */
static const size_t most_tracks[TRACK_TYPE_COUNT] = {
    [TRACK_STREAM] = 48, [TRACK_IDLE] = 16, [TRACK_THREAD] = 12, [TRACK_SOURCES] = 12};

typedef struct {
    gap_piece piece;
    gap_cause cause;
    name_id holder;
    code_source source;
    bool is_short;
} idle_stretch;

typedef struct {
    excerpt *out;
    arena *owner, *scratch;
    const ledger *ledger;
    const selection *chosen;
    const uint32_t *step_rows;
    size_t most_bars;
    VEC(idle_stretch) idle;
    text remark;
    uint8_t *span_details; /* For each name: that of detail_of_span() plus one, or 0. */
} cutter;

static void widen_step(const cutter *state, uint32_t step_row, int64_t start_ns, int64_t end_ns)
{
    for (size_t at = 0; at < state->out->steps.count; at++) {
        step_excerpt *step = &state->out->steps.at[at];
        if (state->step_rows[at] != step_row && state->step_rows[at] != NONE)
            continue;
        step->start_ns = MIN(step->start_ns, start_ns);
        step->end_ns = MAX(step->end_ns, end_ns);
    }
}

/* Idle time counts in the step that it holds up, even where it lies before that step's range. */
static void widen_by_gap(void *context, const gap *found)
{
    const cutter *state = context;
    EACH(piece, &found->pieces)
        if (!gap_is_outside_window(state->ledger, found))
            widen_step(state, piece->step, piece->start_ns, piece->end_ns);
}

static void bound_steps(cutter *state)
{
    const trace *whole = state->ledger->trace;
    const links *linked = state->ledger->links;
    for (size_t at = 0; at < state->out->steps.count; at++) {
        uint32_t row = state->step_rows[at];
        const span *range = row == NONE ? NULL : &whole->spans.at[linked->steps.at[row].span];
        bool is_whole = range && !is_outside_window(linked, range->start_ns);
        state->out->steps.at[at].start_ns = is_whole ? range->start_ns : TIME_LIMIT_NS;
        state->out->steps.at[at].end_ns =
            is_whole && !is_outside_window(linked, range->end_ns) ? range->end_ns : -TIME_LIMIT_NS;
    }
    for (size_t at = 0; at < whole->events.count; at++) {
        const device_event *event = &whole->events.at[at];
        uint32_t launch = linked->events[at].launch;
        int64_t launch_ns = launch == NONE || linked->has_window ? event->start_ns : whole->spans.at[launch].start_ns;
        if (!is_outside_window(linked, event->start_ns))
            widen_step(state, linked->events[at].step, MIN(launch_ns, event->start_ns), event->end_ns);
    }
    visit_gaps(state->ledger, state->scratch, widen_by_gap, state);
    size_t hint = 0;
    for (size_t at = 0; !whole->events.count && at < whole->spans.count; at++) {
        const span *one = &whole->spans.at[at];
        /* A capture without steps is bounded by all its spans, since a recording may have no ops. */
        bool counts = one->kind == SPAN_OP || state->step_rows[0] == NONE;
        if (counts && one->origin != SPAN_IS_ASYNCHRONOUS && !is_outside_window(linked, one->start_ns))
            widen_step(state, step_of(linked, one, &hint), one->start_ns, one->end_ns);
    }
}

static bool touches(const step_excerpt *step, int64_t start_ns, int64_t end_ns)
{
    return start_ns == end_ns ? start_ns >= step->start_ns && end_ns <= step->end_ns
                              : start_ns < step->end_ns && end_ns > step->start_ns;
}

static bool touches_any(const cutter *state, int64_t start_ns, int64_t end_ns)
{
    EACH(step, &state->out->steps)
        if (touches(step, start_ns, end_ns))
            return true;
    return false;
}

static void add_to_step(const cutter *state, step_excerpt *step, track_key key, bar draft)
{
    add_bar(step, state->scratch, key, draft);
    if (step->bars > 2 * state->most_bars)
        merge_bars(step, state->most_bars);
}

/* Steps overlap in time, since the host runs ahead, so one bar may go to several. */
static void add_draft(const cutter *state, track_key key, bar draft, uint32_t step_row)
{
    for (size_t at = 0; at < state->out->steps.count; at++) {
        step_excerpt *step = &state->out->steps.at[at];
        if (!touches(step, draft.start_ns, draft.end_ns))
            continue;
        bar added = draft;
        added.is_aside |= state->step_rows[at] != NONE && state->step_rows[at] != step_row;
        add_to_step(state, step, key, added);
    }
}

static void draft_events(const cutter *state)
{
    const trace *whole = state->ledger->trace;
    for (size_t position = 0; position < whole->events.count; position++) {
        uint32_t at = state->ledger->order[position];
        const device_event *event = &whole->events.at[at];
        const event_links *found = &state->ledger->links->events[at];
        if (!touches_any(state, event->start_ns, event->end_ns))
            continue;
        bar draft = {.start_ns = event->start_ns,
                     .end_ns = event->end_ns,
                     .lead_ns = found->launch == NONE ? 0 : event->start_ns - whole->spans.at[found->launch].start_ns,
                     .subject = at,
                     .is_aside = !selects_event(state->chosen, state->ledger, at)};
        add_draft(state, (track_key){event->stream, event->device, TRACK_STREAM}, draft, found->step);
    }
}

static bool is_plain_detail(uint8_t detail)
{
    return detail == DETAIL_OPS || detail == DETAIL_PYTHON;
}

/* A host that is merely busy goes in and out of ops all the time, so those pieces make one stretch. It has the detail
 * with more time, and the owner of its longest piece. Returns how many pieces it takes. */
static size_t join_pieces(const gap_piece *first, size_t most, gap_piece *joined)
{
    size_t count = 0;
    int64_t in_ops_ns = 0;
    for (; count < most && first[count].step == first->step &&
           (first[count].detail == first->detail ||
            (is_plain_detail(first->detail) && is_plain_detail(first[count].detail)));
         count++)
        in_ops_ns += first[count].detail == DETAIL_OPS ? first[count].end_ns - first[count].start_ns : 0;
    *joined = *longest_piece(first, count);
    joined->start_ns = first->start_ns;
    joined->end_ns = first[count - 1].end_ns;
    if (is_plain_detail(first->detail))
        joined->detail = in_ops_ns > (joined->end_ns - joined->start_ns) / 2 ? DETAIL_OPS : DETAIL_PYTHON;
    return count;
}

static void draft_gap(void *context, const gap *found)
{
    cutter *state = context;
    if (!touches_any(state, found->start_ns, found->end_ns))
        return;
    track_key key = {0, state->ledger->trace->events.at[found->event].device, TRACK_IDLE};
    for (size_t at = 0; at < found->pieces.count;) {
        idle_stretch added = {.cause = found->cause, .is_short = found->end_ns - found->start_ns < SHORT_GAP_NS};
        at += join_pieces(&found->pieces.at[at], found->pieces.count - at, &added.piece);
        /* A gap knows only what held up its longest part. */
        if (found->longest->start_ns >= added.piece.start_ns && found->longest->end_ns <= added.piece.end_ns) {
            added.holder = gap_holder_name(state->ledger, found);
            added.source = found->source;
        }
        bar draft = {.start_ns = added.piece.start_ns,
                     .end_ns = added.piece.end_ns,
                     .subject = (uint32_t)state->idle.count,
                     .is_aside = !selects_gap_piece(state->chosen, state->ledger, found, &added.piece)};
        vec_push(state->scratch, &state->idle, added);
        add_draft(state, key, draft, added.piece.step);
    }
}

static void draft_spans(const cutter *state)
{
    const trace *whole = state->ledger->trace;
    const links *linked = state->ledger->links;
    size_t hint = 0;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        const span *one = &whole->spans.at[at];
        if (!touches_any(state, one->start_ns, one->end_ns))
            continue;
        bar draft = {.start_ns = one->start_ns,
                     .end_ns = one->end_ns,
                     .subject = at,
                     .is_aside = !selects_span(state->chosen, linked, at, &hint)};
        track_key key = {whole->threads.at[one->thread].tid, -1 - (int32_t)one->thread, TRACK_THREAD};
        add_draft(state, key, draft, step_of(linked, one, &hint));
    }
}

/* A frame belongs to every step that it touches, since it may hold the whole training loop. */
static void draft_source(const cutter *state, uint32_t frame, int64_t start_ns, int64_t end_ns)
{
    const trace *whole = state->ledger->trace;
    uint32_t thread = whole->frames.at[frame].thread;
    track_key key = {whole->threads.at[thread].tid, -1 - (int32_t)thread, TRACK_SOURCES};
    EACH(step, &state->out->steps)
        if (start_ns < end_ns && touches(step, start_ns, end_ns))
            add_to_step(state, step, key, (bar){.start_ns = start_ns, .end_ns = end_ns, .subject = frame});
}

/* All the Python frames would bury the ops, so a thread gets one row with the innermost frame of the user's own. */
static void draft_sources(const cutter *state)
{
    const source_map *map = state->ledger->sources;
    const span *frames = state->ledger->trace->frames.at;
    u32_vec open = {0};
    int64_t now_ns = INT64_MIN;
    /* Borrowed frames were recorded in another step, so their times are not those of these steps. */
    for (size_t position = 0; map && !state->ledger->trace->has_borrowed_frames && position <= map->sorted.count;
         position++) {
        uint32_t at = position < map->sorted.count ? map->sorted.order[position] : NONE;
        if (at != NONE && map->frames[at].user != at)
            continue;
        for (; open.count; open.count--) {
            const span *inner = &frames[vec_last(&open)];
            bool holds_next = at != NONE && frames[at].thread == inner->thread && frames[at].start_ns < inner->end_ns;
            draft_source(state, vec_last(&open), now_ns, holds_next ? frames[at].start_ns : inner->end_ns);
            if (holds_next)
                break;
            now_ns = MAX(now_ns, inner->end_ns);
        }
        if (at != NONE) {
            vec_push(state->scratch, &open, at);
            now_ns = frames[at].start_ns;
        }
    }
}

static name_id kept_name(const cutter *state, name_id name)
{
    return name ? names_add(state->out->names, name_slice(state->ledger->trace->names, name)) : 0;
}

static uint32_t kept_owner(const cutter *state, name_id module, phase in_phase, code_source source)
{
    bar_owner owner = {kept_name(state, module), kept_name(state, source.user), kept_name(state, source.library),
                       in_phase};
    return map_intern(state->owner, &state->out->owners, &owner);
}

static name_id remark_on_event(cutter *state, uint32_t at)
{
    const device_event *event = &state->ledger->trace->events.at[at];
    launch_geometry geometry = event_geometry(state->ledger->links, at);
    dimensions_text spelled;
    text *out = &state->remark;
    out->count = 0;
    if (event->kind == KIND_COPY && event->bytes > 0)
        text_printf(out, "; %s", as_bytes((double)event->bytes).text);
    if (host_memory_names[event->host_memory])
        text_printf(out, "; %s memory", host_memory_names[event->host_memory]);
    if (spell_dimensions(&spelled, geometry.grid))
        text_printf(out, "; grid %s", spelled.text);
    if (spell_dimensions(&spelled, geometry.block))
        text_printf(out, "; block %s", spelled.text);
    if (geometry.registers != UNKNOWN)
        text_printf(out, "; %s registers", as_count((double)geometry.registers).text);
    if (geometry.shared_bytes > 0)
        text_printf(out, "; %s shared", as_bytes((double)geometry.shared_bytes).text);
    return out->count ? names_add(state->out->names, slice_from(text_slice(out), strlen("; "))) : 0;
}

static name_id shapes_of(const cutter *state, uint32_t attributes_at)
{
    return kept_name(state, state->ledger->trace->attributes.at[attributes_at].shapes);
}

static bar_subject describe_event(cutter *state, uint32_t at, uint32_t *owner)
{
    const trace *whole = state->ledger->trace;
    const device_event *event = &whole->events.at[at];
    const event_links *found = &state->ledger->links->events[at];
    uint32_t op = event_op(state->ledger->links, at);
    const span *launch = found->launch == NONE ? NULL : &whole->spans.at[found->launch];
    *owner = kept_owner(state, found->owner.module, found->owner.phase, event_source(state->ledger->sources, at));
    bar_subject subject = {.launch_thread = launch ? launch->thread : 0, .shape = event->kind};
    subject.name = kept_name(state, event->name);
    subject.op = kept_name(state, found->op);
    subject.shapes = shapes_of(state, op == NONE ? event->attributes : whole->spans.at[op].attributes);
    subject.remark = remark_on_event(state, at);
    subject.launch = launch ? kept_name(state, launch->name) : 0;
    return subject;
}

static bar_subject describe_idle(const cutter *state, const idle_stretch *idle, uint32_t *owner)
{
    const char *detail = detail_names[idle->piece.detail];
    *owner = kept_owner(state, idle->piece.module, idle->piece.phase, idle->source);
    return (bar_subject){.name = detail ? names_add(state->out->names, slice_of(detail)) : 0,
                         .op = kept_name(state, idle->holder),
                         .remark = names_add(state->out->names, slice_of(cause_names[idle->cause])),
                         .shape = SHAPE_IDLE,
                         .detail = idle->piece.detail,
                         .is_short_gap = idle->is_short};
}

/* The detail that idle time would have in a span of that name, where the name tells; else DETAIL_NONE. */
static uint8_t detail_of_span(const cutter *state, name_id name)
{
    uint8_t *known = &state->span_details[name];
    if (!*known) {
        activity doing = activity_of(name_slice(state->ledger->trace->names, name));
        *known = 1 + (doing == ACTIVITY_DATA         ? DETAIL_DATA
                      : doing == ACTIVITY_COMPILING  ? DETAIL_COMPILATION
                      : doing == ACTIVITY_COLLECTING ? DETAIL_COLLECTION
                      : doing == ACTIVITY_ALLOCATING ? DETAIL_ALLOCATION
                                                     : DETAIL_NONE);
    }
    return *known - 1;
}

static bar_subject describe_span(const cutter *state, uint32_t at, uint32_t *owner)
{
    static const bar_shape shapes[] = {
        [SPAN_STEP] = SHAPE_RANGE,    [SPAN_REQUEST] = SHAPE_RANGE, [SPAN_RANGE] = SHAPE_RANGE,
        [SPAN_MODULE] = SHAPE_MODULE, [SPAN_FRAME] = SHAPE_RANGE,   [SPAN_OP] = SHAPE_OP,
        [SPAN_CALL] = SHAPE_CALL};
    const links *linked = state->ledger->links;
    const span *one = &linked->trace->spans.at[at];
    ownership owned = span_surroundings(linked, at)->owner;
    uint32_t op = span_op(linked, at);
    *owner = kept_owner(state, owned.module, owned.phase, span_source(state->ledger->sources, at));
    return (bar_subject){.name = kept_name(state, one->name),
                         .op = op == NONE ? 0 : kept_name(state, linked->trace->spans.at[op].name),
                         .shapes = shapes_of(state, one->attributes),
                         .shape = shapes[one->kind],
                         .detail = detail_of_span(state, one->name)};
}

static bar_subject describe_frame(const cutter *state, uint32_t at, uint32_t *owner)
{
    name_id name = state->ledger->trace->frames.at[at].name;
    *owner = kept_owner(state, 0, PHASE_UNKNOWN, (code_source){.user = name});
    return (bar_subject){.name = kept_name(state, name), .shape = SHAPE_SOURCE};
}

static bar_row copy_row(cutter *state, const bar_row *drafts, track_type type)
{
    bar_row row = {NEW_ARRAY(state->owner, bar, drafts->count), drafts->count, drafts->count};
    for (size_t at = 0; at < row.count; at++) {
        bar *copy = &row.at[at];
        *copy = drafts->at[at];
        bar_subject subject = type == TRACK_STREAM ? describe_event(state, copy->subject, &copy->owner)
                              : type == TRACK_IDLE ? describe_idle(state, &state->idle.at[copy->subject], &copy->owner)
                              : type == TRACK_SOURCES ? describe_frame(state, copy->subject, &copy->owner)
                                                      : describe_span(state, copy->subject, &copy->owner);
        copy->subject = map_intern(state->owner, &state->out->subjects, &subject);
    }
    return row;
}

static int compare_busyness(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const bar_track *)b)->events, ((const bar_track *)a)->events);
}

static void drop_quiet_tracks(const cutter *state, step_excerpt *step)
{
    size_t seen[TRACK_TYPE_COUNT] = {0}, kept = 0;
    vec_sort(state->scratch, &step->tracks, compare_busyness, NULL);
    EACH(track, &step->tracks) {
        if (seen[track->key.type]++ < most_tracks[track->key.type]) {
            step->tracks.at[kept++] = *track;
            continue;
        }
        step->left_out += track->events;
        EACH(row, &track->rows)
            step->bars -= row->count;
    }
    step->tracks.count = kept;
}

static void copy_step(cutter *state, step_excerpt *step)
{
    drop_quiet_tracks(state, step);
    merge_bars(step, state->most_bars);
    __typeof__(step->tracks) drafts = step->tracks;
    step->tracks = (__typeof__(step->tracks)){0};
    EACH(draft, &drafts) {
        bar_track *track = map_row(state->owner, &step->tracks, &draft->key);
        track->events = draft->events;
        EACH(row, &draft->rows)
            vec_push(state->owner, &track->rows, copy_row(state, row, draft->key.type));
    }
}

void cut_excerpt(excerpt *out, arena *owner, const ledger *ledger, const selection *chosen, const uint32_t *step_rows,
                 size_t most_bars)
{
    arena *scratch = arena_child(ledger->trace->arena);
    cutter state = {out, owner, scratch, ledger, chosen, step_rows, most_bars, .remark = {.arena = scratch}};
    state.span_details = NEW_ARRAY(scratch, uint8_t, names_count(ledger->trace->names));
    bound_steps(&state);
    draft_events(&state);
    visit_gaps(ledger, scratch, draft_gap, &state);
    draft_spans(&state);
    draft_sources(&state);
    size_t kept = 0;
    EACH(step, &out->steps) {
        if (step->start_ns >= step->end_ns)
            continue;
        step->time_ns = step->time_ns ? step->time_ns : step->end_ns - step->start_ns;
        copy_step(&state, step);
        out->steps.at[kept++] = *step;
    }
    out->steps.count = kept;
    arena_clear(scratch);
}
