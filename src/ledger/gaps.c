/* Walks each device's events in order. The launch of the event that ends a gap gives the gap's cause. A gap that
 * waited for the host is cut wherever the launching thread's span, step or activity changes. */
#include "ledger/gaps.h"

#include <assert.h>

#include "ledger/gap_sources.h"
#include "ledger/host_totals.h"

/* An idle device starts a launched event within microseconds. After a millisecond, something other than the launch held
 * the event back, such as work that the capture did not record. */
enum { LONGEST_LAUNCH_DELAY_NS = 1000000 };

/* A device starts queued work within microseconds. Far longer, beside a replay, means that its kernels are missing. */
enum { SUSPICIOUS_QUEUE_NS = 100000, CLOCK_SKEW_NS = 5000 };

const char *const cause_names[CAUSE_COUNT] = {"unknown", "host", "queued"};
const char *const detail_names[DETAIL_COUNT] = {
    NULL,         "runtime queue", "around graph replay", "data loading", "compilation", "garbage collection",
    "allocation", "after sync",    "inside ops",          "python",       "profiler",    "lost kernels"};

typedef struct {
    const ledger *ledger;
    arena *scratch;
    span_cursor cursor, special;
    source_cursor sources;
    uint32_t last_blocked; /* a position near the next that find_sync() seeks */
    uint32_t last_event;   /* whose end began the gap */
    size_t step_hint;
    int64_t lost_from_ns; /* From then on a lost kernel may have filled the gap; INT64_MAX if none can have. */
    int64_t sync_until_ns;
    host_stay stay;
    bool passes_over_spans; /* Then nobody asks for the longest stay in one. */
    host_totals *totals;    /* NULL while spans are walked one by one. */
    gap found;
    void (*visit)(void *context, const gap *found);
    void *context;
} gap_finder;

static void add_piece(gap_finder *finder, int64_t start_ns, int64_t end_ns, ownership owner, uint32_t step,
                      gap_detail detail)
{
    append_piece(finder->scratch, &finder->found.pieces,
                 (gap_piece){start_ns, end_ns, owner.module, step, owner.phase, (uint8_t)detail, false});
}

const gap_piece *longest_piece(const gap_piece *pieces, size_t count)
{
    const gap_piece *longest = NULL;
    for (const gap_piece *each = pieces; each < pieces + count; each++)
        if (!each->is_total && (!longest || each->end_ns - each->start_ns > longest->end_ns - longest->start_ns))
            longest = each;
    assert(longest);
    return longest;
}

/* Had the thread not waited for the device to drain, it would have been ahead by the time that it waited. So that
 * much of the gap, and no more, is the price of the call. */
static void find_sync(gap_finder *finder, uint32_t thread)
{
    const span_order *blocked = &finder->ledger->activities->blocked;
    int64_t start_ns = finder->found.start_ns;
    uint32_t after = finder->last_blocked = order_seek(blocked, thread, start_ns, finder->last_blocked);
    const span *call = after > blocked->thread_start[thread] ? &blocked->spans[blocked->order[after - 1]] : NULL;
    if (call && call->activity == ACTIVITY_BLOCKED && call->end_ns >= start_ns - CLOCK_SKEW_NS)
        finder->sync_until_ns = start_ns + MIN(start_ns - call->start_ns, finder->found.end_ns - start_ns);
}

/* A lost kernel ran between two recorded ones if it was launched between them. `next` is NONE for the closing gap. */
static void find_lost_launch(gap_finder *finder, uint32_t next)
{
    const links *linked = finder->ledger->links;
    const i64_vec *lost = &linked->lost_launches_ns;
    finder->lost_from_ns = INT64_MAX;
    if (!lost->count)
        return;
    uint32_t before = finder->last_event == next ? NONE : linked->events[finder->last_event].launch;
    uint32_t after = next == NONE ? NONE : linked->events[next].launch;
    int64_t from_ns = before == NONE ? INT64_MIN : linked->trace->spans.at[before].start_ns;
    size_t first = 0;
    for (size_t to = lost->count; first < to;) {
        size_t middle = first + (to - first) / 2;
        if (lost->at[middle] <= from_ns)
            first = middle + 1;
        else
            to = middle;
    }
    if (first < lost->count && (after == NONE || lost->at[first] < linked->trace->spans.at[after].start_ns))
        finder->lost_from_ns = lost->at[first];
}

