/* The task scheduler's raw records of memory copies, in device_N/data, and the clock files beside that folder. */
#include <inttypes.h>
#include <unistd.h>

#include "base/sort.h"
#include "io/json.h"
#include "read/ascend/ascend.h"
#include "read/copy_life.h"
#include "read/inputs.h"
#include "trace/clock.h"

enum {
    RECORD_BYTES = 40,
    KIND_AT = 1,
    TICK_AT = 8,
    STREAM_AT = 16,
    TASK_AT = 18,
    TAG_AT = 20,
    COPY_RECORD = 11,
    STREAM_MASK = 0x7FF
};
enum { SIDE_FILE_BYTES = 16 << 20, BILLION = 1000000000 };

typedef struct {
    uint64_t tick;
    uint16_t stream, task;
    uint8_t tag;
} tag_record;

typedef struct {
    reading *job;
    trace *trace;
    const char *folder; /* the device's, with its slash */
    int64_t device;
    VEC(tag_record) records;
} raw_reader;

slice ascend_raw_stream(slice path, int64_t *slice_number)
{
    const char *name = file_name_of(path.at);
    slice stream = path;
    while (stream.length && is_digit(stream.at[stream.length - 1]))
        stream.length--;
    bool is_slice = starts_with(name, "ts_track.data.") && (slice_ends(stream, ".slice_") || slice_ends(stream, ".")) &&
                    parse_integer(slice_from(path, stream.length), slice_number);
    return is_slice ? stream : (slice){"", 0};
}

bool ascend_probe_raw(source *input)
{
    int64_t ignored;
    return ascend_raw_stream(slice_of(input->path), &ignored).length > 0;
}

/* NAME.DEVICE, else NAME; `at` is NULL if neither is there. */
static slice side_file(const raw_reader *reader, const char *name)
{
    arena *owner = reader->job->arena;
    const char *path = arena_printf(owner, "%s%s.%" PRId64, reader->folder, name, reader->device);
    path = access(path, F_OK) ? arena_printf(owner, "%s%s", reader->folder, name) : path;
    return access(path, F_OK) ? (slice){0} : source_read_all(source_open(owner, path, (progress){0}), SIDE_FILE_BYTES);
}

/* The first line that reads `key:value` or `key = value`. */
static int64_t logged_number(slice log, const char *key)
{
    for (slice line; slice_split(&log, '\n', &line);) {
        line = slice_trim(line);
        slice rest = slice_starts(line, key) ? slice_trim(slice_from(line, strlen(key))) : slice_of("");
        int64_t number;
        if ((slice_starts(rest, ":") || slice_starts(rest, "=")) &&
            parse_integer(slice_trim(slice_from(rest, 1)), &number))
            return number;
    }
    return 0;
}

/* From megahertz in the first element of a list; 0 if it is not there. */
static int64_t frequency_hz(json_token info, const char *list, const char *key)
{
    json_cursor elements = json_enter(json_get(info, list));
    json_token first;
    int64_t hz;
    return json_next_element(&elements, &first) && parse_scaled(json_slice(json_get(first, key)), 6, &hz) == NUMBER_OK
               ? hz
               : 0;
}

static json_token side_document(const raw_reader *reader, const char *name)
{
    slice content = side_file(reader, name);
    return json_document(content.at ? content : slice_of(""));
}

static device_clock read_clock(const raw_reader *reader)
{
    json_token info = side_document(reader, "info.json"), start = side_document(reader, "start_info");
    int64_t device_hz = frequency_hz(info, "DeviceInfo", "hwts_frequency"),
            host_hz = frequency_hz(info, "CPU", "Frequency");
    if (device_hz <= 0)
        fail(FAIL_INPUT,
             "%sinfo.json.%" PRId64
             ": no DeviceInfo[0].hwts_frequency, without which ticks are not times; copy the whole device folder",
             reader->folder, reader->device);
    slice host_log = side_file(reader, "host_start.log"), device_log = side_file(reader, "dev_start.log");
    if (!host_log.at || !device_log.at || start.type != JSON_OBJECT)
        trace_note(reader->trace, ANOMALY_CLOCK_UNANCHORED);

    device_clock host = {0, logged_number(host_log, "clock_monotonic_raw"), host_hz > 0 ? host_hz : BILLION, BILLION};
    int64_t monotonic_ns = clock_time_ns(&host, (uint64_t)logged_number(host_log, "cntvct_diff"));
    int64_t epoch_offset_ns =
        add_capped(multiply_capped(json_integer_or(json_get(start, "collectionTimeBegin"), 0), 1000),
                   -json_integer_or(json_get(start, "clockMonotonicRaw"), 0));
    return (device_clock){(uint64_t)logged_number(device_log, "cntvct"), add_capped(monotonic_ns, epoch_offset_ns),
                          device_hz, BILLION};
}

