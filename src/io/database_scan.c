/* A table is cut into ranges of row ids. Threads decode them side by side, and take turns to hand the rows on in order.
 */
#include "base/number.h"
#include "base/text.h"
#include "base/workers.h"
#include "io/database_state.h"

enum { BATCH_ROWS = 8192, BATCH_TEXT_BYTES = 800 << 10, FILE_BYTES_PER_RANGE = 1 << 20 };
enum { FEWEST_BATCHES_PER_EVICTION = 8, FILE_BYTES_PER_KEPT_BATCH = 64 << 20 };

typedef struct {
    database *file;
    const char *query, *place;
    int64_t first_id;
    uint64_t ids_per_range, last_offset, ranges;
    void (*take)(void *, database_row);
    void *context;

    pthread_mutex_t lock;
    pthread_cond_t turn_passed;
    uint64_t next_range, turn;
    bool failed;
} table_scan;

typedef struct {
    table_scan *scan;
    database_connection *connection;
    uint64_t range;
    size_t columns;
    VEC(database_value) values;
    text texts; /* a value's `integer` is its offset here, until the batch is handed on */
    sqlite3_value **row;
    bool failed;
    failure failure;
} scanner;

/* False if another thread has failed. */
static bool wait_for_turn(table_scan *scan, uint64_t range)
{
    pthread_mutex_lock(&scan->lock);
    while (scan->turn != range && !scan->failed)
        pthread_cond_wait(&scan->turn_passed, &scan->lock);
    bool goes_on = !scan->failed;
    pthread_mutex_unlock(&scan->lock);
    return goes_on;
}

/* Each page of the file is read once, so keeping it mapped would only add the file's size to our memory. An eviction
 * takes longer in a larger file, and so is rarer there. */
static void evict_pages(database *file)
{
    system_evict(file->bytes + file->kept_bytes, file->size - file->kept_bytes);
}

static void hand_on(scanner *self)
{
    const char *texts = text_string(&self->texts);
    EACH(each, &self->values)
        if (each->type == DATABASE_TEXT)
            each->text = texts + each->integer;
    if (wait_for_turn(self->scan, self->range)) {
        for (size_t at = 0; at < self->values.count; at += self->columns)
            self->scan->take(self->scan->context, self->values.at + at);
        database *file = self->scan->file;
        if (++file->batches % (FEWEST_BATCHES_PER_EVICTION + file->size / FILE_BYTES_PER_KEPT_BATCH) == 0)
            evict_pages(file);
    }
    self->values.count = self->texts.count = 0;
}

static bool has_room(const scanner *self, size_t text_bytes)
{
    return self->values.count + self->columns <= self->values.capacity &&
           self->texts.count + text_bytes < self->texts.capacity;
}

/* Returns the bytes of text that it needs, having added nothing, if the row does not fit; else 0. */
static size_t add_row(scanner *self, sqlite3_value **row)
{
    if (!has_room(self, 0))
        return 1;
    database_value *values = self->values.at + self->values.count;
    size_t text_bytes = 0;
    for (size_t at = 0; at < self->columns; at++) {
        int type = sqlite3_value_type(row[at]);
        if (type == SQLITE_INTEGER) {
            values[at] = (database_value){.type = DATABASE_INTEGER, .integer = sqlite3_value_int64(row[at])};
        } else if (type == SQLITE_FLOAT) {
            values[at] = (database_value){.type = DATABASE_REAL, .real = sqlite3_value_double(row[at])};
        } else if (type == SQLITE_NULL) {
            values[at] = (database_value){.type = DATABASE_NULL};
        } else { /* asking for the length makes it UTF-8; as a blob it then needs no terminator, and so no copy */
            size_t length = (size_t)sqlite3_value_bytes(row[at]), offset = self->texts.count + text_bytes;
            const void *bytes = sqlite3_value_blob(row[at]);
            text_bytes += length;
            values[at] = (database_value){
                .type = DATABASE_TEXT, .length = bytes ? (uint32_t)length : 0, .integer = (int64_t)offset};
            if (bytes && has_room(self, text_bytes))
                memcpy(self->texts.at + offset, bytes, length);
        }
    }
    if (!has_room(self, text_bytes))
        return text_bytes + 1;
    self->values.count += self->columns;
    self->texts.count += text_bytes;
    return 0;
}

static void make_room_and_add(void *context)
{
    scanner *self = context;
    if (self->values.count)
        hand_on(self);
    arena *owner = self->connection->arena;
    vec_reserve(owner, &self->values, BATCH_ROWS * self->columns);
    for (size_t needed; (needed = add_row(self, self->row));)
        vec_reserve(owner, &self->texts, MAX(needed, BATCH_TEXT_BYTES));
}

/* Feeding an aggregate is about twice as fast as stepping through a result. */
static void aggregate_step(sqlite3_context *call, int count, sqlite3_value **row)
{
    scanner *self = sqlite3_user_data(call);
    self->columns = (size_t)count;
    self->row = row;
    if (add_row(self, row) && !attempt(make_room_and_add, self, &self->failure)) {
        self->failed = true;
        sqlite3_result_error(call, "stopped", -1);
    }
}

