#include "io/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/names.h"
#include "base/number.h"
#include "base/text.h"
#include "io/descriptor.h"

enum { HEADER_BYTES = 100, COPY_BYTES = 1 << 20 };

struct database {
    arena *arena;
    const char *path;
    int temporary_fd;
    unsigned char *bytes;
    size_t size;
    sqlite3 *connection;
    sqlite3_stmt *statement;
    names *tables; /* in lower case */

    void (*take)(void *, database_row);
    void *context;
    database_row row;
    bool failed;
    failure failure;
};

bool database_recognise(source *input)
{
    return slice_starts(source_head(input), "SQLite format 3");
}

static void close_database(void *context)
{
    database *file = context;
    sqlite3_finalize(file->statement);
    sqlite3_close(file->connection);
    if (file->bytes)
        munmap(file->bytes, file->size);
    if (file->temporary_fd >= 0)
        close(file->temporary_fd);
}

static _Noreturn void fail_damaged(const database *file, const char *place, const char *reason)
{
    fail(FAIL_INPUT, "%s: the database is damaged (%s: %s); export or copy it again", file->path, place, reason);
}

static void check(const database *file, int status, const char *place)
{
    if (status == SQLITE_NOMEM)
        fail_out_of_memory();
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        fail_damaged(file, place, sqlite3_errmsg(file->connection));
}

/* SQLite needs random access, so a compressed or piped database is unpacked into a file without a name. */
static int unpack(database *file, source *input)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char *name = arena_printf(file->arena, "%s/opledger-XXXXXX", folder),
         *buffer = arena_resize(file->arena, NULL, COPY_BYTES);
    file->temporary_fd = mkostemp(name, O_CLOEXEC);
    bool writable = file->temporary_fd >= 0 && !unlink(name);
    for (size_t got; writable && (got = source_read(input, buffer, COPY_BYTES));)
        writable = write_fully(file->temporary_fd, buffer, got);
    if (!writable)
        fail(FAIL_INPUT, "%s: cannot be unpacked in %s: %s; set TMPDIR to a folder with room", file->path, folder,
             errno_text(errno));
    arena_release(file->arena, buffer);
    return file->temporary_fd;
}

static uint32_t big_endian(const unsigned char *bytes, size_t count)
{
    uint32_t number = 0;
    for (size_t i = 0; i < count; i++)
        number = number << 8 | bytes[i];
    return number;
}

static void map_file(database *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) || status.st_size < HEADER_BYTES)
        fail_damaged(file, "header", "it is cut off");
    file->size = (size_t)status.st_size;
    void *mapped = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapped == MAP_FAILED && errno == ENOMEM)
        fail_out_of_memory();
    if (mapped == MAP_FAILED)
        fail(FAIL_INPUT, "%s: cannot be mapped: %s; copy it to a local disk", file->path, errno_text(errno));
    unsigned char *header = file->bytes = mapped;

    uint64_t page_bytes = big_endian(header + 16, 2) == 1 ? 65536 : big_endian(header + 16, 2);
    bool page_count_is_valid = !memcmp(header + 24, header + 92, 4);
    if (page_count_is_valid && page_bytes * big_endian(header + 28, 4) > file->size)
        fail_damaged(file, arena_printf(file->arena, "byte %zu", file->size), "it is cut off");
    /* Memory has no write-ahead log, so our private copy of the header says that there is none. */
    if (header[18] == 2 && !mprotect(header, HEADER_BYTES, PROT_READ | PROT_WRITE))
        header[18] = header[19] = 1;
}

static void take_row(void *context)
{
    const database *file = context;
    file->take(file->context, file->row);
}

/* Feeding an aggregate is about twice as fast as stepping through a result. */
static void aggregate_step(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    database *file = sqlite3_user_data(call);
    file->row = values;
    if (!attempt(take_row, file, &file->failure)) {
        file->failed = true;
        sqlite3_result_error(call, "stopped", -1);
    }
}

static void aggregate_end(sqlite3_context *call)
{
    sqlite3_result_null(call);
}

static void prepare(database *file, const char *query, const char *place)
{
    sqlite3_finalize(file->statement);
    check(file, sqlite3_prepare_v2(file->connection, query, -1, &file->statement, NULL), place);
}

static slice lowered(text *scratch, slice name)
{
    scratch->count = 0;
    for (size_t i = 0; i < name.length; i++)
        text_add_char(scratch, to_lower(name.at[i]));
    return text_slice(scratch);
}

