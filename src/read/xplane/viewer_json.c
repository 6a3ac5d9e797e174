/* Reads HOST.trace.json.gz, which XLA writes for trace viewers. A process is a plane, a thread is a line, and the
 * arguments are the stats, all as strings. The names of processes and threads come before their events.
 *
 * It shares nothing with PyTorch's trace events but the scanner: it has no categories, and other arguments. */
#include "base/number.h"
#include "io/json_stream.h"
#include "read/json_repairs.h"
#include "read/xplane/capture.h"
#include "read/xplane/xplane.h"

/* The fields below these are the stats. */
enum { KEY_TYPE = STAT_COUNT, KEY_NAME, KEY_PID, KEY_TID, KEY_TS, KEY_DUR, KEY_LONG_NAME };

static const json_key record_keys[] = {
    {"ph", false, KEY_TYPE}, {"name", false, KEY_NAME}, {"pid", false, KEY_PID},           {"tid", false, KEY_TID},
    {"ts", false, KEY_TS},   {"dur", false, KEY_DUR},   {"long_name", true, KEY_LONG_NAME}};

typedef enum { RECORD_EVENT, RECORD_PLANE, RECORD_LINE, RECORD_DAMAGED } record_kind;

typedef struct {
    record_kind kind;
    thread_key place;
    xla_event event; /* Its words are the batch's. */
} viewer_record;

typedef struct {
    arena *arena;
    names *words;
    text scratch;
    VEC(viewer_record) records;
} viewer_batch;

typedef struct {
    capture *capture;
    MAP(struct {
        int64_t pid;
        xla_plane plane;
    }) planes;
    MAP(struct {
        thread_key place;
        xla_line line;
    }) lines;
} viewer_file;

bool xplane_probe_json(source *input)
{
    slice head = source_text_head(input);
    const char *first =
        slice_starts(head, "{") || slice_starts(head, "[") ? slice_find(head, "\"process_name\"") : NULL;
    if (!first)
        return false;
    /* The first process is a plane. Its name is close by, on either side. */
    enum { NEARBY_BYTES = 160 };
    size_t at = (size_t)(first - head.at);
    slice around = slice_between(head.at + at - MIN(at, NEARBY_BYTES), head.at + MIN(at + NEARBY_BYTES, head.length));
    return slice_find(around, "/host:CPU") || slice_find(around, "/device:GPU:") || slice_find(around, "/device:TPU:");
}

static void *new_batch(void *context, arena *owner)
{
    (void)context;
    viewer_batch *batch = NEW(owner, viewer_batch);
    *batch = (viewer_batch){.arena = owner, .words = names_new(owner), .scratch = {.arena = owner}};
    return batch;
}

static name_id word_of(viewer_batch *batch, const json_record *record, unsigned field)
{
    return names_add(batch->words, json_text(record_get(record, field), &batch->scratch));
}

static bool read_ns(const json_record *record, unsigned field, int64_t *ns)
{
    return parse_padded_thousandths(json_slice(record_get(record, field)), ns) != NUMBER_INVALID;
}

static void take_record(void *context, const json_record *record)
{
    viewer_batch *batch = context;
    slice type = json_slice(record_get(record, KEY_TYPE)), name = json_slice(record_get(record, KEY_NAME));
    viewer_record taken = {.place = {record_integer_or(record, KEY_PID, 0), record_integer_or(record, KEY_TID, 0)}};
    xla_event *event = &taken.event;
    if (slice_is(type, "M") && is_one_of(name, "process_name|thread_name")) {
        taken.kind = slice_is(name, "process_name") ? RECORD_PLANE : RECORD_LINE;
        event->name = word_of(batch, record, STAT_SHARED_PATH);
    } else if (slice_is(type, "X")) {
        int64_t duration_ns = 0, number;
        if (!read_ns(record, KEY_TS, &event->start_ns) || !read_ns(record, KEY_DUR, &duration_ns))
            taken.kind = RECORD_DAMAGED;
        event->end_ns = add_capped(event->start_ns, duration_ns);
        event->name = word_of(batch, record, record_has(record, KEY_LONG_NAME) ? KEY_LONG_NAME : KEY_NAME);
        for (stat_kind kind = STAT_UNWANTED + 1; kind < STAT_COUNT; kind++) {
            if (kind >= STAT_FIRST_TEXT && record_has(record, kind))
                set_stat(&event->stats, kind, word_of(batch, record, kind));
            else if (record_integer(record, kind, &number))
                set_stat(&event->stats, kind, number);
        }
    } else {
        return;
    }
    vec_push(batch->arena, &batch->records, taken);
}

