#include "read/kineto/kineto.h"

#include "io/json_stream.h"
#include "read/json_repairs.h"
#include "read/kineto/batch.h"

typedef struct {
    trace *whole;
    size_t trace_events;
    view_rows ascend_rows;
} kineto_file;

bool kineto_recognise(source *input)
{
    slice head = source_text_head(input);
    return slice_starts(head, "{") || slice_starts(head, "[");
}

static void *new_batch(void *context, arena *owner)
{
    const kineto_file *file = context;
    kineto_batch *batch = NEW(owner, kineto_batch);
    *batch = (kineto_batch){.scratch = {.arena = owner},
                            .formatted = {.arena = owner},
                            .last_thread = NONE,
                            .argument_texts = names_new(owner)};
    part_init(&batch->part, owner, file->whole->needs);
    return batch;
}

static void drop_batch(void *dropped)
{
    kineto_batch *batch = dropped;
    part_discard(&batch->part);
    batch->trace_events = batch->ascend_rows.count = 0;
}

static void keep_batch(void *context, void *kept)
{
    kineto_file *file = context;
    kineto_batch *batch = kept;
    part_move(&batch->part, file->whole);
    EACH(row, &batch->ascend_rows)
        row->name = part_moved_name(&batch->part, file->whole, row->name);
    vec_append(file->whole->arena, &file->ascend_rows, batch->ascend_rows.at, batch->ascend_rows.count);
    file->trace_events += batch->trace_events;
    drop_batch(batch);
}

static void read_device_properties(trace *whole, json_token devices)
{
    json_cursor each = json_enter(devices);
    for (json_token device; json_next_element(&each, &device);) {
        int64_t id = json_integer_or(json_get(device, "id"), -1);
        if (id >= 0 && id <= INT32_MAX)
            trace_name_device(whole, (int32_t)id, json_text(json_get(device, "name"), &whole->scratch));
    }
}

static int64_t count_or_unknown(json_token token)
{
    int64_t number = json_integer_or(token, -1);
    return number >= 0 && number <= INT32_MAX ? number : UNKNOWN;
}

static void on_member(void *context, slice key, json_token member)
{
    trace *whole = ((kineto_file *)context)->whole;
    if (slice_is(key, "deviceProperties")) {
        read_device_properties(whole, member);
    } else if (slice_is(key, "distributedInfo")) {
        whole->rank = count_or_unknown(json_get(member, "rank"));
        whole->world_size = count_or_unknown(json_get(member, "world_size"));
    } else if (slice_is(key, "baseTimeNanoseconds")) {
        int64_t base_ns = json_integer_or(member, 0);
        whole->epoch_ns = time_in_range(base_ns) ? base_ns : 0;
    }
}

void kineto_read(reading *job)
{
    kineto_file file = {.whole = reading_add_trace(job)};
    file.whole->module_hint = "record with `with_stack=True`";
    file.whole->op_hint = "add `ProfilerActivity.CPU` to the profiler's activities";
    json_consumer consumer = {kineto_schema, "traceEvents", new_batch, kineto_add_record,
                              keep_batch,    drop_batch,    on_member};
    json_outcome outcome = json_stream(job->arena, job->input, job->threads, &consumer, &file);
    if (!outcome.found_array && outcome.repairs.kinds[JSON_CUT_OFF].count)
        fail(FAIL_INPUT, "%s: the JSON ends before any trace event; copy or record the file again", job->input->path);
    if (!outcome.found_array || (outcome.is_bare_array && !file.trace_events))
        reading_not_a_trace(job, "the JSON has no trace events; give the file that export_chrome_trace() wrote");
    if (!ascend_read_view(job, file.whole, &file.ascend_rows)) {
        EACH(row, &file.ascend_rows)
            if (row->kind == VIEW_SLICE)
                trace_note_at(file.whole, ANOMALY_UNKNOWN_CATEGORY, trace_name(file.whole, slice_of(NO_CATEGORY)), 1,
                              -1);
    }
    kineto_place_counters(file.whole);
    for (unsigned kind = 0; kind < JSON_REPAIR_KINDS; kind++)
        note_json_repair(file.whole, kind, outcome.repairs.kinds[kind].count, outcome.repairs.kinds[kind].first_byte);
}