/* Shortens *until_ns to when the answer may change. */
static gap_detail find_host_detail(gap_finder *finder, uint32_t thread, bool in_op, int64_t time_ns, int64_t *until_ns)
{
    static const gap_detail details[] = {[ACTIVITY_DATA] = DETAIL_DATA,
                                         [ACTIVITY_COMPILING] = DETAIL_COMPILATION,
                                         [ACTIVITY_COLLECTING] = DETAIL_COLLECTION,
                                         [ACTIVITY_ALLOCATING] = DETAIL_ALLOCATION,
                                         [ACTIVITY_PROFILER] = DETAIL_PROFILER};
    if (time_ns >= finder->lost_from_ns)
        return DETAIL_LOST_KERNELS;
    *until_ns = MIN(*until_ns, finder->lost_from_ns);
    int64_t changes_ns;
    uint32_t special = span_open_at(&finder->special, thread, time_ns, &changes_ns);
    *until_ns = MIN(*until_ns, changes_ns);
    if (special != NONE)
        return details[finder->special.sorted->spans[special].activity];
    if (time_ns >= finder->sync_until_ns)
        return in_op ? DETAIL_OPS : DETAIL_PYTHON;
    *until_ns = MIN(*until_ns, finder->sync_until_ns);
    return DETAIL_AFTER_SYNC;
}

static inline gap_detail host_detail(gap_finder *finder, uint32_t thread, bool in_op, int64_t time_ns,
                                     int64_t *until_ns)
{
    return finder->ledger->activities ? find_host_detail(finder, thread, in_op, time_ns, until_ns) : DETAIL_NONE;
}

/* Most spans are charged like the one around them. This passes over those that follow the open one, and returns when
 * the thread may first be charged otherwise, or else `to_ns`. */
static inline int64_t charged_alike_until(const gap_finder *finder, uint32_t thread, uint32_t open, bool needs_op,
                                          int64_t to_ns)
{
    const links *linked = finder->ledger->links;
    const span_order *sorted = &linked->sorted;
    uint32_t around = open == NONE ? 0 : linked->around[open];
    to_ns = open == NONE ? to_ns : MIN(to_ns, sorted->spans[open].end_ns);
    const uint32_t *next = sorted->order + sorted->thread_start[thread] + finder->cursor.threads[thread].next;
    for (const uint32_t *end = sorted->order + sorted->thread_start[thread + 1];
         next < end && sorted->spans[*next].start_ns < to_ns; next++)
        if (linked->around[*next] != around || (needs_op && linked->op[*next] == NONE))
            return sorted->spans[*next].start_ns;
    return to_ns;
}

/* A host_walker. Whatever decides its outcome must be in `terms` or be one of the turns, or kept totals go wrong. */
static void walk_host_time(void *context, const wait_terms *terms, int64_t from_ns, int64_t to_ns, piece_list *pieces,
                           host_stay *longest)
{
    gap_finder *finder = context;
    const links *linked = finder->ledger->links;
    const span *spans = linked->trace->spans.at;
    uint32_t thread = terms->thread, step = NONE;
    int64_t step_until_ns = terms->follows_steps ? INT64_MIN : INT64_MAX;
    for (int64_t time_ns = from_ns, until_ns; time_ns < to_ns; time_ns = until_ns) {
        uint32_t open = span_open_at(&finder->cursor, thread, time_ns, &until_ns);
        if (time_ns >= step_until_ns)
            step = step_at(linked, thread, time_ns, &finder->step_hint, &step_until_ns);
        until_ns = MIN(MIN(until_ns, step_until_ns), to_ns);
        const surroundings *here = open == NONE ? &linked->surroundings.at[0] : span_surroundings(linked, open);
        bool has_op = open != NONE && ((linked->op[open] != NONE) | (spans[open].kind == SPAN_OP));
        bool is_bare = (open == NONE) | here->is_borrowed | (!here->path & !has_op);
        bool in_op = has_op || (open != NONE && spans[open].kind == SPAN_CALL);
        gap_detail detail = host_detail(finder, thread, in_op, time_ns, &until_ns);
        bool ops_matter = terms->keeps_bare_time && !here->path;
        if (finder->passes_over_spans && (has_op || !ops_matter))
            until_ns = charged_alike_until(finder, thread, open, ops_matter, MIN(step_until_ns, to_ns));
        ownership owner = is_bare && terms->keeps_bare_time
                              ? (ownership){.module = terms->bare_module, .phase = terms->bare_phase}
                              : here->owner;
        append_piece(finder->scratch, pieces,
                     (gap_piece){time_ns, until_ns, owner.module, step == NONE ? terms->event_step : step, owner.phase,
                                 (uint8_t)detail, false});
        if (until_ns - time_ns > longest->length_ns)
            *longest = (host_stay){until_ns - time_ns, time_ns + (until_ns - time_ns) / 2, open};
    }
}