static void drop_batch(void *dropped)
{
    ((viewer_batch *)dropped)->records.count = 0;
}

static void keep_record(viewer_file *file, const names *words, viewer_record *record)
{
    capture *into = file->capture;
    slice name = name_slice(words, record->event.name);
    if (record->kind == RECORD_PLANE) {
        map_row(into->arena, &file->planes, &record->place.pid)->plane = plane_named(into, name);
        return;
    }
    uint32_t plane = map_find(&file->planes, &record->place.pid);
    if (record->kind == RECORD_DAMAGED || plane == NONE) {
        trace_note(into->trace, ANOMALY_SKIPPED_EVENT);
        return;
    }
    size_t known = file->lines.count;
    uint32_t line = map_intern(into->arena, &file->lines, &record->place);
    if (line == known || record->kind == RECORD_LINE)
        file->lines.at[line].line = line_named(file->planes.at[plane].plane, record->place.tid,
                                               record->kind == RECORD_LINE ? name : slice_of(""));
    if (record->kind == RECORD_LINE)
        return;
    stat_set *stats = &record->event.stats;
    record->event.name = names_add(into->words, name);
    for (stat_kind kind = STAT_FIRST_TEXT; kind < STAT_COUNT; kind++)
        if (has_stat(stats, kind))
            set_stat(stats, kind, names_add(into->words, name_slice(words, stat_word(stats, kind))));
    capture_add(into, &file->lines.at[line].line, &record->event);
}

static void keep_batch(void *context, void *kept)
{
    viewer_batch *batch = kept;
    EACH(record, &batch->records)
        keep_record(context, batch->words, record);
    drop_batch(batch);
}

static void skip_member(void *context, slice key, json_token member)
{
    (void)context, (void)key, (void)member;
}

void xplane_read_json(reading *job)
{
    viewer_file file = {.capture = capture_new(job)};
    json_key keys[COUNT_OF(record_keys) + STAT_SPELLINGS];
    memcpy(keys, record_keys, sizeof record_keys);
    for (size_t i = 0; i < STAT_SPELLINGS; i++)
        keys[COUNT_OF(record_keys) + i] = (json_key){stat_spellings[i].name, true, (uint8_t)stat_spellings[i].kind};
    json_consumer consumer = {{keys, COUNT_OF(keys), "args"},
                              "traceEvents",
                              new_batch,
                              take_record,
                              keep_batch,
                              drop_batch,
                              skip_member,
                              NULL,
                              NULL};
    json_outcome outcome = json_stream(job->arena, job->input, job->threads, &consumer, &file);
    if (!outcome.found_array)
        reading_not_a_trace(job, "the JSON has no trace events; give the .xplane.pb that the profiler wrote");
    for (json_repair kind = 0; kind < JSON_REPAIR_KINDS; kind++)
        note_json_repair(file.capture->trace, kind, outcome.repairs.kinds[kind].count,
                         outcome.repairs.kinds[kind].first_byte);
    capture_finish(file.capture);
    trace *whole = file.capture->trace;
    if (*whole->module_hint)
        whole->module_hint = "give the .xplane.pb beside this file, which holds the programs and their scopes";
}
