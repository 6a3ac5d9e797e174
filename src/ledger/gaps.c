#include "ledger/gaps.h"

/* A device starts queued work within microseconds. Far longer, beside a replay, means that its kernels are missing. */
enum { SUSPICIOUS_QUEUE_NS = 100000, CLOCK_SKEW_NS = 5000 };

const char *const cause_names[CAUSE_COUNT] = {"unknown", "host", "queued"};
const char *const detail_names[DETAIL_COUNT] = {
    NULL,         "runtime queue", "around graph replay", "data loading", "compilation", "garbage collection",
    "allocation", "after sync",    "inside ops",          "python"};

typedef struct {
    const ledger *books;
    arena *scratch;
    span_cursor cursor, special, sources;
    uint32_t last_blocked; /* a position near the next that find_sync() seeks */
    uint32_t last_event;   /* whose end began the gap */
    int64_t sync_until_ns, longest_ns, longest_at_ns;
    gap found;
} gap_finder;

static void add_piece(gap_finder *finder, int64_t start_ns, int64_t end_ns, ownership owner, gap_detail detail)
{
    gap *found = &finder->found;
    gap_piece *last = found->pieces.count ? &vec_last(&found->pieces) : NULL;
    if (last && last->module == owner.module && last->phase == owner.phase && last->detail == detail)
        last->end_ns = end_ns;
    else if (start_ns < end_ns)
        vec_push(finder->scratch, &found->pieces,
                 (gap_piece){start_ns, end_ns, owner.module, owner.phase, (uint8_t)detail});
}

/* Had the thread not waited for the device to drain, it would have been ahead by the time that it waited. So that
 * much of the gap, and no more, is the price of the call. */
static void find_sync(gap_finder *finder, uint32_t thread)
{
    const span_order *blocked = &finder->books->activities->blocked;
    int64_t start_ns = finder->found.start_ns;
    uint32_t after = finder->last_blocked = order_seek(blocked, thread, start_ns, finder->last_blocked);
    const span *call = after > blocked->thread_start[thread] ? &blocked->spans[blocked->order[after - 1]] : NULL;
    if (call && call->end_ns >= start_ns - CLOCK_SKEW_NS)
        finder->sync_until_ns = start_ns + MIN(start_ns - call->start_ns, finder->found.end_ns - start_ns);
}

/* Shortens *until_ns to when the answer may change. */
static gap_detail host_detail(gap_finder *finder, uint32_t thread, bool in_op, int64_t time_ns, int64_t *until_ns)
{
    static const gap_detail details[] = {[ACTIVITY_DATA] = DETAIL_DATA,
                                         [ACTIVITY_COMPILING] = DETAIL_COMPILATION,
                                         [ACTIVITY_COLLECTING] = DETAIL_COLLECTION,
                                         [ACTIVITY_ALLOCATING] = DETAIL_ALLOCATION};
    if (!finder->books->activities)
        return DETAIL_NONE;
    int64_t changes_ns;
    uint32_t special = span_open_at(&finder->special, thread, time_ns, &changes_ns);
    *until_ns = MIN(*until_ns, changes_ns);
    if (special != NONE)
        return details[finder->special.sorted->spans[special].link];
    if (time_ns >= finder->sync_until_ns)
        return in_op ? DETAIL_OPS : DETAIL_PYTHON;
    *until_ns = MIN(*until_ns, finder->sync_until_ns);
    return DETAIL_AFTER_SYNC;
}

/* Charges the time before the launch began to whatever its thread was in. */
static void divide_host_wait(gap_finder *finder, uint32_t thread, int64_t end_ns, ownership next)
{
    const links *linked = finder->books->links;
    /* The autograd thread has nothing open between its nodes, and that is still the backward pass. */
    bool keeps_bare_time = next.phase == PHASE_BACKWARD || next.phase == PHASE_RECOMPUTE;
    for (int64_t time_ns = finder->found.start_ns, until_ns; time_ns < end_ns; time_ns = until_ns) {
        uint32_t open = span_open_at(&finder->cursor, thread, time_ns, &until_ns);
        until_ns = MIN(until_ns, end_ns);
        const surroundings *here = open == NONE ? &linked->surroundings.at[0] : span_surroundings(linked, open);
        bool is_bare = open == NONE || here->is_borrowed || (!here->path && span_op(linked, open) == NONE);
        bool in_op = open != NONE && (span_op(linked, open) != NONE || linked->trace->spans.at[open].kind == SPAN_CALL);
        gap_detail detail = host_detail(finder, thread, in_op, time_ns, &until_ns);
        add_piece(finder, time_ns, until_ns, is_bare && keeps_bare_time ? next : here->owner, detail);
        if (until_ns - time_ns > finder->longest_ns) {
            finder->longest_ns = until_ns - time_ns;
            finder->longest_at_ns = time_ns + finder->longest_ns / 2;
            finder->found.held_by = open;
        }
    }
}

