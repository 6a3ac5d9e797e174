/* An overhead has no thread, so it goes to the thread that stood still meanwhile and has a call closest to it.
 *
 * Most traces do not state that the queue was full. A launch is then taken to have waited if it was slow while the
 * device was far behind, and one more sign agrees: it was very slow, the queue held nearly all that it can, or the
 * launches beside it were slow too. */
#include "ledger/stalls.h"

#include "base/sort.h"

/* CUPTI does its own work inside a call, or in the callbacks just before and after it. So an overhead belongs to a call
 * that begins or ends within this time of it. */
enum { NEAR_CALL_NS = 50000 };

/* On each side of an overhead, this many calls are tried. The others are other threads', which went on meanwhile. */
enum { MOST_NEIGHBOURS = 16 };

enum {
    /* A launch takes about 5 us, and up to ten times that with a profiler. The rest of a longer one may be a wait. */
    USUAL_LAUNCH_NS = 5000,
    SLOW_LAUNCH_NS = 50000,
    /* The driver's own chores make a lone launch take some hundred microseconds, but not this long. */
    STUCK_LAUNCH_NS = 1000000,
    /* CUDA's queue holds about 1,024 launches, and the driver makes room for some dozens at a time. */
    NEARLY_FULL_QUEUE = 900,
    /* A full queue stays full, so it slows launch after launch, which those chores do not. */
    SLOW_LAUNCHES_IN_A_ROW = 3,
};

static int compare_starts(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const span *)a)->start_ns, ((const span *)b)->start_ns);
}

