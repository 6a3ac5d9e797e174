/* A typed table with notes: what every view returns and every writer takes. It owns its text.
 *
 * Beside its rows, a table may have a headline, which is a set of named figures about the whole, and details, which are
 * further tables. JSON and screens show those; CSV has only the rows. Finding a column by name is a linear search. */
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

typedef struct table {
    arena *arena;
    names *texts;
    const char *command;
    VEC(column) columns;
    VEC(value) values; /* row after row */
    VEC(const char *) notes;
    struct table *headline;      /* It has one row, or is NULL. */
    VEC(struct table *) details; /* Each is named by its `command`. */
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

/* Each of these adds a figure to the headline. An integer of INT64_MIN, which means unknown, is null. */
void headline_add_integer(table *to, const char *name, column_type type, int64_t integer);
void headline_add_real(table *to, const char *name, column_type type, double real);
void headline_add_text(table *to, const char *name, const char *bytes);

/* Adds an empty detail, or makes one of a table from the same arena. */
table *table_add_detail(table *to, const char *name);
void table_adopt_detail(table *to, const char *name, table *detail);

/* NULL if there is no such detail. */
table *table_detail(const table *from, const char *name);

void table_remove_detail(table *from, const char *name);

/* A number of either type; anything else reads as 0. */
static inline double value_real(const value *cell)
{
    return cell->type == VALUE_REAL ? cell->real : cell->type == VALUE_INTEGER ? (double)cell->integer : 0;
}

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

/* The same for a figure of the headline. */
#define headline_has(from, name) table_has((from)->headline, 0, name)
#define headline_integer(from, name) table_integer((from)->headline, 0, name)
#define headline_real(from, name) table_real((from)->headline, 0, name)
#define headline_text(from, name) table_text((from)->headline, 0, name)

void table_set_text(table *rows, size_t row, const char *name, const char *bytes);

/* By an integer column, keeping the order of ties. */
void table_sort_falling(table *rows, const char *name);
void table_keep_first(table *from, size_t rows);

#endif
