/* Any table, with readable units. */
#include <inttypes.h>

#include "analysis/efficiency.h"
#include "base/sort.h"
#include "screen/screens.h"
#include "semantics/kernel_name.h"

static bool is_listed(const char *list, const column *one)
{
    return list && is_one_of(slice_of(one->name), list);
}

static bool is_kernel_column(const table *rows, const column *one)
{
    return !strcmp(one->name, "kernel") ||
           (!strcmp(one->name, "name") && is_one_of(slice_of(rows->command), "kernels|replays"));
}

static const char *heading_of(arena *owner, const column *one)
{
    slice name = slice_of(one->name);
    if (one->type == COLUMN_ANY)
        return one->name;
    if (is_one_of(name, "gb_per_s|bus_gb_per_s|tflops"))
        return slice_is(name, "tflops") ? "TFLOP/s" : slice_is(name, "gb_per_s") ? "GB/s" : "bus GB/s";
    char *heading =
        arena_copy(owner, name.at, name.length - (one->type == COLUMN_NS && slice_ends(name, "_ns") ? 3 : 0));
    for (char *at = heading; (at = strchr(at, '_'));)
        *at = ' ';
    return heading;
}

static const char *shown_value(arena *owner, const table *rows, const column *one, const value *cell, double divisor)
{
    if (cell->type == VALUE_NULL)
        return "-";
    if (cell->type == VALUE_TEXT)
        return is_kernel_column(rows, one) ? short_kernel_name(owner, cell->text) : cell->text;
    double number = (cell->type == VALUE_REAL ? cell->real : (double)cell->integer) / divisor;
    switch (one->type) {
    case COLUMN_BOOLEAN:
        return cell->integer ? "yes" : "no";
    case COLUMN_COUNT:
        return arena_printf(owner, "%s", as_count(number).text);
    case COLUMN_NS:
        return arena_printf(owner, "%s", as_duration(number).text);
    case COLUMN_BYTES:
        return arena_printf(owner, "%s", as_bytes(number).text);
    case COLUMN_SHARE:
        return arena_printf(owner, "%s", as_percent(number).text);
    case COLUMN_REAL:
        return arena_printf(owner, "%s", as_real(number).text);
    default:
        return cell->type == VALUE_REAL ? arena_printf(owner, "%.10g", number)
                                        : arena_printf(owner, "%" PRId64, cell->integer);
    }
}

static bool is_shown(const table *rows, size_t at, const table_look *look)
{
    if (is_listed(look->hidden, &rows->columns.at[at]))
        return false;
    for (size_t row = 0; row < table_rows(rows); row++)
        if (table_at(rows, row, at)->type != VALUE_NULL)
            return true;
    return rows->columns.at[at].type == COLUMN_ANY;
}

static alignment alignment_of(const table *rows, size_t at)
{
    const column *one = &rows->columns.at[at];
    if (one->type != COLUMN_TEXT && (one->type != COLUMN_ANY || table_at(rows, 0, at)->type != VALUE_TEXT))
        return ALIGN_RIGHT;
    return slice_ends(slice_of(one->name), "module") ? ALIGN_PATH : ALIGN_NAME;
}

typedef struct {
    const table *rows;
    const char *column; /* NULL keeps the order */
} share_order;

static bool has_larger_share(const void *context, uint32_t a, uint32_t b)
{
    const share_order *order = context;
    return order->column && table_real(order->rows, a, order->column) > table_real(order->rows, b, order->column);
}

void draw_table(screen *to, const table *rows, const table_look *look)
{
    arena *owner = to->text.arena;
    size_t count = table_rows(rows), shown = MIN(count, screen_rows(to, USUAL_ROWS));
    if (!count) {
        screen_line(to, STYLE_PLAIN, "No rows.");
        return;
    }
    const uint32_t *order = sorted_rows(owner, count, has_larger_share, &(share_order){rows, look->share_of});
    double whole = 0, hidden_part = 0;
    for (size_t i = 0; look->share_of && i < count; i++) {
        whole += table_real(rows, order[i], look->share_of);
        hidden_part += i < shown ? 0 : table_real(rows, order[i], look->share_of);
    }
    grid out = {.screen = to};
    u32_vec columns = {0};
    for (uint32_t at = 0; at < rows->columns.count; at++) {
        if (!is_shown(rows, at, look))
            continue;
        vec_push(owner, &columns, at);
        grid_column(&out, heading_of(owner, &rows->columns.at[at]), alignment_of(rows, at));
    }
    if (look->share_of) {
        grid_column(&out, "share", ALIGN_RIGHT);
        grid_column(&out, "", ALIGN_BAR);
    }
    for (size_t i = 0; i < shown; i++) {
        size_t row = order[i];
        EACH(at, &columns) {
            const column *one = &rows->columns.at[*at];
            grid_cell(&out, shown_value(owner, rows, one, table_at(rows, row, *at),
                                        is_listed(look->divided, one) ? look->divisor : 1));
        }
        if (look->share_of) {
            double share = ratio(table_real(rows, row, look->share_of), whole);
            grid_cell(&out, as_percent(share).text);
            grid_cell(&out, share_bar(owner, share, BAR_WIDTH));
        }
    }
    grid_draw(&out);
    if (shown < count)
        screen_line(to, STYLE_FAINT, "… %s more row%s%s%s; --all shows them", as_count((double)(count - shown)).text,
                    plural((double)(count - shown)), look->share_of ? " with " : "",
                    look->share_of ? as_percent(ratio(hidden_part, whole)).text : "");
}

void draw_basis_title(screen *to, const step_basis *basis, const char *subject)
{
    arena *owner = to->text.arena;
    const char *over = basis->devices < 2 ? ""
                                          : arena_printf(owner, "%zu %s", basis->devices,
                                                         basis->devices == basis->ranks ? "ranks" : "devices");
    if (basis->has_steps)
        screen_line(to, STYLE_STRONG, "%s, per step (%s%zu step%s%s%s)", subject, basis->samples > 1 ? "mean of " : "",
                    basis->steps, plural((double)basis->steps), *over ? " on " : "", over);
    else
        screen_line(to, STYLE_STRONG, "%s, whole trace%s%s", subject, *over ? ", mean of " : "", over);
}

void draw_outside_steps(screen *to, const step_basis *basis)
{
    if (basis->outside_ns > 0)
        screen_line(to, STYLE_PLAIN, "Outside steps: %s of %s time%s, not counted above.",
                    as_duration(ratio((double)basis->outside_ns, (double)basis->devices)).text,
                    basis->by_host ? "op" : "device", basis->devices > 1 ? " on average" : "");
}

void draw_efficiency(screen *to, const step_basis *basis)
{
    const char *sentence = describe_efficiency(&basis->in_steps);
    if (sentence)
        screen_paragraph(to, STYLE_PLAIN, 2, "%s", sentence);
}
