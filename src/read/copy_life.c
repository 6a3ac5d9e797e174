/* A small state machine turns tags into copies. One table says what each tag means after the one before it, and what
 * is odd about that order. */
#include "read/copy_life.h"

#include <inttypes.h>

#define NO_ANOMALY ANOMALY_COUNT

typedef enum { IGNORE, SET_TIME, BEGIN_COPY } copy_action;

/* By the last tag, then the new one. A machine starts as if a copy had just ended. */
static const struct transition {
    copy_action action;
    anomaly_code anomaly;
} transitions[TAG_UNKNOWN][TAG_UNKNOWN] = {
    [TAG_ENDED] = {{BEGIN_COPY, NO_ANOMALY},
                   {BEGIN_COPY, ANOMALY_COPY_MISSING_RECEIVE},
                   {IGNORE, ANOMALY_COPY_REPEATED_TAG}},
    [TAG_RECEIVED] = {{IGNORE, ANOMALY_COPY_REPEATED_TAG},
                      {SET_TIME, NO_ANOMALY},
                      {SET_TIME, ANOMALY_COPY_MISSING_START}},
    [TAG_STARTED] = {{BEGIN_COPY, ANOMALY_COPY_MISSING_END},
                     {IGNORE, ANOMALY_COPY_REPEATED_TAG},
                     {SET_TIME, NO_ANOMALY}},
};

static void note(trace *to, anomaly_code code, const copy_key *key)
{
    if (code != NO_ANOMALY)
        trace_note_at(to, code, trace_name_printf(to, "stream %" PRId64 ", task %" PRIu32, key->stream, key->task), 1,
                      -1);
}

static void close_copy(trace *to, copy_machine *machine)
{
    if (!machine->is_open)
        return;
    machine->is_open = false;
    if (machine->copy.start_ns != UNKNOWN && machine->copy.end_ns != UNKNOWN) {
        trace_add_event(to, machine->copy);
    } else {
        trace_note(to, ANOMALY_INCOMPLETE_COPY);
        vec_push(to->arena, &to->partial_copies, machine->copy);
    }
}

void copy_tracker_add(copy_tracker *tracker, const device_event *copy, copy_tag tag, int64_t time_ns)
{
    trace *to = tracker->trace;
    copy_key key = {copy->device, copy->task, copy->stream};
    if (tag == TAG_UNKNOWN || !time_in_range(time_ns)) {
        note(to, tag == TAG_UNKNOWN ? ANOMALY_COPY_UNKNOWN_TAG : ANOMALY_TIME_OUT_OF_RANGE, &key);
        return;
    }
    copy_machine *machine = map_row(to->arena, &tracker->machines, &key);
    struct transition next = transitions[machine->is_open ? machine->last_tag : TAG_ENDED][tag];
    note(to, next.anomaly, &key);
    if (next.action == BEGIN_COPY) {
        close_copy(to, machine);
        machine->is_open = true;
        machine->copy = *copy;
        machine->copy.received_ns = machine->copy.start_ns = machine->copy.end_ns = UNKNOWN;
    }
    int64_t *times[] = {&machine->copy.received_ns, &machine->copy.start_ns, &machine->copy.end_ns};
    if (next.action != IGNORE)
        *times[tag] = time_ns;
    machine->last_tag = tag;
    if (tag == TAG_ENDED)
        close_copy(to, machine);
}

void copy_tracker_finish(copy_tracker *tracker)
{
    EACH(machine, &tracker->machines)
        close_copy(tracker->trace, machine);
}
