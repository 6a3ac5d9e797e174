/* Finds the dumps among the inputs, and the rank of each, which only its file's name tells. */
#include <stdio.h>

#include "base/number.h"
#include "base/units.h"
#include "io/pickle.h"
#include "read/flight/builder.h"

enum { MOST_NAMED = 3, FIRST_KEY_BYTES = 32 };

bool is_flight_dump(slice head)
{
    if (!slice_find(head, "pg_config") && !slice_find(head, "pg_status") && !slice_find(head, "collective_seq_id"))
        return false;
    /* A memory snapshot begins with its segments, and its frames may hold any word. */
    if (is_pickle(head))
        return !slice_find((slice){head.at, MIN(head.length, FIRST_KEY_BYTES)}, "segments");
    /* A trace has a `pg_config` too, but further in. */
    slice rest = slice_trim(slice_starts(head, "\xEF\xBB\xBF") ? slice_from(head, 3) : head), before, key;
    return slice_split(&rest, '"', &before) && slice_is(slice_trim(before), "{") && slice_split(&rest, '"', &key) &&
           is_one_of(key, "version|comm_lib_version|nccl_version|nccl_comm_state|entries|pg_config|pg_status") &&
           !slice_find(head, "\"traceEvents\"");
}

typedef struct {
    slice prefix; /* The file's name up to the rank. */
    int64_t rank; /* -1 if the name has none. */
} dump_name;

/* The last number in the name, so that an extension does no harm. */
static dump_name parse_name(const char *path)
{
    slice name = slice_of(file_name_of(path));
    size_t end = name.length;
    while (end && !is_digit(name.at[end - 1]))
        end--;
    size_t start = end;
    while (start && is_digit(name.at[start - 1]))
        start--;
    dump_name parsed = {.prefix = {name.at, start}};
    if (!parse_integer((slice){name.at + start, end - start}, &parsed.rank) || parsed.rank >= MOST_RANKS)
        parsed.rank = -1;
    return parsed;
}

/* Whether it is too short to tell, as when a rank was killed as it began to write. */
static bool is_stub(slice head)
{
    enum { SHORTEST_DUMP = 100 };
    return head.length < SHORTEST_DUMP && (head.length < 2 || is_pickle(head) || head.at[0] == '{');
}

typedef struct {
    arena arena;
    const char *path;
    bool is_dump;
} probe;

static void probe_file(void *context)
{
    probe *file = context;
    file->is_dump = is_flight_dump(source_head(source_open(&file->arena, file->path, (progress){0})));
}

bool are_flight_dumps(const input_list *files)
{
    probe file = {0};
    for (size_t i = 0; i < files->count && !file.is_dump; i++) {
        failure caught;
        file.path = files->at[i].path;
        bool was_read = files->at[i].is_stream || attempt(probe_file, &file, &caught);
        arena_clear(&file.arena);
        if (!was_read && caught.kind != FAIL_INPUT)
            fail_again(&caught);
    }
    return file.is_dump;
}

typedef struct {
    dump_builder builder;
    progress meter;
    const input_file *file;
    bool is_dump, is_stub;
    MAP(uint32_t) ranks; /* In the order of the dumps. */
    size_t repeated;
} folder_reader;

static void read_one(void *context)
{
    folder_reader *reader = context;
    source *from = source_open(reader->builder.scratch, reader->file->path, reader->meter);
    slice head = source_head(from);
    reader->is_dump = is_flight_dump(head);
    reader->is_stub = !reader->is_dump && is_stub(head);
    if (reader->is_dump)
        (is_pickle(head) ? read_pickled_dump : read_json_dump)(&reader->builder, from);
    /* A pickle that would run code is refused for that reason, whatever else it is. */
    else if (is_pickle(head) && (reader->is_stub || reader->file->was_named || !reader->ranks.count))
        pickle_read(reader->builder.scratch, from, (pickle_options){.texts = names_new(reader->builder.scratch)});
}

static slice folder_of(const char *path)
{
    return slice_between(path, file_name_of(path));
}

