/* Each instant goes to one running event: the best kind, and within a kind the first to start. One sort of the
 * events and one pass for each kind give every event its exposed time. What no event covers is ledger/gaps.h's. */
#include "ledger/ledger.h"

#include <assert.h>

#include "base/ranges.h"
#include "base/workers.h"
#include "ledger/stalls.h"
#include "ledger/trust.h"

/* Each device has rows of its own for all that the host did while it was idle. */
enum { MOST_DEVICES = 1024 };

/* The ledger keeps the answer of last_to_end() for one position in this many. */
enum { KEPT_EVERY = 64 };

typedef struct {
    int64_t start_ns, end_ns;
} interval;

typedef VEC(interval) interval_vec;

static inline bool event_before(const void *context, uint32_t a, uint32_t b)
{
    const trace *whole = context;
    const device_event *x = &whole->events.at[a], *y = &whole->events.at[b];
    if (x->device != y->device)
        return x->device < y->device;
    if (x->start_ns != y->start_ns)
        return x->start_ns < y->start_ns;
    if (x->kind != y->kind)
        return x->kind < y->kind;
    if (x->end_ns != y->end_ns)
        return x->end_ns > y->end_ns;
    return x->stream < y->stream;
}

ROW_SORTER(by_device_and_time, event_before);

static void extend_union(arena *scratch, interval_vec *covered, const device_event *event)
{
    assert(!covered->count || vec_last(covered).start_ns <= event->start_ns);
    if (covered->count && event->start_ns <= vec_last(covered).end_ns)
        vec_last(covered).end_ns = MAX(vec_last(covered).end_ns, event->end_ns);
    else
        vec_push(scratch, covered, (interval){event->start_ns, event->end_ns});
}

/* Among events of one kind the first to start has each instant, less what better kinds cover. */
static void charge_kind(ledger *ledger, arena *scratch, const uint32_t *order, size_t count, event_kind kind)
{
    const device_event *events = ledger->trace->events.at;
    interval_vec better = {0};
    for (size_t i = 0; kind != KIND_COMPUTE && i < count; i++)
        if (events[order[i]].kind < kind)
            extend_union(scratch, &better, &events[order[i]]);

    int64_t charged_to_ns = INT64_MIN;
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        const device_event *event = &events[order[i]];
        if (event->kind != kind || event->end_ns <= charged_to_ns)
            continue;
        int64_t from_ns = MAX(event->start_ns, charged_to_ns), exposed_ns = event->end_ns - from_ns;
        charged_to_ns = event->end_ns;
        while (next < better.count && better.at[next].end_ns <= from_ns)
            next++;
        for (size_t k = next; k < better.count && better.at[k].start_ns < event->end_ns; k++)
            exposed_ns -= MIN(better.at[k].end_ns, event->end_ns) - MAX(better.at[k].start_ns, from_ns);
        assert(exposed_ns >= 0 && exposed_ns <= event->end_ns - event->start_ns);
        ledger->exposed_ns[order[i]] = exposed_ns;
    }
    vec_free(scratch, &better);
}

typedef struct {
    ledger *ledger;
    const uint32_t *order;
    size_t count;
    unsigned kinds; /* A bit for each that the device has. */
    arena *scratch[KIND_COUNT];
} device_charge;

/* Each kind writes only to its own events, so they run side by side. */
static void charge_if_present(void *context, size_t kind)
{
    const device_charge *job = context;
    if (job->kinds >> kind & 1)
        charge_kind(job->ledger, job->scratch[kind], job->order, job->count, (event_kind)kind);
}

size_t device_end(const ledger *ledger, size_t first)
{
    const device_event *events = ledger->trace->events.at;
    int32_t device = events[ledger->order[first]].device;
    size_t from = first + 1;
    for (size_t to = ledger->trace->events.count; from < to;) {
        size_t middle = from + (to - from) / 2;
        if (events[ledger->order[middle]].device == device)
            from = middle + 1;
        else
            to = middle;
    }
    return from;
}

static inline uint32_t later_to_end(const device_event *events, uint32_t so_far, uint32_t next)
{
    return events[next].device != events[so_far].device || events[next].end_ns >= events[so_far].end_ns ? next : so_far;
}

uint32_t last_to_end(const ledger *ledger, size_t position)
{
    uint32_t last = ledger->last_to_end[position / KEPT_EVERY];
    for (size_t at = position - position % KEPT_EVERY + 1; at <= position; at++)
        last = later_to_end(ledger->trace->events.at, last, ledger->order[at]);
    return last;
}

void charge_events(ledger *ledger, arena *owner)
{
    const trace *whole = ledger->trace;
    size_t count = whole->events.count;
    if (ledger->order) {
        memset(ledger->exposed_ns, 0, count * sizeof *ledger->exposed_ns);
    } else {
        ledger->order = NEW_ARRAY(owner, uint32_t, count);
        ledger->exposed_ns = NEW_ARRAY(owner, int64_t, count);
        ledger->last_to_end = NEW_ARRAY(owner, uint32_t, count / KEPT_EVERY + 1);
    }
    for (uint32_t at = 0; at < count; at++)
        ledger->order[at] = at;
    sort_in_ranges(owner, ledger->order, count, &by_device_and_time, whole);

    for (size_t first = 0, end, devices = 0; first < count; first = end) {
        if (++devices > MOST_DEVICES)
            fail(FAIL_INPUT,
                 "%s: more than %d devices in one process; the file is probably damaged, so record it again",
                 whole->file, MOST_DEVICES);
        unsigned kinds = 0;
        end = device_end(ledger, first);
        uint32_t last = ledger->order[first];
        for (size_t position = first; position < end; position++) {
            kinds |= 1u << whole->events.at[ledger->order[position]].kind;
            last = later_to_end(whole->events.at, last, ledger->order[position]);
            if (position % KEPT_EVERY == 0)
                ledger->last_to_end[position / KEPT_EVERY] = last;
        }
        device_charge job = {ledger, ledger->order + first, end - first, kinds, {0}};
        for (event_kind kind = 0; kind < KIND_COUNT; kind++)
            job.scratch[kind] = arena_child(owner);
        run_jobs((unsigned)MIN(allowed_threads(), range_count(job.count)), KIND_COUNT, charge_if_present, &job);
    }
}

void ledger_add_links(ledger *ledger, const links *linked)
{
    assert(linked->trace == ledger->trace);
    ledger->links = linked;
    EACH(event, &linked->communicating)
        ledger->trace->events.at[*event].kind = KIND_COMM;
    if (mend_overruns(ledger) || linked->communicating.count)
        charge_events(ledger, ledger->trace->arena);
    ledger->profiler_stalls = place_overheads(linked, ACTIVITY_PROFILER);
    check_profiler_stalls(ledger);
    check_device_clocks(ledger);
    ledger->activities = ledger->trace->needs & NEED_ACTIVITIES ? find_activities(ledger) : NULL;
    ledger->sources = ledger->trace->needs & (NEED_SOURCES | NEED_ACTIVITIES) ? find_sources(linked) : NULL;
}

int64_t event_received_ns(const ledger *ledger, uint32_t event)
{
    int64_t received_ns = ledger->trace->events.at[event].received_ns;
    uint32_t launch = ledger->links->events[event].launch;
    return received_ns != UNKNOWN || launch == NONE ? received_ns : ledger->trace->spans.at[launch].start_ns;
}

int64_t event_wait_ns(const ledger *ledger, uint32_t event)
{
    int64_t received_ns = event_received_ns(ledger, event);
    return received_ns == UNKNOWN ? UNKNOWN : MAX(ledger->trace->events.at[event].start_ns - received_ns, 0);
}