static size_t first_starting_at(const span_vec *sorted, int64_t time_ns)
{
    size_t from = 0;
    for (size_t to = sorted->count; from < to;) {
        size_t middle = from + (to - from) / 2;
        if (sorted->at[middle].start_ns < time_ns)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

static int64_t apart_ns(int64_t a, int64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

/* Whether the thread began nothing during the overhead. The margin allows for the two clocks. */
static bool stood_still(const links *linked, uint32_t thread, const overhead *during)
{
    const span_order *sorted = &linked->sorted;
    int64_t margin_ns = MIN(NEAR_CALL_NS, (during->end_ns - during->start_ns) / 8);
    uint32_t next = order_seek(sorted, thread, during->start_ns + margin_ns + 1, sorted->thread_start[thread]);
    return next == sorted->thread_start[thread + 1] ||
           sorted->spans[sorted->order[next]].start_ns >= during->end_ns - margin_ns;
}

/* The thread that stood still and whose call fits the overhead most closely, or NONE. */
static uint32_t thread_held_by(const links *linked, const span_vec *calls, const overhead *held)
{
    uint32_t thread = NONE;
    int64_t nearest_ns = INT64_MAX;
    const int64_t edges[] = {held->start_ns, held->end_ns};
    for (size_t edge = 0; edge < COUNT_OF(edges); edge++) {
        size_t middle = first_starting_at(calls, edges[edge]);
        for (size_t at = middle - MIN(middle, MOST_NEIGHBOURS); at < MIN(middle + MOST_NEIGHBOURS, calls->count);
             at++) {
            const span *call = &calls->at[at];
            int64_t away_ns = MIN(apart_ns(call->start_ns, edges[edge]), apart_ns(call->end_ns, edges[edge]));
            bool holds_it = call->start_ns <= held->start_ns && call->end_ns >= held->end_ns;
            if (away_ns < nearest_ns && (holds_it || away_ns <= NEAR_CALL_NS) &&
                stood_still(linked, call->thread, held)) {
                nearest_ns = away_ns;
                thread = call->thread;
            }
        }
    }
    return thread;
}

span_vec place_overheads(const links *linked, activity wanted)
{
    const trace *whole = linked->trace;
    span_vec placed = {0}, calls = {0};
    EACH(each, &whole->overheads) {
        if (overhead_activity(name_slice(whole->names, each->name)) != wanted)
            continue;
        if (!calls.count) {
            EACH(call, &whole->spans)
                if (call->kind == SPAN_CALL)
                    vec_push(whole->arena, &calls, *call);
            if (!calls.count)
                break;
            vec_sort(whole->arena, &calls, compare_starts, NULL);
        }
        uint32_t thread = thread_held_by(linked, &calls, each);
        if (thread != NONE)
            vec_push(whole->arena, &placed,
                     (span){each->start_ns, each->end_ns, each->name, .activity = wanted, .thread = thread,
                            .kind = SPAN_CALL});
    }
    vec_free(whole->arena, &calls);
    vec_sort(whole->arena, &placed, compare_starts, NULL);
    return placed;
}

/* Whether one of the sorted stalls takes most of the call, so that the call needs no other explanation. */
static bool is_explained(const span_vec *stalls, const span *call)
{
    size_t first = first_starting_at(stalls, call->start_ns - NEAR_CALL_NS);
    int64_t stalled_ns = 0;
    for (size_t at = first; at < MIN(stalls->count, first + MOST_NEIGHBOURS); at++)
        if (stalls->at[at].thread == call->thread)
            stalled_ns +=
                MAX(MIN(stalls->at[at].end_ns, call->end_ns) - MAX(stalls->at[at].start_ns, call->start_ns), 0);
    return stalled_ns > (call->end_ns - call->start_ns) / 2;
}

/* Whether the event at this position of the ledger's order had a nearly full queue ahead of it at the time. */
static bool had_full_queue_ahead(const ledger *ledger, size_t position, int64_t time_ns)
{
    if (position < NEARLY_FULL_QUEUE)
        return false;
    const device_event *events = ledger->trace->events.at;
    const device_event *ahead = &events[ledger->order[position - NEARLY_FULL_QUEUE]];
    return ahead->device == events[ledger->order[position]].device && ahead->end_ns > time_ns;
}

/* A slow launch waited for the queue only if the device was further behind than the launch took. Otherwise the device
 * waited for the launch, and that is the host's time. */
static bool is_slow_behind_backlog(const span *call, const device_event *event)
{
    int64_t took_ns = call->end_ns - call->start_ns;
    return took_ns >= SLOW_LAUNCH_NS && event->start_ns - call->end_ns >= took_ns;
}

void add_queue_waits(const ledger *ledger, span_vec *waits)
{
    const links *linked = ledger->links;
    const trace *whole = ledger->trace;
    span_vec stated = place_overheads(linked, ACTIVITY_QUEUE_FULL);
    vec_append(whole->arena, waits, stated.at, stated.count);

    span_vec doubtful = {0}; /* Slow launches in a row that count only if more follow. */
    size_t in_a_row = 0;
    uint32_t last_launch = NONE;
    for (size_t position = 0; position < whole->events.count; position++) {
        uint32_t at = ledger->order[position], launch = linked->events[at].launch;
        if (launch == NONE || launch == last_launch)
            continue;
        last_launch = launch;
        const span *call = &whole->spans.at[launch];
        /* Launching a graph takes long in any case, and a long copy call is already a wait. */
        call_kind kind = span_call_kind(linked, launch);
        if (kind != CALL_KERNEL_LAUNCH && kind != CALL_FILL)
            continue;
        if (!is_slow_behind_backlog(call, &whole->events.at[at])) {
            in_a_row = doubtful.count = 0;
            continue;
        }
        in_a_row++;
        if (is_explained(&stated, call) || is_explained(&ledger->profiler_stalls, call))
            continue;
        span wait = *call;
        wait.start_ns += USUAL_LAUNCH_NS;
        wait.activity = ACTIVITY_QUEUE_FULL;
        bool is_sure =
            call->end_ns - call->start_ns >= STUCK_LAUNCH_NS || had_full_queue_ahead(ledger, position, call->start_ns);
        span_vec *list = is_sure ? waits : &doubtful;
        vec_push(whole->arena, list, wait);
        if (in_a_row >= SLOW_LAUNCHES_IN_A_ROW) {
            vec_append(whole->arena, waits, doubtful.at, doubtful.count);
            doubtful.count = 0;
        }
    }
}