/* Charges the gap up to `end_ns` to whatever the thread was in. `next` is NULL for the gap that closes the window. */
static void divide_host_wait(gap_finder *finder, uint32_t thread, int64_t end_ns, const event_links *next)
{
    gap *found = &finder->found;
    found->thread = thread;
    found->launched_ns = next ? end_ns : INT64_MAX;
    wait_terms terms = {.thread = thread,
                        .event_step = finder->ledger->links->events[found->event].step,
                        .follows_steps = next != NULL};
    /* The autograd thread has nothing open between its nodes, and that is still the backward pass. */
    if (next && (next->owner.phase == PHASE_BACKWARD || next->owner.phase == PHASE_RECOMPUTE)) {
        terms.keeps_bare_time = true;
        terms.bare_module = next->owner.module;
        terms.bare_phase = next->owner.phase;
    }
    finder->sync_until_ns = INT64_MIN;
    if (finder->ledger->activities)
        find_sync(finder, thread);
    if (finder->totals)
        add_host_time(finder->totals, terms, (int64_t[TURN_COUNT]){finder->sync_until_ns, finder->lost_from_ns},
                      found->start_ns, end_ns, &found->pieces, &finder->stay);
    else
        walk_host_time(finder, &terms, found->start_ns, end_ns, &found->pieces, &finder->stay);
    found->held_by = finder->stay.span;
}

static void divide_host_gap(gap_finder *finder, const event_links *next)
{
    gap *found = &finder->found;
    const span *launch = &finder->ledger->trace->spans.at[next->launch];
    int64_t launched_ns = MIN(MAX(launch->start_ns, found->start_ns), found->end_ns), until_ns;
    /* The launch itself held the device up, unless something else took longer. */
    finder->stay = (host_stay){(found->end_ns - launched_ns) / 2, launched_ns, next->launch};
    divide_host_wait(finder, launch->thread, launched_ns, next);
    for (int64_t time_ns = launched_ns; time_ns < found->end_ns; time_ns = until_ns) {
        until_ns = found->end_ns;
        gap_detail detail = host_detail(finder, launch->thread, true, time_ns, &until_ns);
        add_piece(finder, time_ns, until_ns, next->owner, next->step, detail);
    }
}

static gap_detail queue_detail(const gap_finder *finder)
{
    const gap *found = &finder->found;
    const links *linked = finder->ledger->links;
    if (finder->lost_from_ns < found->end_ns)
        return DETAIL_LOST_KERNELS;
    /* The op had returned, but its work still sat in the framework's queue. */
    if (linked->trace->events.at[found->event].received_ns > found->start_ns)
        return DETAIL_RUNTIME_QUEUE;
    /* XLA records every op of a program on a TPU or on the CPU, so a gap there hides no kernel. */
    bool is_program =
        linked->trace->profiler == PROFILER_XLA && linked->trace->events.at[found->event].names_launch_span;
    bool beside_replay = !is_program && (is_replayed(linked, found->event) || is_replayed(linked, finder->last_event));
    return beside_replay && found->end_ns - found->start_ns >= SUSPICIOUS_QUEUE_NS ? DETAIL_GRAPH : DETAIL_NONE;
}

static void begin_gap(gap_finder *finder, int64_t start_ns, int64_t end_ns, uint32_t event, gap_cause cause)
{
    assert(start_ns < end_ns);
    gap *found = &finder->found;
    *found = (gap){start_ns, end_ns, event, cause, found->pieces, .held_by = NONE, .launched_ns = start_ns};
    found->pieces.count = 0;
}

static void finish_gap(gap_finder *finder)
{
    gap *found = &finder->found;
    assert(found->pieces.at[0].start_ns == found->start_ns && vec_last(&found->pieces).end_ns == found->end_ns);
    found->longest = longest_piece(found->pieces.at, found->pieces.count);
    int64_t until_ns = found->end_ns;
    if (finder->ledger->sources)
        found->source = gap_source_at(&finder->sources, found,
                                      found->cause == CAUSE_HOST ? finder->stay.middle_ns : found->start_ns, &until_ns);
    finder->visit(finder->context, found);
}

static bool starts_promptly(const ledger *ledger, uint32_t event)
{
    const trace *whole = ledger->trace;
    uint32_t launch = ledger->links->events[event].launch;
    return launch != NONE &&
           whole->events.at[event].start_ns - whole->spans.at[launch].end_ns <= LONGEST_LAUNCH_DELAY_NS;
}

