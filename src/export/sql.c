/* The `sqlite` export and the `sql` command. Both fill the tables of ledger_tables.h in memory, so their memory grows
 * with the number of events. A query fills only the tables that it reads. */
#include "export/exports.h"
#include "export/ledger_tables.h"
#include "export/sql_functions.h"

enum { STEPS_BETWEEN_CHECKS = 1 << 20 }; /* of SQLite's machine: some milliseconds */

static void free_image(void *holder)
{
    sqlite3_free(*(void **)holder);
}

void export_sqlite(export_target *to, const question *question)
{
    ledger_database *database = ledger_database_new(question->scratch);
    ledger_database_fill(database, question, (1 << TABLE_COUNT) - 1);
    to->has_spans = database->has_spans;
    void **image = NEW(question->scratch, void *);
    arena_defer(question->scratch, free_image, image);
    sqlite3_int64 size;
    *image = sqlite3_serialize(database->handle, "main", &size, 0);
    if (!*image)
        fail_out_of_memory();
    output_file_write(to->file, (slice){*image, (size_t)size});
}

/* Allows only reading, and learns which tables are read, so that no other is filled. */
static int authorise(void *context, int action, const char *subject, const char *detail, const char *schema,
                     const char *trigger)
{
    (void)detail, (void)schema, (void)trigger;
    for (unsigned at = 0; action == SQLITE_READ && at < TABLE_COUNT; at++)
        *(unsigned *)context |= (unsigned)slice_is_any_case(slice_of(subject), ledger_table_names[at]) << at;
    return action == SQLITE_READ || action == SQLITE_SELECT || action == SQLITE_FUNCTION || action == SQLITE_RECURSIVE
               ? SQLITE_OK
               : SQLITE_DENY;
}

static bool has_word(const char *statement, const char *word)
{
    for (const char *at = statement; (at = strcasestr(at, word)); at++) {
        char before = at > statement ? at[-1] : ' ', after = at[strlen(word)];
        if (!is_letter(before) && before != '_' && !is_letter(after) && after != '_')
            return true;
    }
    return false;
}

/* A statement that did not compile has not told its tables, so they are found by their names in it. */
static _Noreturn void refuse_column(ledger_database *database, arena *scratch, const char *statement)
{
    text message = {.arena = scratch};
    text_printf(&message, "the query failed: %s", sqlite3_errmsg(database->handle));
    size_t listed = 0;
    for (unsigned at = 0; at < TABLE_COUNT; at++) {
        if (!has_word(statement, ledger_table_names[at]))
            continue;
        const char *all = arena_printf(scratch, "SELECT * FROM %s", ledger_table_names[at]);
        sqlite3_finalize(database->query);
        if (sqlite3_prepare_v2(database->handle, all, -1, &database->query, NULL) != SQLITE_OK)
            fail_out_of_memory();
        text_printf(&message, "; %s has", ledger_table_names[at]);
        for (int position = 0; position < sqlite3_column_count(database->query); position++)
            text_printf(&message, "%s %s", position ? "," : "", sqlite3_column_name(database->query, position));
        listed++;
    }
    fail(FAIL_USAGE, "%s%s", text_string(&message),
         listed ? "; SELECT one of those" : "; SELECT FROM events, gaps, spans, steps, ledger or meta");
}

static _Noreturn void refuse(const ledger_database *database, int status)
{
    if (status == SQLITE_NOMEM)
        fail_out_of_memory();
    if (status == SQLITE_INTERRUPT)
        fail(FAIL_CANCELLED, "cancelled");
    fail(FAIL_USAGE, "the query failed: %s; give one SELECT over events, gaps, spans, steps, ledger or meta",
         sqlite3_errmsg(database->handle));
}

static unsigned prepare_query(ledger_database *database, arena *scratch, const char *statement)
{
    unsigned tables = 0;
    const char *rest;
    sqlite3_stmt *further = NULL;
    sqlite3_set_authorizer(database->handle, authorise, &tables);
    int status = sqlite3_prepare_v2(database->handle, statement, -1, &database->query, &rest);
    if (status == SQLITE_OK)
        status = sqlite3_prepare_v2(database->handle, rest, -1, &further, NULL);
    sqlite3_set_authorizer(database->handle, NULL, NULL);
    if (status != SQLITE_OK && starts_with(sqlite3_errmsg(database->handle), "no such column"))
        refuse_column(database, scratch, statement);
    if (status != SQLITE_OK)
        refuse(database, status);
    sqlite3_finalize(further);
    if (!database->query || further || !sqlite3_stmt_readonly(database->query) ||
        !sqlite3_column_count(database->query))
        fail(FAIL_USAGE, "sql takes exactly one SELECT, as in 'SELECT op, sum(device_ns) FROM events GROUP BY op'");
    return tables;
}

static void put_result(table *out, sqlite3_stmt *query, int at)
{
    int type = sqlite3_column_type(query, at);
    if (type == SQLITE_INTEGER)
        put_integer(out, sqlite3_column_int64(query, at));
    else if (type == SQLITE_FLOAT)
        put_real(out, sqlite3_column_double(query, at));
    else
        put_text(out, (const char *)sqlite3_column_text(query, at));
}

static int is_cancelled(void *context)
{
    provider *data = context;
    return data->is_cancelled(data);
}

table *answer_sql(const question *question, const char *statement)
{
    ledger_database *database = ledger_database_new(question->scratch);
    add_sql_functions(database->handle);
    ledger_database_fill(database, question, prepare_query(database, question->scratch, statement));
    sqlite3_progress_handler(database->handle, STEPS_BETWEEN_CHECKS, is_cancelled, question->data);
    table *out = table_new(question->answer, "sql");
    int columns = sqlite3_column_count(database->query), status = SQLITE_DONE;
    for (int at = 0; at < columns; at++) {
        const char *name = sqlite3_column_name(database->query, at);
        if (!name)
            fail_out_of_memory();
        table_add_column(
            out, table_column(out, name) == NONE ? name : arena_printf(question->scratch, "%s:%d", name, at + 1),
            COLUMN_ANY);
    }
    while (table_rows(out) < question->limit && (status = sqlite3_step(database->query)) == SQLITE_ROW)
        for (int at = 0; at < columns; at++)
            put_result(out, database->query, at);
    if (status != SQLITE_DONE && status != SQLITE_ROW)
        refuse(database, status);
    return out;
}
