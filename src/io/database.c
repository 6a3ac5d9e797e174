/* Opens a SQLite file without trusting it or writing beside it, and tells whether its writer had finished. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory_limit.h"
#include "base/text.h"
#include "io/database_state.h"
#include "io/descriptor.h"

enum { HEADER_BYTES = 100, JOURNAL_HEADER_BYTES = 28, COPY_BYTES = 1 << 20, MOST_USEFUL_THREADS = 3 };

bool database_recognise(source *input)
{
    return slice_starts(source_head(input), "SQLite format 3");
}

static void close_database(void *context)
{
    database *file = context;
    for (unsigned at = 0; file->connections && at < file->threads; at++) {
        sqlite3_finalize(file->connections[at].statement);
        sqlite3_close(file->connections[at].handle);
    }
    if (file->bytes) {
        evictable_forget(file->bytes + file->kept_bytes);
        munmap(file->bytes, file->size);
    }
    if (file->temporary_fd >= 0)
        close(file->temporary_fd);
}

static _Noreturn void fail_damaged(const database *file, const char *place, const char *reason)
{
    if (database_has_open_journal(file))
        fail(FAIL_INPUT,
             "%s: the database is half written (%s: %s), and its journal is open; let its writer finish, or export it "
             "again",
             file->path, place, reason);
    fail(FAIL_INPUT, "%s: the database is damaged (%s: %s); export or copy it again", file->path, place, reason);
}

void connection_check(const database *file, const database_connection *connection, int status, const char *place)
{
    if (status == SQLITE_NOMEM)
        fail_out_of_memory();
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        fail_damaged(file, place, sqlite3_errmsg(connection->handle));
}

/* SQLite needs random access, so a compressed or piped database is unpacked into a file without a name. */
static int unpack(database *file, source *input)
{
    char *buffer = arena_resize(file->arena, NULL, COPY_BYTES);
    file->temporary_fd = system_open_temporary();
    bool writable = file->temporary_fd >= 0;
    for (size_t got; writable && (got = source_read(input, buffer, COPY_BYTES));)
        writable = write_fully(file->temporary_fd, buffer, got);
    if (!writable)
        fail(FAIL_INPUT, "%s: cannot be unpacked in %s: %s; set TMPDIR to a folder with room", file->path,
             system_temporary_folder(), errno_text(errno));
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
    file->kept_bytes = MIN((size_t)sysconf(_SC_PAGESIZE), file->size);
    if (!evictable_add(file->bytes + file->kept_bytes, file->size - file->kept_bytes))
        fail_out_of_memory();

    uint64_t page_bytes = big_endian(header + 16, 2) == 1 ? 65536 : big_endian(header + 16, 2);
    bool page_count_is_valid = !memcmp(header + 24, header + 92, 4);
    if (page_count_is_valid && page_bytes * big_endian(header + 28, 4) > file->size)
        fail_damaged(file, arena_printf(file->arena, "byte %zu", file->size), "it is cut off");
    /* Memory has no write-ahead log, so our private copy of the header says that there is none. */
    if (header[18] == 2 && !mprotect(header, HEADER_BYTES, PROT_READ | PROT_WRITE))
        header[18] = header[19] = 1;
}

static int connection_open(const database *file, database_connection *connection)
{
    int status = sqlite3_open_v2(":memory:", &connection->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status != SQLITE_OK)
        return status;
    sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(connection->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_int64 size = (sqlite3_int64)file->size;
    status = sqlite3_deserialize(connection->handle, "main", file->bytes, size, size, SQLITE_DESERIALIZE_READONLY);
    return status != SQLITE_OK
               ? status
               : sqlite3_exec(connection->handle, "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 1099511627776", NULL,
                              NULL, NULL);
}

int connection_prepare(const database *file, database_connection *connection, const char *query)
{
    int status = connection->handle ? SQLITE_OK : connection_open(file, connection);
    sqlite3_finalize(connection->statement);
    connection->statement = NULL;
    return status != SQLITE_OK ? status
                               : sqlite3_prepare_v2(connection->handle, query, -1, &connection->statement, NULL);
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
    database_connection *first = file->connections;
    connection_check(file, first, connection_prepare(file, first, query), place);
    int status;
    while ((status = sqlite3_step(first->statement)) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(first->statement, at);
        names_add(listed, lowered(&scratch, slice_of(name ? name : "")));
    }
    connection_check(file, first, status, place);
    return listed;
}

/* Memory statistics put one lock around every allocation of every thread. This does nothing if the program has already
 * started SQLite. */
static void configure_sqlite(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_initialize();
}

database *database_open(source *input, unsigned threads)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_sqlite);
    database *file = NEW(input->arena, database);
    *file = (database){.arena = input->arena,
                       .path = input->path,
                       .temporary_fd = -1,
                       .threads = MIN(MAX(threads, 1), MOST_USEFUL_THREADS)};
    arena_defer(file->arena, close_database, file);
    map_file(file, input->fd >= 0 ? input->fd : unpack(file, input));

    file->connections = NEW_ARRAY(file->arena, database_connection, file->threads);
    for (unsigned at = 0; at < file->threads; at++)
        file->connections[at].arena = arena_child(file->arena);
    file->tables =
        listed_names(file, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0", 0, "list of tables");
    return file;
}

bool database_has_pending_log(const database *file)
{
    struct stat status;
    return !stat(arena_printf(file->arena, "%s-wal", file->path), &status) && status.st_size > 0;
}

/* A finished writer deletes its journal, empties it, or wipes its whole header. An unfinished one may leave the first
 * twelve bytes blank until it syncs, so the rest of the header tells. */
bool database_has_open_journal(const database *file)
{
    static const char wiped[JOURNAL_HEADER_BYTES];
    char header[JOURNAL_HEADER_BYTES] = {0};
    int fd = open(arena_printf(file->arena, "%s-journal", file->path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool is_open = read(fd, header, sizeof header) > 0 && memcmp(header, wiped, sizeof header) != 0;
    close(fd);
    return is_open;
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

const names *database_tables(const database *file)
{
    return file->tables;
}

const char *database_select_list(database *file, const char *table_name, const char *columns)
{
    const names *present =
        listed_names(file, arena_printf(file->arena, "PRAGMA table_info([%s])", table_name), 1, table_name);
    text list = {.arena = file->arena};
    for (slice rest = slice_of(columns), name; slice_split(&rest, ',', &name);) {
        text_add(&list, list.count ? ", " : "");
        if (is_listed(file, present, name))
            text_printf(&list, "[%.*s]", (int)name.length, name.at);
        else
            text_add(&list, "NULL");
    }
    return text_string(&list);
}
