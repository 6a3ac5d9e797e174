/* kernel_details.csv: one row for each kernel or collective, with no link to the host. */
#include "io/csv.h"

#include "base/number.h"
#include "read/ascend/ascend.h"

#define HEADINGS "name|start time|duration"

enum { FEWEST_TO_TELL = 2 };

typedef struct {
    uint32_t name, start, duration, core, device, stream, task;
} csv_columns;

bool ascend_probe_csv(source *input)
{
    return csv_has_header(input, HEADINGS);
}

static int64_t whole_number(csv_reader *reader, uint32_t at, int64_t otherwise)
{
    int64_t number;
    return parse_integer(csv_number(reader, at), &number) ? number : otherwise;
}

static void add_row(trace *whole, csv_reader *reader, const csv_columns *columns, size_t headings)
{
    int64_t start_ns, duration_ns;
    if (reader->is_cut_off && reader->cells.count < headings) {
        trace_note(whole, ANOMALY_CUT_OFF);
    } else if (parse_scaled(csv_number(reader, columns->start), 3, &start_ns) == NUMBER_INVALID ||
               parse_scaled(csv_number(reader, columns->duration), 3, &duration_ns) == NUMBER_INVALID) {
        trace_note_at(whole, ANOMALY_SKIPPED_EVENT, trace_name_printf(whole, "line %zu", reader->line), 1, -1);
    } else {
        device_event added = event_between(start_ns, add_capped(start_ns, duration_ns));
        added.name = trace_name(whole, ascend_collective_type(csv_cell(reader, columns->name)));
        added.kind = ascend_core_is_communication(csv_cell(reader, columns->core)) ? KIND_COMM : KIND_COMPUTE;
        added.device = (int32_t)(whole_number(reader, columns->device, 0) & INT32_MAX);
        added.stream = whole_number(reader, columns->stream, 0);
        added.task = (uint32_t)whole_number(reader, columns->task, NONE);
        trace_add_event(whole, added);
        trace_name_device(whole, added.device, slice_of(ASCEND_DEVICE));
    }
}

/* An epoch time in microseconds has 16 digits before its point, and a spreadsheet keeps 15. */
static void check_rounding(trace *whole)
{
    EACH(event, &whole->events)
        if (event->start_ns < 1000000000000000000 || event->start_ns % 10000)
            return;
    if (whole->events.count >= FEWEST_TO_TELL)
        trace_note_at(whole, ANOMALY_ROUNDED_TIMES, 0, (int64_t)whole->events.count, -1);
}

void ascend_read_csv(reading *job)
{
    csv_reader *reader = csv_open(job->input, HEADINGS);
    csv_columns columns = {
        .name = csv_find(reader, "Name|Op Name"),
        .start = csv_find(reader, "Start Time(us)|Task Start Time(us)"),
        .duration = csv_find(reader, "Duration(us)|Task Duration(us)"),
        .core = csv_find(reader, "Accelerator Core|Task Type"),
        .device = csv_find(reader, "Device_id"),
        .stream = csv_find(reader, "Stream ID"),
        .task = csv_find(reader, "Task ID"),
    };
    if (columns.name == NONE || columns.start == NONE || columns.duration == NONE)
        reading_not_a_trace(job, "the table lacks the column Name, Start Time(us) or Duration(us); give "
                                 "kernel_details.csv as the profiler wrote it");
    trace *whole = reading_add_trace(job);
    ascend_describe(job, whole);
    whole->module_hint = whole->op_hint;
    for (size_t headings = reader->cells.count; csv_next_row(reader);)
        add_row(whole, reader, &columns, headings);
    if (source_was_cut_off(job->input))
        trace_note(whole, ANOMALY_CUT_OFF);
    check_rounding(whole);
}
