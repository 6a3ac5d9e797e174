#include "base/table.h"

#include <assert.h>
#include <math.h>

#include "base/sort.h"
#include "base/text.h"

static const char *own_text(table *to, slice bytes)
{
    name_id known = names_find(to->texts, bytes);
    if (known != NONE)
        return name_text(to->texts, known);
    text valid = {.arena = to->arena};
    text_add_valid(&valid, bytes);
    name_id added = names_add(to->texts, text_slice(&valid));
    vec_free(to->arena, &valid);
    return name_text(to->texts, added);
}

table *table_new(arena *owner, const char *command)
{
    table *made = NEW(owner, table);
    made->arena = owner;
    made->texts = names_new(owner);
    made->command = own_text(made, slice_of(command));
    return made;
}

void table_add_column(table *to, const char *name, column_type type)
{
    vec_push(to->arena, &to->columns, (column){own_text(to, slice_of(name)), type});
}

void table_add_columns(table *to, const column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add_column(to, columns[i].name, columns[i].type);
}

void put_null(table *to)
{
    vec_push(to->arena, &to->values, (value){.type = VALUE_NULL});
}

void put_integer(table *to, int64_t integer)
{
    put_integer_if(to, true, integer);
}

void put_real(table *to, double real)
{
    put_real_if(to, true, real);
}

void put_integer_if(table *to, bool known, int64_t integer)
{
    vec_push(to->arena, &to->values, (value){.type = known ? VALUE_INTEGER : VALUE_NULL, .integer = integer});
}

void put_real_if(table *to, bool known, double real)
{
    vec_push(to->arena, &to->values, (value){.type = known && isfinite(real) ? VALUE_REAL : VALUE_NULL, .real = real});
}

void put_text(table *to, const char *bytes)
{
    if (bytes)
        vec_push(to->arena, &to->values, (value){.type = VALUE_TEXT, .text = own_text(to, slice_of(bytes))});
    else
        put_null(to);
}

void table_note(table *to, const char *format, ...)
{
    text printed = {.arena = to->arena};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&printed, format, arguments);
    va_end(arguments);
    const char *note = own_text(to, text_slice(&printed));
    vec_free(to->arena, &printed);
    EACH(held, &to->notes)
        if (*held == note)
            return;
    vec_push(to->arena, &to->notes, note);
}

static table *add_figure(table *to, const char *name, column_type type)
{
    to->headline = to->headline ? to->headline : table_new(to->arena, "headline");
    assert(table_column(to->headline, name) == NONE);
    table_add_column(to->headline, name, type);
    return to->headline;
}

void headline_add_integer(table *to, const char *name, column_type type, int64_t integer)
{
    put_integer_if(add_figure(to, name, type), integer != INT64_MIN, integer);
}

void headline_add_real(table *to, const char *name, column_type type, double real)
{
    put_real(add_figure(to, name, type), real);
}

void headline_add_text(table *to, const char *name, const char *bytes)
{
    put_text(add_figure(to, name, COLUMN_TEXT), bytes);
}

table *table_add_detail(table *to, const char *name)
{
    table *detail = table_new(to->arena, name);
    table_adopt_detail(to, name, detail);
    return detail;
}

void table_adopt_detail(table *to, const char *name, table *detail)
{
    assert(detail->arena == to->arena && !table_detail(to, name));
    detail->command = own_text(detail, slice_of(name));
    vec_push(to->arena, &to->details, detail);
}

table *table_detail(const table *from, const char *name)
{
    EACH(detail, &from->details)
        if (!strcmp((*detail)->command, name))
            return *detail;
    return NULL;
}

uint32_t table_column(const table *from, const char *name)
{
    for (uint32_t at = 0; at < from->columns.count; at++)
        if (!strcmp(from->columns.at[at].name, name))
            return at;
    return NONE;
}

static value named_value(const table *from, size_t row, const char *name)
{
    uint32_t at = from ? table_column(from, name) : NONE;
    assert(at == NONE || row < table_rows(from));
    return at == NONE ? (value){.type = VALUE_NULL} : *table_at(from, row, at);
}

bool table_has(const table *from, size_t row, const char *name)
{
    return named_value(from, row, name).type != VALUE_NULL;
}

int64_t table_integer(const table *from, size_t row, const char *name)
{
    value found = named_value(from, row, name);
    return found.type == VALUE_INTEGER ? found.integer : 0;
}

double table_real(const table *from, size_t row, const char *name)
{
    value found = named_value(from, row, name);
    return value_real(&found);
}

const char *table_text(const table *from, size_t row, const char *name)
{
    value found = named_value(from, row, name);
    return found.type == VALUE_TEXT ? found.text : "";
}

void table_remove_detail(table *from, const char *name)
{
    size_t kept = 0;
    EACH(detail, &from->details)
        if (strcmp((*detail)->command, name) != 0)
            from->details.at[kept++] = *detail;
    from->details.count = kept;
}

void table_set_text(table *rows, size_t row, const char *name, const char *bytes)
{
    rows->values.at[row * rows->columns.count + table_column(rows, name)] =
        (value){.type = VALUE_TEXT, .text = own_text(rows, slice_of(bytes))};
}

static int compare_falling(const void *a, const void *b, const void *context)
{
    uint32_t at = *(const uint32_t *)context;
    return COMPARE(((const value *)b)[at].integer, ((const value *)a)[at].integer);
}

void table_sort_falling(table *rows, const char *name)
{
    uint32_t at = table_column(rows, name);
    sort_items(rows->arena, rows->values.at, table_rows(rows), rows->columns.count * sizeof(value), compare_falling,
               &at);
}

void table_keep_first(table *from, size_t rows)
{
    if (rows < table_rows(from))
        from->values.count = rows * from->columns.count;
}
