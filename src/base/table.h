/* A typed table with notes: what every view returns and every writer takes. It owns its text. */
#ifndef OPL_BASE_TABLE_H
#define OPL_BASE_TABLE_H

#include "base/names.h"

typedef enum {
    COLUMN_TEXT,
    COLUMN_BOOLEAN,
    COLUMN_ID,    /* an integer that names something: a rank, a step, an instant */
    COLUMN_COUNT, /* an integer amount */
    COLUMN_NS,
    COLUMN_BYTES,
    COLUMN_REAL,
    COLUMN_SHARE, /* a real where 1 is the whole */
    COLUMN_ANY,   /* each value has its own type */
} column_type;

typedef struct {
    const char *name;
    column_type type;
} column;

typedef enum { VALUE_NULL, VALUE_INTEGER, VALUE_REAL, VALUE_TEXT } value_type;

typedef struct {
    value_type type;
    union {
        int64_t integer;
        double real;
        const char *text;
    };
} value;

typedef struct {
    arena *arena;
    names *texts;
    const char *command;
    VEC(column) columns;
    VEC(value) values; /* row after row */
    VEC(const char *) notes;
} table;

table *table_new(arena *owner, const char *command);
void table_add_column(table *to, const char *name, column_type type);
void table_add_columns(table *to, const column *columns, size_t count);
#define TABLE_COLUMNS(to, ...) table_add_columns(to, (column[]){__VA_ARGS__}, COUNT_OF(((column[]){__VA_ARGS__})))

/* Each of these fills the next cell. */
void put_null(table *to);
void put_integer(table *to, int64_t integer);
void put_real(table *to, double real);       /* null unless finite */
void put_text(table *to, const char *bytes); /* null if NULL */
void put_integer_if(table *to, bool known, int64_t integer);
void put_real_if(table *to, bool known, double real);

/* Adds a note unless the table has it already. */
void table_note(table *to, const char *format, ...) PRINTF_LIKE(2);

static inline size_t table_rows(const table *from)
{
    return from->columns.count ? from->values.count / from->columns.count : 0;
}

static inline const value *table_at(const table *from, size_t row, size_t column_at)
{
    return &from->values.at[row * from->columns.count + column_at];
}

/* Some of the rows, borrowed, and only to be read. */
static inline table table_slice(const table *from, size_t first, size_t end)
{
    table part = *from;
    part.values.at += first * from->columns.count;
    part.values.count = (end - first) * from->columns.count;
    return part;
}

/* NONE if there is no such column. */
uint32_t table_column(const table *from, const char *name);

/* By column name; a null or a missing column reads as 0 or "". */
bool table_has(const table *from, size_t row, const char *name);
int64_t table_integer(const table *from, size_t row, const char *name);
double table_real(const table *from, size_t row, const char *name);
const char *table_text(const table *from, size_t row, const char *name);

void table_set_text(table *rows, size_t row, const char *name, const char *bytes);

/* By an integer column, keeping the order of ties. */
void table_sort_falling(table *rows, const char *name);
void table_keep_first(table *from, size_t rows);

#endif
