/* Sampled GPU counters, from GPU_METRICS or else from the JSON in GENERIC_EVENTS. */
#include "io/json.h"
#include "read/nsys/export.h"
#include "semantics/metric.h"

enum { GPU_MASK = 0xFF };

typedef struct {
    int64_t type, metric;
} metric_key;

typedef struct {
    nsys_export *file;
    trace *holder; /* takes every sample, until they are shared out */
    MAP(struct {
        metric_key key;
        uint32_t series;
    }) metrics;
    MAP(int64_t) sources, types; /* those of GPU metrics, among generic events */
    size_t sources_seen;
} metric_reader;

static uint32_t series_of(metric_reader *reader, int64_t type, slice spelling)
{
    uint32_t at = trace_series(reader->holder, type & GPU_MASK, spelling);
    reader->holder->series.at[at].device = (int32_t)(type & GPU_MASK);
    return at;
}

static void add_sample(metric_reader *reader, uint32_t series_at, database_row row, double reading_value)
{
    /* Clock rates are stored in 32 signed bits, and wrap above 2.147 GHz. */
    if (reading_value < 0 && reading_value >= INT32_MIN &&
        metric_is_clock_rate(name_slice(reader->holder->names, reader->holder->series.at[series_at].key.name)))
        reading_value += 0x1p32;
    trace_add_sample(reader->holder, series_at, row_integer(row, 0, row_integer(row, 1, UNKNOWN)), reading_value);
}

static void take_metric_name(void *context, database_row row)
{
    metric_reader *reader = context;
    metric_key key = {row_integer(row, 0, 0), row_integer(row, 1, 0)};
    slice name = row_text(row, 2);
    if (!name.length)
        return;
    uint32_t series_at = series_of(reader, key.type, name);
    map_row(reader->holder->arena, &reader->metrics, &key)->series = series_at;
}

static void take_value(void *context, database_row row)
{
    metric_reader *reader = context;
    uint32_t known = map_find(&reader->metrics, &((metric_key){row_integer(row, 2, 0), row_integer(row, 3, 0)}));
    double number;
    if (known != NONE && row_real(row, 4, &number))
        add_sample(reader, reader->metrics.at[known].series, row, number);
    else
        trace_note(reader->holder, ANOMALY_SKIPPED_SAMPLE);
}

static void take_source(void *context, database_row row)
{
    metric_reader *reader = context;
    int64_t id = row_integer(row, 0, 0);
    reader->sources_seen++;
    slice name = string_at(reader->file->strings, row, 2);
    if (slice_is(name.at ? name : json_slice(json_get(json_document(row_text(row, 1)), "Name")), "GpuMetrics"))
        map_intern(reader->holder->arena, &reader->sources, &id);
}

static void take_type(void *context, database_row row)
{
    metric_reader *reader = context;
    int64_t id = row_integer(row, 0, 0), source_id = row_integer(row, 1, 0);
    if (map_find(&reader->sources, &source_id) != NONE)
        map_intern(reader->holder->arena, &reader->types, &id);
}

static void take_generic_event(void *context, database_row row)
{
    metric_reader *reader = context;
    int64_t type = row_integer(row, 2, 0);
    if (reader->sources_seen && map_find(&reader->types, &type) == NONE)
        return;
    json_cursor members = json_enter(json_document(row_text(row, 3)));
    for (json_token key, member; json_next_member(&members, &key, &member);) {
        double number;
        if (parse_real(json_slice(member), &number))
            add_sample(reader, series_of(reader, type, json_text(key, &reader->file->scratch)), row, number);
        else
            trace_note(reader->holder, ANOMALY_SKIPPED_SAMPLE);
    }
    if (members.status != JSON_OK)
        trace_note(reader->holder, ANOMALY_SKIPPED_SAMPLE);
}

static bool uses_device(const trace *process, int32_t device)
{
    return map_find(&process->devices, &device) != NONE;
}

/* A GPU's samples go to each process that used it; those of an unused GPU stay with the first. */
static void share_out(const trace_list *processes, trace *holder)
{
    bool *is_used = NEW_ARRAY(holder->arena, bool, holder->series.count);
    EACH(process, processes) {
        uint32_t *copied = NEW_ARRAY(holder->arena, uint32_t, holder->series.count);
        for (size_t at = 0; at < holder->series.count; at++) {
            const series *original = &holder->series.at[at];
            is_used[at] |= uses_device(*process, original->device);
            if (*process == holder || !uses_device(*process, original->device))
                continue;
            *map_row(holder->arena, &(*process)->series, &original->key) = *original;
            copied[at] = (uint32_t)(*process)->series.count;
        }
        for (size_t at = 0; (*process)->series.count && *process != holder && at < holder->samples.count; at++) {
            sample each = holder->samples.at[at];
            if (copied[each.series])
                trace_add_sample(*process, copied[each.series] - 1, each.time_ns, each.value);
        }
    }
    size_t kept = 0;
    EACH(each, &holder->samples)
        if (!is_used[each->series] || uses_device(holder, holder->series.at[each->series].device))
            holder->samples.at[kept++] = *each;
    holder->samples.count = kept;
}

void nsys_read_metrics(nsys_export *file)
{
    const trace_list *processes = &file->job->traces;
    metric_reader reader = {.file = file, .holder = processes->at[0]};
    for (size_t at = processes->count; at--;)
        reader.holder = processes->at[at]->events.count ? processes->at[at] : reader.holder;

    database_scan(file->database, "TARGET_INFO_GPU_METRICS", "typeId,metricId,metricName", take_metric_name, &reader);
    database_scan(file->database, "GPU_METRICS", "timestamp,rawTimestamp,typeId,metricId,value", take_value, &reader);
    if (!reader.holder->samples.count) {
        database_scan(file->database, "GENERIC_EVENT_SOURCES", "sourceId,data,nameId", take_source, &reader);
        database_scan(file->database, "GENERIC_EVENT_TYPES", "typeId,sourceId", take_type, &reader);
        database_scan(file->database, "GENERIC_EVENTS", "timestamp,rawTimestamp,typeId,data", take_generic_event,
                      &reader);
    }
    share_out(processes, reader.holder);
}