static void divide_host_gap(gap_finder *finder, const event_links *next)
{
    gap *found = &finder->found;
    const span *launch = &finder->books->trace->spans.at[next->launch];
    int64_t launched_ns = MIN(MAX(launch->start_ns, found->start_ns), found->end_ns), until_ns;
    finder->sync_until_ns = INT64_MIN;
    finder->longest_ns = (found->end_ns - launched_ns) / 2; /* the launch itself, unless something else took longer */
    finder->longest_at_ns = launched_ns;
    found->held_by = next->launch;
    if (finder->books->activities)
        find_sync(finder, launch->thread);
    divide_host_wait(finder, launch->thread, launched_ns, next->owner);
    for (int64_t time_ns = launched_ns; time_ns < found->end_ns; time_ns = until_ns) {
        until_ns = found->end_ns;
        gap_detail detail = host_detail(finder, launch->thread, true, time_ns, &until_ns);
        add_piece(finder, time_ns, until_ns, next->owner, detail);
    }
    uint32_t frame = finder->books->activities
                         ? span_open_at(&finder->sources, launch->thread, finder->longest_at_ns, &until_ns)
                         : NONE;
    found->source = frame == NONE ? 0 : finder->sources.sorted->spans[frame].name;
}

static gap_detail queue_detail(const gap_finder *finder)
{
    const gap *found = &finder->found;
    const links *linked = finder->books->links;
    /* The op had returned, but its work still sat in the framework's queue. */
    if (linked->trace->events.at[found->next_event].received_ns > found->start_ns)
        return DETAIL_RUNTIME_QUEUE;
    bool beside_replay = is_replayed(linked, found->next_event) || is_replayed(linked, finder->last_event);
    return beside_replay && found->end_ns - found->start_ns >= SUSPICIOUS_QUEUE_NS ? DETAIL_GRAPH : DETAIL_NONE;
}

static void divide_gap(gap_finder *finder)
{
    gap *found = &finder->found;
    const event_links *next = &finder->books->links->events[found->next_event];
    found->pieces.count = 0;
    found->held_by = NONE;
    found->source = 0;
    found->cause = next->launch == NONE                                                    ? CAUSE_UNKNOWN
                   : finder->books->trace->spans.at[next->launch].end_ns > found->start_ns ? CAUSE_HOST
                                                                                           : CAUSE_QUEUED;
    if (found->cause == CAUSE_HOST)
        divide_host_gap(finder, next);
    else
        add_piece(finder, found->start_ns, found->end_ns, next->owner,
                  found->cause == CAUSE_QUEUED ? queue_detail(finder) : DETAIL_NONE);
    found->longest = found->pieces.at;
    EACH(piece, &found->pieces)
        if (piece->end_ns - piece->start_ns > found->longest->end_ns - found->longest->start_ns)
            found->longest = piece;
}

name_id gap_holder_name(const ledger *books, const gap *found)
{
    uint32_t op = found->held_by == NONE ? NONE : span_op(books->links, found->held_by);
    return found->held_by == NONE ? 0 : books->trace->spans.at[op == NONE ? found->held_by : op].name;
}

void visit_gaps(const ledger *books, arena *scratch, void (*visit)(void *, const gap *), void *context)
{
    const trace *whole = books->trace;
    gap_finder finder = {.books = books, .scratch = arena_child(scratch)};
    finder.cursor = span_cursor_new(finder.scratch, &books->links->sorted);
    if (books->activities) {
        finder.special = span_cursor_new(finder.scratch, &books->activities->special);
        finder.sources = span_cursor_new(finder.scratch, &books->activities->sources);
    }
    int64_t busy_until_ns = 0;
    for (size_t i = 0; i < whole->events.count; i++) {
        const device_event *event = &whole->events.at[books->order[i]];
        if (!i || whole->events.at[books->order[i - 1]].device != event->device)
            busy_until_ns = event->start_ns;
        if (event->start_ns > busy_until_ns) {
            finder.found.start_ns = busy_until_ns;
            finder.found.end_ns = event->start_ns;
            finder.found.next_event = books->order[i];
            divide_gap(&finder);
            visit(context, &finder.found);
        }
        if (event->end_ns >= busy_until_ns) {
            busy_until_ns = event->end_ns;
            finder.last_event = books->order[i];
        }
    }
    arena_clear(finder.scratch);
}
