/* libFuzzer's entry for every parser. $FUZZ_TARGET picks how the bytes become an input. */
#include <glob.h>
#include <opledger/opledger.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/slice.h"
#include "record/format.h"
#include "record/remote/request.h"

static const char *target;
static char path[4096];
static glob_t databases;

static void write_file(const char *name, const void *bytes, size_t size)
{
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
        abort();
}

static int discard(void *payload, const char *bytes, size_t length)
{
    (void)payload, (void)bytes, (void)length;
    return 0;
}

static int64_t column_sum(const opl_table *table, const char *name)
{
    int64_t sum = 0;
    for (size_t column = 0; column < opl_table_columns(table); column++)
        for (size_t row = 0; !strcmp(opl_table_column_name(table, column), name) && row < opl_table_rows(table); row++)
            sum += opl_table_integer(table, row, column);
    return sum;
}

/* Whatever the input, the books must balance. */
static void check_balance(opl_run *run)
{
    opl_table *layers = NULL, *steps = NULL;
    if (!opl_ask(&layers, run, "layers", NULL, NULL) && !opl_ask(&steps, run, "steps", NULL, NULL) &&
        (column_sum(layers, "wall_ns") != column_sum(steps, "wall_ns") ||
         column_sum(layers, "device_ns") != column_sum(steps, "device_ns")))
        abort();
    opl_table_free(layers);
    opl_table_free(steps);
}

/* The size picks the question, so that each input costs one or two readings and all questions get their turn. */
static void ask_something(size_t size)
{
    static const char *const views[] = {"summary", "layers",   "ops",    "kernels",  "steps",       "idle",  "copies",
                                        "metrics", "memory",   "calls",  "requests", "collectives", "ranks", "replays",
                                        "check",   "findings", "whatif", "path",     "syncs"};
    static const char *const formats[] = {"perfetto", "chrome", "folded", "tvm", "html", "sqlite", "digest"};
    enum { VIEWS = sizeof views / sizeof *views, FORMATS = sizeof formats / sizeof *formats };
    size_t choice = size % (VIEWS + FORMATS + 1);
    /* A memory snapshot answers only these, and diff. */
    static const char *const of_snapshots[] = {"memory", "findings", "html", "diff"};
    if (!strcmp(target, "pickle"))
        for (choice = 0; choice < VIEWS + FORMATS; choice++)
            if (!strcmp(choice < VIEWS ? views[choice] : formats[choice - VIEWS], of_snapshots[size % 4]))
                break;
    opl_open_options options = {
        .size = sizeof options, .threads = 1, .infer = size % 7 == 0, .scopes = size % 11 ? NULL : "python"};
    opl_query query = {.size = sizeof query, .screen_width = 80};
    opl_run *run;
    opl_table *table = NULL;
    if (opl_open(&run, (const char *[]){path}, 1, &options, NULL))
        return;
    opl_status status = choice < VIEWS ? opl_ask(&table, run, views[choice], &query, NULL)
                        : choice < VIEWS + FORMATS
                            ? opl_export(&table, run, formats[choice - VIEWS], "/dev/null", NULL, NULL)
                            : opl_diff(&table, NULL, run, run, NULL, &query, NULL);
    if (!status && !opl_table_write(table, size % 2 ? "json" : "csv", discard, NULL, NULL))
        check_balance(run);
    opl_table_free(table);
    opl_run_free(run);
}

/* A dump is asked about beside a few whole ones, so that it has ranks to wait for and to disagree with. */
static void ask_about_hang(void)
{
    opl_query query = {.size = sizeof query, .screen_width = 80};
    opl_run *run;
    opl_table *table = NULL;
    if (opl_open(&run, (const char *[]){"data"}, 1, NULL, NULL))
        return;
    if (!opl_ask(&table, run, "hang", &query, NULL) && opl_table_write(table, "json", discard, NULL, NULL))
        abort(); /* An answer can always be written. */
    opl_table_free(table);
    opl_run_free(run);
}

/* Otherwise nearly every change would stop at the checksum. */
static void mend_checksums(uint8_t *bytes, size_t size)
{
    chunk_header header;
    for (size_t at = sizeof(recording_header); at + sizeof header <= size; at += sizeof header + header.length) {
        memcpy(&header, bytes + at, sizeof header);
        if (header.length > size - at - sizeof header)
            return;
        header.checksum = chunk_checksum(&header, bytes + at + sizeof header);
        memcpy(bytes + at, &header, sizeof header);
    }
}

