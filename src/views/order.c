/* --sort: orders a view's rows by one of its columns. Amounts fall, names and numbers that identify rise, and unknown
 * values come last either way. Ties keep the view's own order. */
#include "base/sort.h"
#include "views/view.h"

typedef struct {
    uint32_t column;
    bool falls;
} row_order;

static int compare_rows(const void *a, const void *b, const void *context)
{
    const row_order *order = context;
    const value *x = (const value *)a + order->column, *y = (const value *)b + order->column;
    if (x->type == VALUE_NULL || y->type == VALUE_NULL)
        return COMPARE(x->type == VALUE_NULL, y->type == VALUE_NULL);
    int rising = x->type == VALUE_TEXT && y->type == VALUE_TEXT         ? compare_naturally(x->text, y->text)
                 : x->type == VALUE_INTEGER && y->type == VALUE_INTEGER ? COMPARE(x->integer, y->integer)
                                                                        : COMPARE(value_real(x), value_real(y));
    return order->falls ? -rising : rising;
}

/* A screen heads `host_self_ns` with "host self", so that spelling is taken too. */
static const column *find_column(const table *rows, slice wanted)
{
    char *name = arena_copy(rows->arena, wanted.at, wanted.length);
    uint32_t at = table_column(rows, name);
    for (char *space = name; (space = strchr(space, ' '));)
        *space = '_';
    at = at != NONE ? at : table_column(rows, name);
    at = at != NONE ? at : table_column(rows, arena_printf(rows->arena, "%s_ns", name));
    if (at != NONE)
        return &rows->columns.at[at];
    text choices = {.arena = rows->arena};
    EACH(each, &rows->columns)
        text_printf(&choices, "%s%s", choices.count ? ", " : "", each->name);
    fail(FAIL_USAGE, "--sort takes a column, which :asc or :desc may follow; not '%.*s'. The columns are %s",
         (int)wanted.length, wanted.at, text_string(&choices));
}

static void order_table(table *rows, const char *name, bool falls)
{
    row_order order = {rows ? table_column(rows, name) : NONE, falls};
    if (order.column != NONE)
        sort_items(rows->arena, rows->values.at, table_rows(rows), rows->columns.count * sizeof(value), compare_rows,
                   &order);
}

const char *order_rows(table *rows, const char *order)
{
    slice name = slice_of(order);
    bool says_rising = slice_ends(name, ":asc"), says_falling = slice_ends(name, ":desc");
    name.length -= says_rising ? strlen(":asc") : says_falling ? strlen(":desc") : 0;
    const column *by = find_column(rows, name);
    bool falls = says_falling || (!says_rising && by->type != COLUMN_TEXT && by->type != COLUMN_ID);
    order_table(rows, by->name, falls);
    order_table(table_detail(rows, IN_STEPS), by->name, falls);
    order_table(table_detail(rows, "folded"), by->name, falls);
    return by->name;
}
