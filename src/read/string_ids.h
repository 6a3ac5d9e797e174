/* A database's table of strings. Only those that a row refers to reach the trace: the rest can be private. */
#ifndef OPL_READ_STRING_IDS_H
#define OPL_READ_STRING_IDS_H

#include "io/database.h"
#include "trace/trace.h"

typedef struct {
    int64_t id;
    slice text;
    name_id name_plus_one;
} stored_string;

typedef struct {
    arena *arena;
    MAP(stored_string) strings;
} string_ids;

/* From the columns `id` and `value`. */
string_ids *load_string_ids(arena *owner, database *file, const char *table_name);

/* For other columns: scan the id and the text with take_string_id(), whose context is the new table. */
string_ids *string_ids_new(arena *owner);
void take_string_id(void *context, database_row row);

/* For the id in a row's column. `at` is NULL if there is no such string. */
slice string_at(const string_ids *table, database_row row, int at);

/* The same as a name. A null gives 0; an id without a string is counted, and gives a name that says so. */
name_id string_name_at(string_ids *table, trace *to, database_row row, int at);

#endif
