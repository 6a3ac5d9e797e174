/* Reads an XSpace, which is the protobuf message in an .xplane.pb.
 *
 * A plane's events come before the tables that name them, so each plane is walked twice, and the first walk jumps over
 * its lines. Devices are read first and programs last, so that only the programs that ran are parsed. */
#include <stdlib.h>

#include "base/number.h"
#include "io/protobuf_file.h"
#include "read/xplane/capture.h"
#include "read/xplane/xplane.h"

// clang-format off
enum { SPACE_PLANE = BYTES_FIELD(1), SPACE_ERROR = BYTES_FIELD(2), SPACE_WARNING = BYTES_FIELD(3) };
enum { PLANE_NAME = BYTES_FIELD(2), PLANE_LINE = BYTES_FIELD(3), PLANE_EVENT_TYPE = BYTES_FIELD(4),
       PLANE_STAT_TYPE = BYTES_FIELD(5), PLANE_STAT = BYTES_FIELD(6) };
enum { LINE_ID = NUMBER_FIELD(1), LINE_NAME = BYTES_FIELD(2), LINE_START_NS = NUMBER_FIELD(3),
       LINE_EVENT = BYTES_FIELD(4) };
enum { EVENT_TYPE = NUMBER_FIELD(1), EVENT_OFFSET_PS = NUMBER_FIELD(2), EVENT_DURATION_PS = NUMBER_FIELD(3),
       EVENT_STAT = BYTES_FIELD(4), EVENT_OCCURRENCES = NUMBER_FIELD(5) };
enum { VALUE_TYPE = NUMBER_FIELD(1), VALUE_REAL = REAL_FIELD(2), VALUE_UNSIGNED = NUMBER_FIELD(3),
       VALUE_SIGNED = NUMBER_FIELD(4), VALUE_TEXT = BYTES_FIELD(5), VALUE_BYTES = BYTES_FIELD(6),
       VALUE_REFERENCE = NUMBER_FIELD(7) };
enum { ENTRY_KEY = NUMBER_FIELD(1), ENTRY_VALUE = BYTES_FIELD(2) };
enum { TYPE_NAME = BYTES_FIELD(2), TYPE_STAT = BYTES_FIELD(5) };
// clang-format on

/* XLA numbers a plane's types from 1, so nearly all are found in an array. */
enum { MOST_DIRECT_IDS = 1 << 16 };

typedef struct {
    uint64_t id;
    name_id name;
    stat_kind kind;             /* Of a type of stat. */
    uint32_t first_stat, stats; /* Of a type of event: the stats that all its events have. */
} plane_type;

typedef struct {
    MAP(plane_type) all;
    u32_vec row_plus_one;
} type_table;

typedef struct {
    stat_kind kind;
    int64_t value;
} one_stat;

typedef struct {
    capture *capture;
    proto_file file;
    arena *arena; /* This and what follows are for the plane in hand. */
    type_table stat_types, event_types;
    VEC(one_stat) shared_stats;
} space_reader;

bool xplane_probe(source *input)
{
    proto_cursor cursor = proto_enter(source_head(input));
    proto_field field;
    if (!proto_field_head(&cursor, &field) || field.tag != SPACE_PLANE)
        return false;
    slice name = proto_get(slice_between(cursor.at, cursor.end), PLANE_NAME).bytes;
    return slice_starts(name, "/host:") || slice_starts(name, "/device:") || slice_is(name, "Task Environment");
}

static void note_damage(space_reader *reader, anomaly_code code, uint64_t at)
{
    trace_note_at(reader->capture->trace, code, 0, 1, (int64_t)at);
}

static plane_type *add_type(space_reader *reader, type_table *table, slice entry)
{
    uint64_t id = proto_get(entry, ENTRY_KEY).number;
    uint32_t row = map_intern(reader->arena, &table->all, &id);
    if (id < MOST_DIRECT_IDS) {
        vec_extend(reader->arena, &table->row_plus_one, id + 1);
        table->row_plus_one.at[id] = row + 1;
    }
    slice name = proto_get(proto_get(entry, ENTRY_VALUE).bytes, TYPE_NAME).bytes;
    table->all.at[row].name = names_add(reader->capture->words, name);
    return &table->all.at[row];
}

ALWAYS_INLINE const plane_type *find_type(const type_table *table, uint64_t id)
{
    uint32_t row = id < table->row_plus_one.count ? table->row_plus_one.at[id] - 1 : map_find(&table->all, &id);
    return row == NONE ? NULL : &table->all.at[row];
}