static void aggregate_end(sqlite3_context *call)
{
    sqlite3_result_null(call);
}

/* Ends the last turn, if `self` had one, and takes the next range. */
static bool take_range(scanner *self, bool had_turn)
{
    table_scan *scan = self->scan;
    pthread_mutex_lock(&scan->lock);
    scan->turn += had_turn;
    self->range = scan->next_range++;
    bool goes_on = self->range < scan->ranges && !scan->failed;
    pthread_cond_broadcast(&scan->turn_passed);
    pthread_mutex_unlock(&scan->lock);
    return goes_on;
}

static void scan_ranges(void *context)
{
    scanner *self = context;
    const table_scan *scan = self->scan;
    database_connection *connection = self->connection;
    connection_check(scan->file, connection, connection_prepare(scan->file, connection, ""), scan->place);
    connection_check(scan->file, connection,
                     sqlite3_create_function(connection->handle, "take", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, self,
                                             NULL, aggregate_step, aggregate_end),
                     scan->place);
    connection_check(scan->file, connection, connection_prepare(scan->file, connection, scan->query), scan->place);
    for (bool had_turn = false; take_range(self, had_turn); had_turn = true) {
        uint64_t from = self->range * scan->ids_per_range,
                 to = self->range + 1 == scan->ranges ? scan->last_offset : from + scan->ids_per_range - 1;
        sqlite3_reset(connection->statement);
        sqlite3_bind_int64(connection->statement, 1, (int64_t)((uint64_t)scan->first_id + from));
        sqlite3_bind_int64(connection->statement, 2, (int64_t)((uint64_t)scan->first_id + to));
        int status = sqlite3_step(connection->statement);
        if (self->failed)
            fail_again(&self->failure);
        connection_check(scan->file, connection, status, scan->place);
        hand_on(self);
    }
    vec_free(connection->arena, &self->values);
    vec_free(connection->arena, &self->texts);
}

static void scan_job(void *context, size_t index)
{
    table_scan *scan = context;
    scanner self = {.scan = scan, .connection = &scan->file->connections[index]};
    self.texts.arena = self.connection->arena;
    failure caught;
    if (attempt(scan_ranges, &self, &caught))
        return;
    pthread_mutex_lock(&scan->lock);
    scan->failed = true;
    pthread_cond_broadcast(&scan->turn_passed);
    pthread_mutex_unlock(&scan->lock);
    fail_again(&caught);
}

/* A small table, or one without row ids, stays one range with no condition. */
static void plan_ranges(table_scan *scan, const char *table_name)
{
    database *file = scan->file;
    database_connection *first = file->connections;
    const char *query = arena_printf(
        file->arena, "SELECT (SELECT min(_rowid_) FROM [%s]), (SELECT max(_rowid_) FROM [%s])", table_name, table_name);
    scan->ranges = 1;
    if (file->threads < 2 || strcmp(database_select_list(file, table_name, "_rowid_"), "NULL") != 0 ||
        connection_prepare(file, first, query) != SQLITE_OK || sqlite3_step(first->statement) != SQLITE_ROW)
        return;
    int64_t last_id = sqlite3_column_int64(first->statement, 1);
    scan->first_id = sqlite3_column_int64(first->statement, 0);
    scan->last_offset = last_id < scan->first_id ? 0 : (uint64_t)last_id - (uint64_t)scan->first_id;
    /* Ids can be sparse, and passing the turn costs more than a few rows. */
    scan->ids_per_range = MAX(scan->last_offset / (1 + file->size / FILE_BYTES_PER_RANGE), BATCH_ROWS);
    scan->ranges = scan->last_offset / scan->ids_per_range + 1;
}

void database_scan(database *file, const char *table_name, const char *columns, void (*take)(void *, database_row),
                   void *context)
{
    if (!database_has_table(file, table_name))
        return;
    table_scan scan = {.file = file,
                       .place = arena_printf(file->arena, "table %s", table_name),
                       .take = take,
                       .context = context,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .turn_passed = PTHREAD_COND_INITIALIZER};
    const char *select_list = database_select_list(file, table_name, columns);
    plan_ranges(&scan, table_name);
    /* Every name in the query is ours or was checked; the file only says which of them exist. */
    scan.query = arena_printf(file->arena, "SELECT take(%s) FROM [%s] NOT INDEXED%s", select_list, table_name,
                              scan.ranges > 1 ? " WHERE _rowid_ BETWEEN ?1 AND ?2" : "");
    unsigned threads = (unsigned)MIN(file->threads, scan.ranges);
    run_jobs(threads, threads, scan_job, &scan);
    evict_pages(file);
}

int64_t row_integer_from_other(database_row row, int at, int64_t otherwise)
{
    int64_t number;
    if (row[at].type == DATABASE_REAL)
        return round_capped(row[at].real);
    return row[at].type == DATABASE_TEXT && parse_integer(slice_trim(row_text(row, at)), &number) ? number : otherwise;
}

bool row_real(database_row row, int at, double *out)
{
    if (row[at].type == DATABASE_TEXT)
        return parse_real(row_text(row, at), out);
    *out = row[at].type == DATABASE_REAL ? row[at].real : (double)row[at].integer;
    return row[at].type != DATABASE_NULL;
}