/* A gap that outlasts its launch is visited as two, since its parts have different causes. */
static void visit_gap_before(gap_finder *finder, int64_t start_ns, uint32_t event)
{
    const trace *whole = finder->ledger->trace;
    const event_links *next = &finder->ledger->links->events[event];
    int64_t end_ns = whole->events.at[event].start_ns;
    find_lost_launch(finder, event);
    if (next->launch != NONE && whole->spans.at[next->launch].end_ns > start_ns) {
        int64_t until_ns = starts_promptly(finder->ledger, event) ? end_ns : whole->spans.at[next->launch].end_ns;
        begin_gap(finder, start_ns, until_ns, event, CAUSE_HOST);
        divide_host_gap(finder, next);
        finish_gap(finder);
        start_ns = until_ns;
    }
    if (start_ns == end_ns)
        return;
    begin_gap(finder, start_ns, end_ns, event, next->launch == NONE ? CAUSE_UNKNOWN : CAUSE_QUEUED);
    add_piece(finder, start_ns, end_ns, next->owner, next->step,
              next->launch == NONE ? DETAIL_NONE : queue_detail(finder));
    finish_gap(finder);
}

/* The range of the step that an event was launched in, or NULL. */
static const span *step_range_of(const ledger *ledger, uint32_t event)
{
    uint32_t step = ledger->links->events[event].step;
    return step == NONE ? NULL : &ledger->trace->spans.at[ledger->links->steps.at[step].span];
}

static int64_t window_start_ns(const ledger *ledger, uint32_t first_event)
{
    const span *range = step_range_of(ledger, first_event);
    int64_t start_ns = ledger->trace->events.at[first_event].start_ns;
    return range && starts_promptly(ledger, first_event) ? MIN(range->start_ns, start_ns) : start_ns;
}

static void visit_closing_gap(gap_finder *finder, int64_t start_ns)
{
    const span *range = step_range_of(finder->ledger, finder->last_event);
    if (!range || range->end_ns <= start_ns)
        return;
    begin_gap(finder, start_ns, range->end_ns, finder->last_event, CAUSE_HOST);
    find_lost_launch(finder, NONE);
    finder->stay = (host_stay){.span = NONE};
    divide_host_wait(finder, range->thread, range->end_ns, NULL);
    finish_gap(finder);
}

name_id gap_holder_name(const ledger *ledger, const gap *found)
{
    uint32_t op = found->held_by == NONE ? NONE : span_op(ledger->links, found->held_by);
    return found->held_by == NONE ? 0 : ledger->trace->spans.at[op == NONE ? found->held_by : op].name;
}

void visit_gaps_of(const ledger *ledger, row_range positions, bool takes_totals, arena *scratch,
                   void (*visit)(void *, const gap *), void *context)
{
    const trace *whole = ledger->trace;
    gap_finder finder = {.ledger = ledger, .scratch = arena_child(scratch), .visit = visit, .context = context};
    finder.passes_over_spans = takes_totals && !ledger->activities && !ledger->sources;
    finder.cursor = span_cursor_new(finder.scratch, &ledger->links->sorted);
    if (ledger->activities)
        finder.special = span_cursor_new(finder.scratch, &ledger->activities->special);
    if (ledger->sources)
        finder.sources = source_cursor_new(finder.scratch, ledger);
    int64_t busy_until_ns = 0;
    if (positions.from) {
        finder.last_event = last_to_end(ledger, positions.from - 1);
        busy_until_ns = whole->events.at[finder.last_event].end_ns;
    }
    for (size_t i = positions.from; i < positions.to; i++) {
        uint32_t at = ledger->order[i];
        const device_event *event = &whole->events.at[at];
        if (!i || whole->events.at[ledger->order[i - 1]].device != event->device) {
            busy_until_ns = window_start_ns(ledger, at);
            finder.last_event = at;
            /* One device meets each span once, so keeping totals pays only from the second on. */
            if (i && takes_totals && !finder.totals)
                finder.totals = host_totals_new(finder.scratch, &ledger->links->sorted, walk_host_time, &finder);
        }
        if (event->start_ns > busy_until_ns)
            visit_gap_before(&finder, busy_until_ns, at);
        if (event->end_ns >= busy_until_ns) {
            busy_until_ns = event->end_ns;
            finder.last_event = at;
        }
        if (i + 1 == whole->events.count || whole->events.at[ledger->order[i + 1]].device != event->device)
            visit_closing_gap(&finder, busy_until_ns);
    }
    arena_clear(finder.scratch);
}

void visit_gaps(const ledger *ledger, arena *scratch, void (*visit)(void *, const gap *), void *context)
{
    visit_gaps_of(ledger, (row_range){.to = ledger->trace->events.count}, false, scratch, visit, context);
}

void visit_gap_totals(const ledger *ledger, arena *scratch, void (*visit)(void *, const gap *), void *context)
{
    visit_gaps_of(ledger, (row_range){.to = ledger->trace->events.count}, true, scratch, visit, context);
}