/* False if the field is not a value of that kind of stat. */
static bool value_of(space_reader *reader, stat_kind kind, const proto_field *field, int64_t *out)
{
    bool wants_text = kind >= STAT_FIRST_TEXT;
    const plane_type *named = field->tag == VALUE_REFERENCE ? find_type(&reader->stat_types, field->number) : NULL;
    if (named || field->tag == VALUE_TEXT) {
        if (!wants_text)
            return parse_integer(named ? word_slice(reader->capture, named->name) : field->bytes, out);
        *out = named ? named->name : names_add(reader->capture->words, field->bytes);
        return true;
    }
    double real;
    memcpy(&real, &field->number, sizeof real);
    *out = field->tag == VALUE_REAL ? round_capped(real * 1000) : (int64_t)field->number;
    bool wants_real = kind == STAT_PEAK_TFLOPS || kind == STAT_PEAK_GBPS;
    return wants_real ? field->tag == VALUE_REAL
                      : !wants_text && (field->tag == VALUE_UNSIGNED || field->tag == VALUE_SIGNED);
}

/* A stat's type is written first, so an unwanted one costs a few bytes' reading. */
ALWAYS_INLINE bool read_stat(space_reader *reader, slice message, one_stat *out)
{
    proto_cursor cursor = proto_enter(message);
    proto_field field;
    if (!proto_next(&cursor, &field) || field.tag != VALUE_TYPE)
        return false;
    const plane_type *type = find_type(&reader->stat_types, field.number);
    if (!type || !type->kind || !proto_next(&cursor, &field))
        return false;
    out->kind = type->kind;
    return value_of(reader, type->kind, &field, &out->value);
}

static void read_event_type(space_reader *reader, slice entry)
{
    plane_type *type = add_type(reader, &reader->event_types, entry);
    type->first_stat = (uint32_t)reader->shared_stats.count;
    proto_field field;
    one_stat stat;
    for (proto_cursor cursor = proto_enter(proto_get(entry, ENTRY_VALUE).bytes); proto_next(&cursor, &field);)
        if (field.tag == TYPE_STAT && read_stat(reader, field.bytes, &stat))
            vec_push(reader->arena, &reader->shared_stats, stat);
    type->stats = (uint32_t)reader->shared_stats.count - type->first_stat;
}

/* Both ends of an event are rounded alike, so that events which touch do not come to overlap. */
static inline int64_t time_of(int64_t line_start_ns, int64_t offset_ps)
{
    return add_capped(line_start_ns, add_capped(offset_ps, 500) / 1000);
}

static void read_event(space_reader *reader, xla_line *line, int64_t line_start_ns, file_range content)
{
    xla_event event;
    event.stats.present = 0;
    uint64_t type_id = 0;
    int64_t offset_ps = 0, duration_ps = 0;
    proto_cursor cursor = proto_enter(proto_file_bytes(&reader->file, content));
    proto_field field;
    one_stat stat;
    while (proto_next(&cursor, &field)) {
        if (field.tag == EVENT_STAT && read_stat(reader, field.bytes, &stat))
            set_stat(&event.stats, stat.kind, stat.value);
        else if (field.tag == EVENT_TYPE)
            type_id = field.number;
        else if (field.tag == EVENT_OFFSET_PS)
            offset_ps = (int64_t)field.number;
        else if (field.tag == EVENT_DURATION_PS)
            duration_ps = (int64_t)field.number;
        else if (field.tag == EVENT_OCCURRENCES)
            cursor.is_damaged = true; /* It is a total of many events, and has no place in time. */
    }
    const plane_type *type = find_type(&reader->event_types, type_id);
    if (cursor.is_damaged || !type) {
        note_damage(reader, ANOMALY_SKIPPED_EVENT, content.from);
        return;
    }
    uint64_t own = event.stats.present;
    for (uint32_t at = type->first_stat; at < type->first_stat + type->stats; at++)
        if (!(own >> reader->shared_stats.at[at].kind & 1))
            set_stat(&event.stats, reader->shared_stats.at[at].kind, reader->shared_stats.at[at].value);
    event.name = type->name;
    event.start_ns = time_of(line_start_ns, offset_ps);
    event.end_ns = time_of(line_start_ns, add_capped(offset_ps, duration_ps));
    capture_add(reader->capture, line, &event);
}

/* Protobuf writes fields in the order of their numbers, so a line's name and start come before its events. */
static void read_line(space_reader *reader, xla_plane plane, file_range rest)
{
    int64_t start_ns = 0;
    xla_line line = line_named(plane, 0, slice_of(""));
    for (proto_file_field field; proto_file_next(&reader->file, &rest, &field);) {
        if (field.tag == LINE_EVENT && line.kind == LINE_SKIPPED)
            return;
        if (field.tag == LINE_EVENT)
            read_event(reader, &line, start_ns, field.content);
        else if (field.tag == LINE_ID)
            line.id = (int64_t)field.number;
        else if (field.tag == LINE_NAME)
            line = line_named(plane, line.id, proto_file_bytes(&reader->file, field.content));
        else if (field.tag == LINE_START_NS)
            start_ns = (int64_t)field.number;
    }
    if (rest.from < rest.to)
        note_damage(reader, ANOMALY_SKIPPED_EVENT, rest.from);
}

