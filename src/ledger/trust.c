/* A false alarm would teach users to ignore the true ones. So each check asks for something that a sound capture
 * cannot show, and the constants below say how far beyond the usual it must be. */
#include "ledger/trust.h"

#include <assert.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "base/number.h"
#include "base/ranges.h"

enum {
    /* A kernel may start while the one before it drains, and then a short one can even end first, but only just. */
    SMALLEST_OVERRUN_NS = 100000,
    /* Where more than one event in this many runs over another, the stream is not a queue that keeps order. */
    RARE_OVERRUN = 4,
};

enum {
    /* A device passes from one queued event to the next within a few microseconds. After longer it was idle. */
    IDLE_DEVICE_NS = 10000,
    /* An idle device starts an event 2 to 20 us after its launch. This is well beyond that. */
    LATE_START_NS = 100000,
    /* That delay varies by no more than this from one launch to the next. */
    LAUNCH_JITTER_NS = 10000,
    /* Chance gives a few equal delays. A wrong clock gives them to at least this many events, and to one in four of
     * those that found the device idle. */
    FEWEST_LATE_STARTS = 8,
    RARE_LATE_START = 4,
};

/* Stalls that add up to less than one part in this many of the capture change no conclusion: it is the 3% below which
 * nothing is a finding. */
enum { NEGLIGIBLE_STALLS = 33 };

typedef struct {
    int64_t device, stream;
} stream_key;

typedef struct {
    stream_key key;
    uint32_t last; /* The latest event. */
    size_t events, overruns;
} stream_tally;

typedef struct {
    uint32_t event, next, stream;
} overrun;

typedef struct overruns {
    MAP(stream_tally) streams;
    VEC(overrun) pairs; /* By their times alone, until the links have been asked. */
} overruns;

/* The branches of a graph run side by side, though some drivers put them all on one stream. */
static bool runs_over(const ledger *ledger, uint32_t event, uint32_t next)
{
    uint32_t launch = ledger->links->events[event].launch, next_launch = ledger->links->events[next].launch;
    const span *spans = ledger->trace->spans.at;
    return launch != NONE && next_launch != NONE && spans[launch].kind == SPAN_CALL &&
           spans[launch].start_ns < spans[next_launch].start_ns && !is_replayed(ledger->links, next);
}

void find_overruns(ledger *ledger, arena *owner)
{
    const trace *whole = ledger->trace;
    const device_event *events = whole->events.at;
    /* The recorder's streams include OpenCL's queues, which may run their commands in any order. */
    if (whole->profiler == PROFILER_OPLEDGER)
        return;
    overruns *found = ledger->overruns = NEW(owner, overruns);
    stream_tally *stream = NULL;
    for (size_t position = 0; position < whole->events.count; position++) {
        uint32_t at = ledger->order[position];
        stream_key key = {events[at].device, events[at].stream};
        if (!stream || stream->key.device != key.device || stream->key.stream != key.stream)
            stream = map_row(owner, &found->streams, &key);
        if (stream->events++ && events[stream->last].end_ns - events[at].end_ns >= SMALLEST_OVERRUN_NS)
            vec_push(owner, &found->pairs, (overrun){stream->last, at, (uint32_t)(stream - found->streams.at)});
        stream->last = at;
    }
}

bool mend_overruns(ledger *ledger)
{
    trace *whole = ledger->trace;
    overruns *found = ledger->overruns;
    if (!found)
        return false;
    size_t kept = 0;
    EACH(each, &found->pairs) {
        if (!runs_over(ledger, each->event, each->next))
            continue;
        found->streams.at[each->stream].overruns++;
        found->pairs.at[kept++] = *each;
    }
    found->pairs.count = kept;
    int64_t mended = 0;
    EACH(each, &found->pairs) {
        const stream_tally *stream = &found->streams.at[each->stream];
        if (stream->overruns * RARE_OVERRUN > stream->events)
            continue;
        assert(whole->events.at[each->event].start_ns <= whole->events.at[each->next].start_ns);
        whole->events.at[each->event].end_ns = whole->events.at[each->next].start_ns;
        mended++;
    }
    trace_note_at(whole, ANOMALY_OVERRUN_DURATION, 0, mended, -1);
    return mended > 0;
}

/* From the end of an event's launch to its start; UNKNOWN unless a call handed that one event straight to the driver.
 */