/* The first byte picks a database, and each four after it a cell and what to put there. */
static void damage_database(const uint8_t *bytes, size_t size)
{
    static const char *const values[] = {"NULL",
                                         "0",
                                         "-1",
                                         "1",
                                         "7",
                                         "'text'",
                                         "''",
                                         "x'00ff'",
                                         "1.5",
                                         "1e300",
                                         "9223372036854775807",
                                         "-9223372036854775808",
                                         "4611686018427387903",
                                         "4294967295",
                                         "'{\"a\": '",
                                         "_rowid_"};
    sqlite3 *original, *copy;
    sqlite3_stmt *cells;
    sqlite3_open_v2(databases.gl_pathv[bytes[0] % databases.gl_pathc], &original, SQLITE_OPEN_READONLY, NULL);
    sqlite3_open(":memory:", &copy);
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", original, "main");
    sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    sqlite3_close(original);
    char *changes = sqlite3_mprintf("%s", "");
    sqlite3_prepare_v2(copy,
                       "SELECT t.name, c.name, count(*) OVER () FROM sqlite_master t, pragma_table_info(t.name) c "
                       "WHERE t.type = 'table'",
                       -1, &cells, NULL);
    for (int at = 0; sqlite3_step(cells) == SQLITE_ROW; at++)
        for (const uint8_t *change = bytes + 1; change + 4 <= bytes + size; change += 4)
            if ((change[0] | change[1] << 8) % sqlite3_column_int(cells, 2) == at)
                changes = sqlite3_mprintf("%zUPDATE OR IGNORE \"%w\" SET \"%w\" = %s WHERE _rowid_ %% %d = 0;", changes,
                                          sqlite3_column_text(cells, 0), sqlite3_column_text(cells, 1),
                                          values[change[2] % (sizeof values / sizeof *values)], 1 + change[3] % 5);
    sqlite3_finalize(cells);
    sqlite3_exec(copy, changes, NULL, NULL, NULL);
    sqlite3_free(changes);
    sqlite3_int64 length;
    unsigned char *image = sqlite3_serialize(copy, "main", &length, 0);
    write_file(path, image ? (void *)image : "", image ? (size_t)length : 0);
    sqlite3_free(image);
    sqlite3_close(copy);
}

/* Zero bytes cut the input into the tables of one process. */
static void write_rocprof_tables(const uint8_t *bytes, size_t size)
{
    static const char *const tables[] = {"kernel_trace", "hip_api_trace", "marker_api_trace", "memory_copy_trace",
                                         "agent_info"};
    slice rest = {(const char *)bytes, size}, table;
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        snprintf(path, sizeof path, "data/1_%s.csv", tables[i]);
        remove(path);
        if (slice_split(&rest, 0, &table) && table.length)
            write_file(path, table.at, table.length);
    }
    snprintf(path, sizeof path, "data/1_%s.csv", tables[0]);
}

static bool damages_databases(void)
{
    return !strcmp(target, "database") || !strcmp(target, "rocpd");
}

/* It runs in a folder of its own. */
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc, (void)argv;
    static const char clock_file[] = "{\"DeviceInfo\": [{\"hwts_frequency\": \"99.5\"}]}";
    if (!(target = getenv("FUZZ_TARGET")))
        abort();
    mkdir("data", S_IRWXU);
    write_file("info.json.0", clock_file, strlen(clock_file));
    snprintf(path, sizeof path, "data/%s",
             !strcmp(target, "raw")      ? "ts_track.data.0.slice_0"
             : !strcmp(target, "flight") ? "rank_0"
                                         : "input");
    if (damages_databases() && glob("databases/*", 0, NULL, &databases))
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!size)
        return 0;
    uint8_t *copy = memcpy(malloc(size), bytes, size);
    if (!strcmp(target, "recording"))
        mend_checksums(copy, size);
    if (!strcmp(target, "remote")) {
        remote_parse_request(&(remote_request){0}, (const void *)copy, size);
    } else {
        if (damages_databases())
            damage_database(copy, size);
        else if (!strcmp(target, "rocprof_csv"))
            write_rocprof_tables(copy, size);
        else
            write_file(path, copy, size);
        if (!strcmp(target, "flight"))
            ask_about_hang();
        else
            ask_something(size);
    }
    free(copy);
    return 0;
}