/* The lower-case texts in one column of a query's result. */
static names *listed_names(database *file, const char *query, int at, const char *place)
{
    names *listed = names_new(file->arena);
    text scratch = {.arena = file->arena};
    prepare(file, query, place);
    int status;
    while ((status = sqlite3_step(file->statement)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(file->statement, at);
        names_add(listed, lowered(&scratch, slice_of(name ? name : "")));
    }
    check(file, status, place);
    return listed;
}

database *database_open(source *input)
{
    database *file = NEW(input->arena, database);
    *file = (database){.arena = input->arena, .path = input->path, .temporary_fd = -1};
    arena_defer(file->arena, close_database, file);
    map_file(file, input->fd >= 0 ? input->fd : unpack(file, input));

    check(file, sqlite3_open_v2(":memory:", &file->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL),
          "opening");
    sqlite3_db_config(file->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(file->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(file->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(file->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_int64 size = (sqlite3_int64)file->size;
    check(file, sqlite3_deserialize(file->connection, "main", file->bytes, size, size, SQLITE_DESERIALIZE_READONLY),
          "opening");
    check(file,
          sqlite3_create_function(file->connection, "take", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, file, NULL,
                                  aggregate_step, aggregate_end),
          "opening");
    check(file, sqlite3_exec(file->connection, "PRAGMA cell_size_check = ON", NULL, NULL, NULL), "header");
    file->tables =
        listed_names(file, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0", 0, "list of tables");
    return file;
}

bool database_has_pending_log(const database *file)
{
    struct stat status;
    return !stat(arena_printf(file->arena, "%s-wal", file->path), &status) && status.st_size > 0;
}

static bool is_listed(const database *file, const names *listed, slice name)
{
    text scratch = {.arena = file->arena};
    bool found = names_find(listed, lowered(&scratch, name)) != NONE;
    vec_free(file->arena, &scratch);
    return found;
}

bool database_has_table(const database *file, const char *table_name)
{
    return is_listed(file, file->tables, slice_of(table_name));
}

void database_scan(database *file, const char *table_name, const char *columns, void (*take)(void *, database_row),
                   void *context)
{
    if (!database_has_table(file, table_name))
        return;
    /* Every name in these queries is ours; the file only says which of them exist. */
    const char *place = arena_printf(file->arena, "table %s", table_name);
    const names *present = listed_names(file, arena_printf(file->arena, "PRAGMA table_info(%s)", table_name), 1, place);
    text query = {.arena = file->arena};
    for (slice rest = slice_of(columns), name; slice_split(&rest, ',', &name);) {
        text_add(&query, query.count ? ", " : "SELECT take(");
        if (is_listed(file, present, name))
            text_printf(&query, "[%.*s]", (int)name.length, name.at);
        else
            text_add(&query, "NULL");
    }
    text_printf(&query, ") FROM %s NOT INDEXED", table_name);
    prepare(file, text_string(&query), place);
    file->take = take;
    file->context = context;
    int status = sqlite3_step(file->statement);
    if (file->failed)
        fail_again(&file->failure);
    check(file, status, place);
}

int64_t row_integer(database_row row, int at, int64_t otherwise)
{
    int64_t number;
    switch (sqlite3_value_type(row[at])) {
    case SQLITE_INTEGER:
        return sqlite3_value_int64(row[at]);
    case SQLITE_FLOAT:
        return round_capped(sqlite3_value_double(row[at]));
    case SQLITE_TEXT:
        return parse_integer(slice_trim(row_text(row, at)), &number) ? number : otherwise;
    default:
        return otherwise;
    }
}

bool row_real(database_row row, int at, double *out)
{
    int type = sqlite3_value_type(row[at]);
    if (type == SQLITE_TEXT)
        return parse_real(row_text(row, at), out);
    *out = sqlite3_value_double(row[at]);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

slice row_text(database_row row, int at)
{
    if (sqlite3_value_type(row[at]) == SQLITE_NULL)
        return (slice){0};
    /* Asking for the length makes it UTF-8. As a blob it then needs no terminator, and so no copy. */
    size_t length = (size_t)sqlite3_value_bytes(row[at]);
    const char *bytes = length ? sqlite3_value_blob(row[at]) : "";
    if (!bytes)
        fail_out_of_memory();
    return (slice){bytes, length};
}
