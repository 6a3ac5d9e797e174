/* The ledger as SQL tables. docs/exports.md documents the schema; later versions only add to it. */
#ifndef OPL_EXPORT_LEDGER_TABLES_H
#define OPL_EXPORT_LEDGER_TABLES_H

#include <sqlite3.h>

#include "query/question.h"

typedef enum { TABLE_META, TABLE_EVENTS, TABLE_GAPS, TABLE_SPANS, TABLE_STEPS, TABLE_LEDGER, TABLE_COUNT } ledger_table;

extern const char *const ledger_table_names[TABLE_COUNT];

typedef struct {
    sqlite3 *handle;
    sqlite3_stmt *inserts[TABLE_COUNT], *query;
    bool has_spans; /* whether that table has a row */
} ledger_database;

/* In memory, with every table empty. */
ledger_database *ledger_database_new(arena *owner);

/* `tables` has a bit for each table to fill. */
void ledger_database_fill(ledger_database *to, const question *question, unsigned tables);

#endif