static void keep_dump(folder_reader *reader, flight_dump dump)
{
    flight_dumps *all = reader->builder.all;
    uint32_t at = map_intern(reader->builder.arena, &reader->ranks, &dump.rank);
    if (at == all->dumps.count) {
        vec_push(reader->builder.arena, &all->dumps, dump);
        return;
    }
    flight_dump *held = &all->dumps.at[at];
    slice folder = folder_of(dump.path);
    if (folder.length != folder_of(held->path).length || memcmp(folder.at, held->path, folder.length) != 0)
        fail(FAIL_INPUT,
             "%s and %s are both dumps of rank %u; give the folder of one job, whose files end in the global rank",
             held->path, dump.path, dump.rank);
    reader->repeated++;
    if (held->is_cut_off != dump.is_cut_off ? held->is_cut_off : dump.latest_ns > held->latest_ns)
        *held = dump;
}

#define NOTE(owner, all, ...) vec_push(owner, &(all)->notes, arena_printf(owner, __VA_ARGS__))

flight_dumps *read_flight_dumps(arena *owner, const input_list *files, const char *first_path, progress meter)
{
    flight_dumps *all = NEW(owner, flight_dumps);
    all->names = names_new(owner);
    folder_reader reader = {
        .builder = {.arena = owner, .scratch = arena_child(owner), .all = all, .words.arena = owner}, .meter = meter};
    names *prefixes = names_new(owner);
    VEC(const char *) stubs = {0};
    failure first = {0}, caught;
    size_t unreadable = 0, others = 0;
    EACH(file, files) {
        dump_name name = parse_name(file->path);
        reader.file = file;
        start_dump(&reader.builder, file->path, (uint32_t)name.rank);
        bool was_read = attempt(read_one, &reader, &caught);
        if (!was_read && caught.kind != FAIL_INPUT)
            fail_again(&caught);
        if (was_read && reader.is_dump && name.rank < 0) {
            was_read = false;
            caught.kind = FAIL_INPUT;
            snprintf(caught.message, sizeof caught.message,
                     "%s: a dump's rank is known only from its name; rename it to end in the rank, as in rank_3",
                     file->path);
        }
        if (!was_read) {
            first = unreadable ? first : caught;
            if (++unreadable <= MOST_NAMED)
                NOTE(owner, all, "left out: %s", caught.message);
        } else if (reader.is_dump) {
            names_add(prefixes, name.prefix);
            keep_dump(&reader, finish_dump(&reader.builder));
        } else if (reader.is_stub && name.rank >= 0) {
            vec_push(owner, &stubs, file->path);
        } else {
            others++;
        }
    }
    arena_clear(reader.builder.scratch);
    if (!all->dumps.count && unreadable)
        fail_again(&first);
    if (!all->dumps.count)
        fail(FAIL_INPUT,
             "%s: no flight recorder dump here; run the job with TORCH_FR_BUFFER_SIZE=2000 and "
             "TORCH_NCCL_DUMP_ON_TIMEOUT=1, and give the folder of TORCH_FR_DUMP_TEMP_FILE",
             first_path);
    EACH(path, &stubs) {
        dump_name name = parse_name(*path);
        uint32_t rank = (uint32_t)name.rank;
        if (names_find(prefixes, name.prefix) != NONE && map_find(&reader.ranks, &rank) == NONE)
            keep_dump(&reader, (flight_dump){.path = *path, .rank = rank, .is_cut_off = true});
        else
            others++;
    }
    if (unreadable > MOST_NAMED)
        NOTE(owner, all, "left out %zu more that could not be read", unreadable - MOST_NAMED);
    if (reader.repeated)
        NOTE(owner, all, "left out %zu further dump%s of ranks that have one; the latest of each was used",
             reader.repeated, plural((double)reader.repeated));
    if (others)
        NOTE(owner, all, "ignored %zu file%s that %s no dump", others, plural((double)others),
             others == 1 ? "is" : "are");
    return all;
}