static int64_t start_delay_ns(const ledger *ledger, uint32_t event)
{
    uint32_t launch = ledger->links->events[event].launch;
    if (launch == NONE || span_call_kind(ledger->links, launch) != CALL_KERNEL_LAUNCH)
        return UNKNOWN;
    return ledger->trace->events.at[event].start_ns - ledger->trace->spans.at[launch].end_ns;
}

typedef struct {
    const ledger *ledger;
    size_t first; /* The position of the device's first event. */
    atomic_size_t found_idle;
} clock_check;

/* Queued work starts when the work before it ends, whenever it was launched. So events that find the device idle, and
 * keep the rhythm of their launches a long delay later, were not queued: their clock is late by that delay. Comparing
 * only neighbours also finds a clock that drifts. The rows are the device's events after its first. */
static size_t pick_late_starts(void *context, row_range range, uint32_t *out)
{
    clock_check *check = context;
    const ledger *ledger = check->ledger;
    const trace *whole = ledger->trace;
    const uint32_t *order = ledger->order + check->first;
    size_t found_idle = 0, count = 0;
    int64_t busy_until_ns = whole->events.at[last_to_end(ledger, check->first + range.from)].end_ns;
    for (size_t i = range.from + 1; i <= range.to; i++) {
        const device_event *event = &whole->events.at[order[i]];
        int64_t idle_ns = event->start_ns - busy_until_ns;
        busy_until_ns = MAX(busy_until_ns, event->end_ns);
        if (idle_ns < IDLE_DEVICE_NS)
            continue;
        found_idle++;
        int64_t delay_ns = start_delay_ns(ledger, order[i]), before_ns = start_delay_ns(ledger, order[i - 1]);
        if (delay_ns >= LATE_START_NS && before_ns >= LATE_START_NS &&
            MAX(delay_ns, before_ns) - MIN(delay_ns, before_ns) < MIN(LAUNCH_JITTER_NS, idle_ns / 2))
            out[count++] = order[i];
    }
    check->found_idle += found_idle;
    return count;
}

static void check_clock(const ledger *ledger, size_t first, size_t count)
{
    trace *whole = ledger->trace;
    clock_check check = {.ledger = ledger, .first = first};
    u32_vec late = pick_rows(whole->arena, count - 1, pick_late_starts, &check);
    if (late.count >= FEWEST_LATE_STARTS && late.count * RARE_LATE_START >= check.found_idle) {
        int64_t *delays_ns = NEW_ARRAY(whole->arena, int64_t, late.count);
        for (size_t i = 0; i < late.count; i++)
            delays_ns[i] = start_delay_ns(ledger, late.at[i]);
        int64_t tens_of_us = median(delays_ns, late.count) / 10000;
        trace_note_at(whole, ANOMALY_LATE_DEVICE_CLOCK, trace_name_printf(whole, "about %" PRId64 "0 us", tens_of_us),
                      (int64_t)late.count, -1);
    }
    vec_free(whole->arena, &late);
}

void check_device_clocks(const ledger *ledger)
{
    for (size_t first = 0, end; first < ledger->trace->events.count; first = end) {
        end = device_end(ledger, first);
        check_clock(ledger, first, end - first);
    }
}

void check_profiler_stalls(const ledger *ledger)
{
    trace *whole = ledger->trace;
    if (!ledger->profiler_stalls.count || !whole->events.count)
        return;
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN, stalled_ns = 0, stalls = 0;
    EACH(event, &whole->events) {
        first_ns = MIN(first_ns, event->start_ns);
        last_ns = MAX(last_ns, event->end_ns);
    }
    if (ledger->links->steps.count)
        first_ns = MIN(first_ns, whole->spans.at[ledger->links->steps.at[0].span].start_ns);
    /* The first buffer is fetched at the first call, which without steps is before the window and so harms nothing. */
    EACH(stall, &ledger->profiler_stalls) {
        int64_t inside_ns = MIN(stall->end_ns, last_ns) - MAX(stall->start_ns, first_ns);
        stalled_ns = add_capped(stalled_ns, MAX(inside_ns, 0));
        stalls += inside_ns > 0;
    }
    if (stalled_ns >= (last_ns - first_ns) / NEGLIGIBLE_STALLS)
        trace_note_at(whole, ANOMALY_PROFILER_STALL, 0, stalls, -1);
}
