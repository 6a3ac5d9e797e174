/* Finds the runs in a rocpd database, and reads each. The tables' plain names are views, which are never run. */
#include "read/rocprof/rocpd.h"

/* Every run has this table, whatever was traced. */
#define STRINGS "rocpd_string"

/* Runs that share their tables cost a pass over all the rows each. */
enum { MOST_RUNS_IN_A_TABLE = 1024 };

/* The table's suffix if it is a run's table of strings; else NULL. */
static const char *suffix_of(const char *table_name)
{
    if (!starts_with(table_name, STRINGS))
        return NULL;
    const char *suffix = table_name + strlen(STRINGS);
    return suffix[strspn(suffix, "0123456789abcdefghijklmnopqrstuvwxyz_-")] ? NULL : suffix;
}

bool rocpd_probe_tables(const database *file)
{
    const names *tables = database_tables(file);
    for (name_id at = 0; at < names_count(tables); at++)
        if (suffix_of(name_text(tables, at)))
            return true;
    return false;
}

typedef struct {
    slice guid;
    void (*take)(void *, database_row);
    void *context;
} guid_filter;

static void take_if_in_run(void *context, database_row row)
{
    const guid_filter *filter = context;
    if (slice_is(row_text(row, 0), filter->guid.at))
        filter->take(filter->context, row + 1);
}

void rocpd_scan(rocpd_run *run, const char *table_name, const char *columns, void (*take)(void *, database_row),
                void *context)
{
    table_name = arena_printf(run->arena, "%s%s", table_name, run->suffix);
    if (run->guid.at)
        database_scan(run->database, table_name, arena_printf(run->arena, "guid,%s", columns), take_if_in_run,
                      &(guid_filter){run->guid, take, context});
    else
        database_scan(run->database, table_name, columns, take, context);
}

static void take_guid(void *guids, database_row row)
{
    slice guid = row_text(row, 0);
    if (guid.length && !memchr(guid.at, 0, guid.length))
        names_add(guids, guid);
}

static void read_run(rocprof_capture *capture, database *file, const char *suffix, slice guid)
{
    arena *owner = arena_child(capture->job->arena);
    rocpd_run run = {.capture = capture,
                     .database = file,
                     .arena = owner,
                     .suffix = suffix,
                     .guid = guid,
                     .has_timestamps = database_has_table(file, arena_printf(owner, "rocpd_timestamp%s", suffix)),
                     .messages = {.arena = owner},
                     .scratch = {.arena = owner}};
    run.has_tracks =
        run.has_timestamps || database_has_table(file, arena_printf(owner, "rocpd_info_category%s", suffix));
    rocprof_begin_run(capture);
    rocpd_load_lookups(&run);
    rocpd_read_records(&run);
    arena_clear(owner);
}

void rocpd_read_tables(reading *job, database *file)
{
    rocprof_capture capture = {.job = job};
    const names *tables = database_tables(file);
    for (name_id table = 0; table < names_count(tables); table++) {
        const char *suffix = suffix_of(name_text(tables, table));
        if (!suffix)
            continue;
        names *guids = names_new(job->arena);
        database_scan(file, arena_printf(job->arena, "rocpd_info_process%s", suffix), "guid", take_guid, guids);
        /* Every pool of names begins with the empty one. */
        size_t runs = names_count(guids) - 1;
        if (runs > MOST_RUNS_IN_A_TABLE)
            fail(FAIL_INPUT, "%s: more than %d runs share its tables; give the databases that were merged", job->name,
                 MOST_RUNS_IN_A_TABLE);
        for (name_id guid = 1; guid <= MAX(runs, 1); guid++)
            read_run(&capture, file, suffix, runs > 1 ? name_slice(guids, guid) : (slice){0});
    }
    rocprof_finish(&capture, false);
}