/* A program's entry is named MODULE(ID). */
static void read_program(space_reader *reader, slice entry, uint64_t at)
{
    capture *into = reader->capture;
    slice type = proto_get(entry, ENTRY_VALUE).bytes, name = proto_get(type, TYPE_NAME).bytes;
    const char *bracket = name.length ? memrchr(name.at, '(', name.length) : NULL;
    uint64_t id = proto_get(entry, ENTRY_KEY).number;
    if (bracket)
        id = strtoull(arena_copy(reader->arena, bracket + 1, (size_t)(name.at + name.length - bracket - 1)), NULL, 10);
    uint32_t used = map_find(&into->programs, &((struct program_key){(int64_t)id, 0}));
    name_id module = names_find(into->words, bracket ? slice_between(name.at, bracket) : name);
    used = used == NONE ? map_find(&into->programs, &((struct program_key){UNKNOWN, module})) : used;
    proto_field field;
    for (proto_cursor cursor = proto_enter(type); used != NONE && proto_next(&cursor, &field);) {
        const plane_type *stat = find_type(&reader->stat_types, proto_get(field.bytes, VALUE_TYPE).number);
        if (field.tag != TYPE_STAT || !stat || stat->kind != STAT_HLO)
            continue;
        into->programs.at[used].hlo = read_hlo(into->arena, into->words, proto_get(field.bytes, VALUE_BYTES).bytes);
        if (!into->programs.at[used].hlo)
            note_damage(reader, ANOMALY_SKIPPED_DATA, at);
    }
}

static void read_plane(space_reader *reader, xla_plane plane, file_range whole)
{
    proto_file *file = &reader->file;
    proto_file_field field;
    file_range rest = whole;
    while (proto_file_next(file, &rest, &field)) {
        if (field.tag == PLANE_STAT_TYPE) {
            plane_type *type = add_type(reader, &reader->stat_types, proto_file_bytes(file, field.content));
            type->kind = stat_named(word_slice(reader->capture, type->name));
        }
    }
    if (rest.from < rest.to)
        note_damage(reader, ANOMALY_SKIPPED_DATA, rest.from);
    stat_set stats = {0};
    one_stat stat;
    for (rest = whole; proto_file_next(file, &rest, &field);) {
        if (field.tag == PLANE_EVENT_TYPE && plane.kind == PLANE_PROGRAMS)
            read_program(reader, proto_file_bytes(file, field.content), field.content.from);
        else if (field.tag == PLANE_EVENT_TYPE && plane.kind != PLANE_OTHER)
            read_event_type(reader, proto_file_bytes(file, field.content));
        else if (field.tag == PLANE_STAT && read_stat(reader, proto_file_bytes(file, field.content), &stat))
            set_stat(&stats, stat.kind, stat.value);
    }
    describe_plane(reader->capture, plane, &stats);
    for (rest = whole; proto_file_next(file, &rest, &field);)
        if (field.tag == PLANE_LINE)
            read_line(reader, plane, field.content);
    arena_clear(reader->arena);
    *reader = (space_reader){.capture = reader->capture, .file = *file, .arena = reader->arena};
}

static xla_plane name_plane(space_reader *reader, file_range rest)
{
    for (proto_file_field field; proto_file_next(&reader->file, &rest, &field);)
        if (field.tag == PLANE_NAME)
            return plane_named(reader->capture, proto_file_bytes(&reader->file, field.content));
    return (xla_plane){PLANE_OTHER, 0};
}

void xplane_read(reading *job)
{
    capture *into = capture_new(job);
    trace *whole = into->trace;
    space_reader reader = {into, proto_file_open(into->arena, job->input), .arena = arena_child(into->arena)};
    VEC(struct listed_plane {
        xla_plane plane;
        file_range content;
    }) planes = {0};
    file_range rest = {0, reader.file.size};
    for (proto_file_field field; proto_file_next(&reader.file, &rest, &field);) {
        if (field.tag == SPACE_PLANE)
            vec_push(into->arena, &planes, (struct listed_plane){name_plane(&reader, field.content), field.content});
        else if (field.tag == SPACE_ERROR || field.tag == SPACE_WARNING)
            trace_note_at(whole, ANOMALY_PROFILER_MESSAGE,
                          trace_name(whole, proto_file_bytes(&reader.file, field.content)), 1, -1);
    }
    static const plane_kind order[] = {PLANE_GPU, PLANE_TPU, PLANE_HOST, PLANE_PROGRAMS, PLANE_OTHER};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        EACH(each, &planes)
            if (each->plane.kind == order[i])
                read_plane(&reader, each->plane, each->content);
    capture_finish(into);
    if (rest.from == rest.to && !source_was_cut_off(job->input))
        return;
    /* A plane ends with the names of its events, so nothing can be made of a part of one. */
    if (!whole->events.count && !whole->spans.count)
        fail(FAIL_INPUT,
             "%s: the file is cut off or damaged after byte %llu, before any whole plane of events; copy "
             "or record it again",
             job->name, (unsigned long long)rest.from);
    note_damage(&reader, ANOMALY_CUT_OFF, rest.from);
}