static uint16_t load_u16(const char *at)
{
    return (uint16_t)((unsigned char)at[0] | (unsigned char)at[1] << 8);
}

/* Slices are one stream, cut anywhere. If it does not divide into records, its beginning is what was lost. */
static void read_records(raw_reader *reader, slice stream)
{
    arena *owner = reader->job->arena, *per_file = arena_child(owner);
    i64_vec numbers = ascend_numbered_files(owner, stream, "");
    text bytes = {.arena = owner};
    EACH(number, &numbers) {
        const char *path = arena_printf(per_file, "%.*s%" PRId64, (int)stream.length, stream.at, *number);
        text_add_slice(&bytes, source_read_all(source_open(per_file, path, reader->job->progress), INT32_MAX));
        arena_clear(per_file);
        if (number > numbers.at && *number != number[-1] + 1)
            trace_note_at(reader->trace, ANOMALY_MISSING_SLICE,
                          trace_name_printf(reader->trace, "slice_%" PRId64, number[-1] + 1), 1, -1);
    }
    trace_note_at(reader->trace, ANOMALY_PARTIAL_RECORD, 0, bytes.count % RECORD_BYTES != 0, 0);
    for (size_t offset = bytes.count % RECORD_BYTES; offset < bytes.count; offset += RECORD_BYTES) {
        const char *record = bytes.at + offset;
        if (record[KIND_AT] == COPY_RECORD)
            vec_push(owner, &reader->records,
                     (tag_record){load_u64(record + TICK_AT), load_u16(record + STREAM_AT) & STREAM_MASK,
                                  load_u16(record + TASK_AT), (uint8_t)record[TAG_AT]});
    }
    vec_free(owner, &bytes);
}

static int compare_ticks(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const tag_record *)a)->tick, ((const tag_record *)b)->tick);
}

/* The number before the slice's, in every naming. */
static int64_t device_of(slice stream)
{
    stream.length -= slice_ends(stream, ".slice_") ? strlen(".slice_") : 1;
    const char *dot = memrchr(stream.at, '.', stream.length);
    int64_t device;
    return dot && parse_integer(slice_between(dot + 1, stream.at + stream.length), &device) ? device & INT32_MAX : 0;
}

void ascend_read_raw(reading *job)
{
    int64_t ignored;
    slice stream = ascend_raw_stream(slice_of(job->path), &ignored);
    raw_reader reader = {
        .job = job,
        .trace = reading_add_trace(job),
        .device = device_of(stream),
        .folder = arena_printf(job->arena, "%.*s../", (int)(file_name_of(job->path) - job->path), job->path)};
    ascend_describe(job, reader.trace);
    reader.trace->module_hint = reader.trace->op_hint;
    trace_name_device(reader.trace, (int32_t)reader.device, slice_of(ASCEND_DEVICE));
    device_clock clock = read_clock(&reader);
    read_records(&reader, stream);
    vec_sort(job->arena, &reader.records, compare_ticks, NULL);

    copy_tracker tracker = {.trace = reader.trace};
    device_event copy = copy_event(reader.trace, COPY_UNKNOWN, UNKNOWN);
    copy.name = trace_name(reader.trace, slice_of(ASCEND_COPY));
    copy.device = (int32_t)reader.device;
    EACH(record, &reader.records) {
        copy.stream = record->stream;
        copy.task = record->task;
        copy_tracker_add(&tracker, &copy, MIN(record->tag, TAG_UNKNOWN), clock_time_ns(&clock, record->tick));
    }
    copy_tracker_finish(&tracker);
}
