/* Sends each record, by its type, to the code that reads it. */
#include "read/trace_event/batch.h"

loose_event *add_loose_event(event_batch *batch, const json_record *record, loose_kind kind)
{
    bool is_flow = kind == LOOSE_FLOW_START || kind == LOOSE_FLOW_END;
    loose_event added = {.pid = identifier_of(batch->pid),
                         .tid = identifier_of(field_slice(record, FIELD_TID)),
                         .id = is_flow ? record_integer_or(record, FIELD_ID, UNKNOWN) : UNKNOWN,
                         .peer = -1,
                         .name = field_name(batch, record, kind == LOOSE_PROCESS_NAME ? ARG_NAME : FIELD_NAME),
                         .task = NONE,
                         .subtask = NONE,
                         .kind = kind};
    if (is_flow && !field_ns(record, FIELD_TS, &added.start_ns)) {
        trace_note(batch->set.trace, ANOMALY_SKIPPED_EVENT);
        return NULL;
    }
    if (!is_flow && kind != LOOSE_PROCESS_NAME && !interval_times(batch, record, &added.start_ns, &added.end_ns))
        return NULL;
    vec_push(batch->set.trace->arena, &batch->set.loose, added);
    return &vec_last(&batch->set.loose);
}

static void note_unknown_category(event_batch *batch, const json_record *record)
{
    trace *rows = batch->set.trace;
    name_id category = field_name(batch, record, FIELD_CATEGORY);
    trace_note_at(rows, ANOMALY_UNKNOWN_CATEGORY, category ? category : names_add(rows->names, slice_of(NO_CATEGORY)),
                  1, -1);
}

static void take_interval(event_batch *batch, const json_record *record)
{
    slice category = field_slice(record, FIELD_CATEGORY);
    batch->signs.intervals++;
    if (take_pytorch_interval(batch, record, category)) {
        batch->signs.has_pytorch_events = true;
        return;
    }
    for (unsigned at = 0; batch->dialects[at]; at++) {
        taking outcome = batch->dialects[at]->take_interval(batch, record, category);
        batch->signs.proved_dialects |= (unsigned)(outcome == TAKEN_AS_PROOF) << at;
        if (outcome != NOT_TAKEN)
            return;
    }
    note_unknown_category(batch, record);
}

/* A flow that nobody wants only repeats an id that its ends have anyway, so it is no loss. */
static void take_flow(event_batch *batch, const json_record *record, bool is_end)
{
    slice category = field_slice(record, FIELD_CATEGORY);
    if (take_pytorch_flow(batch, record, category, is_end))
        return;
    for (const dialect *const *each = batch->dialects; *each; each++) {
        const char *wanted = (*each)->flow_category;
        if (wanted && category.length && category.at[0] == wanted[0] && slice_starts(category, wanted))
            add_loose_event(batch, record, is_end ? LOOSE_FLOW_END : LOOSE_FLOW_START);
    }
}

void take_record(void *context, const json_record *record)
{
    event_batch *batch = context;
    slice type = field_slice(record, FIELD_TYPE);
    if (type.length != 1) {
        if (record->present)
            trace_note(batch->set.trace, ANOMALY_SKIPPED_EVENT);
        return;
    }
    batch->signs.records++;
    json_token pid = record_get(record, FIELD_PID);
    batch->pid = json_slice(pid);
    if (json_is_string(pid) || record_has(record, ARG_RANK))
        follow_rank_label(batch, record);
    switch (batch->paired_end_ns ? 'X' : type.at[0]) {
    case 'X':
        take_interval(batch, record);
        break;
    case 's':
    case 'f':
        take_flow(batch, record, type.at[0] == 'f');
        break;
    case 'i':
        take_pytorch_instant(batch, record);
        break;
    case 'M':
        if (slice_is(field_slice(record, FIELD_NAME), "process_name"))
            add_loose_event(batch, record, LOOSE_PROCESS_NAME);
        break;
    case 'C':
        if (batch->set.trace->needs & NEED_METRICS)
            add_counters(batch, record);
        break;
    case 'B':
    case 'E':
        add_edge(batch, record, type.at[0] == 'E');
        break;
    case 'b': /* An asynchronous interval belongs to no thread, so nothing can be said to be inside it. */
        note_unknown_category(batch, record);
        break;
    default:
        break;
    }
}
