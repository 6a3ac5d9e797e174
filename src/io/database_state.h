/* What opening a database and scanning it share. */
#ifndef OPL_IO_DATABASE_STATE_H
#define OPL_IO_DATABASE_STATE_H

#include <sqlite3.h>

#include "base/names.h"
#include "io/database.h"

/* One thread's way into the file. */
typedef struct {
    arena *arena;
    sqlite3 *handle;
    sqlite3_stmt *statement;
} database_connection;

struct database {
    arena *arena;
    const char *path;
    int temporary_fd;
    unsigned char *bytes;
    size_t size;
    size_t kept_bytes; /* The first page, which may hold our own copy of the header. The rest can be evicted. */
    size_t batches;    /* How many have been handed on. */
    unsigned threads;
    database_connection *connections; /* one for each thread, opened when first used */
    names *tables;                    /* in lower case */
};

/* Makes the query the connection's statement, and returns SQLite's status. */
int connection_prepare(const database *file, database_connection *connection, const char *query);

/* Fails, naming the place, unless the status is a success. */
void connection_check(const database *file, const database_connection *connection, int status, const char *place);

/* `a, NULL, c` for `a,b,c`, if the table has no b. */
const char *database_select_list(database *file, const char *table_name, const char *columns);

#endif
