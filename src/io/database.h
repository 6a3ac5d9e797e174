/* Plain scans of the tables of an untrusted SQLite file.
 *
 * SQLite gets the file as read-only memory, so it takes no lock and makes no side file. Only real tables and stored
 * columns are read: no view, trigger, virtual table or generated column of the file ever runs. */
#ifndef OPL_IO_DATABASE_H
#define OPL_IO_DATABASE_H

#include "base/names.h"
#include "io/source.h"

typedef struct database database;

typedef struct {
    enum { DATABASE_NULL, DATABASE_INTEGER, DATABASE_REAL, DATABASE_TEXT } type;
    uint32_t length;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} database_value;

typedef const database_value *database_row;

bool database_recognise(source *input);
database *database_open(source *input, unsigned threads);

/* Whether a write-ahead log beside the file holds changes, which are not read. */
bool database_has_pending_log(const database *file);

/* Whether a rollback journal beside the file shows that a writer is, or died, in the middle of a transaction. */
bool database_has_open_journal(const database *file);

bool database_has_table(const database *file, const char *table_name);

/* The tables' names in lower case. They are the file's text, so check one before scanning it: it must hold no `]`. */
const names *database_tables(const database *file);

/* Calls take() for each row in order, one call at a time, with the comma-separated columns in that order. A missing
 * table has no rows, and a missing column is null. */
void database_scan(database *file, const char *table_name, const char *columns,
                   void (*take)(void *context, database_row row), void *context);

int64_t row_integer_from_other(database_row row, int at, int64_t otherwise);

/* From an integer, or from a real or text that holds one. */
static inline int64_t row_integer(database_row row, int at, int64_t otherwise)
{
    return row[at].type == DATABASE_INTEGER ? row[at].integer : row_integer_from_other(row, at, otherwise);
}

bool row_real(database_row row, int at, double *out);

/* Valid during the call; `at` is NULL for anything but text. */
static inline slice row_text(database_row row, int at)
{
    return row[at].type == DATABASE_TEXT ? (slice){row[at].text, row[at].length} : (slice){0};
}

#endif
