#include "ledger/gaps.h"

const char *const cause_names[CAUSE_COUNT] = {"unknown", "host", "queued"};
const char *const detail_names[DETAIL_COUNT] = {NULL, "runtime queue"};

typedef struct {
    const ledger *books;
    arena *scratch;
    span_cursor cursor;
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
        add_piece(finder, time_ns, until_ns, is_bare && keeps_bare_time ? next : here->owner, DETAIL_NONE);
    }
}

static void divide_gap(gap_finder *finder)
{
    gap *found = &finder->found;
    const event_links *next = &finder->books->links->events[found->next_event];
    int64_t rest_ns = found->start_ns;
    found->pieces.count = 0;
    found->cause = CAUSE_UNKNOWN;
    if (next->launch != NONE) {
        const span *launch = &finder->books->trace->spans.at[next->launch];
        found->cause = launch->end_ns > found->start_ns ? CAUSE_HOST : CAUSE_QUEUED;
        if (launch->start_ns > found->start_ns) {
            rest_ns = MIN(launch->start_ns, found->end_ns);
            divide_host_wait(finder, launch->thread, rest_ns, next->owner);
        }
    }
    /* The op had returned, but its work still sat in the framework's queue. */
    bool in_runtime_queue = found->cause == CAUSE_QUEUED &&
                            finder->books->trace->events.at[found->next_event].received_ns > found->start_ns;
    add_piece(finder, rest_ns, found->end_ns, next->owner, in_runtime_queue ? DETAIL_RUNTIME_QUEUE : DETAIL_NONE);
}

void visit_gaps(const ledger *books, void (*visit)(void *, const gap *), void *context)
{
    const trace *whole = books->trace;
    gap_finder finder = {.books = books, .scratch = arena_child(whole->arena)};
    finder.cursor = span_cursor_new(finder.scratch, &books->links->sorted);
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
        busy_until_ns = MAX(busy_until_ns, event->end_ns);
    }
    arena_clear(finder.scratch);
}
