/* Draws any table with readable units, and the titles and footnotes that several screens share. */
#include <inttypes.h>

#include "base/sort.h"
#include "screen/screens.h"
#include "semantics/kernel_name.h"

static bool is_listed(const char *list, const column *one)
{
    return list && is_one_of(slice_of(one->name), list);
}

const char *column_heading(arena *owner, const column *one)
{
    slice name = slice_of(one->name);
    if (one->type == COLUMN_ANY)
        return one->name;
    if (slice_is(name, "step_ns"))
        return "step time";
    if (is_one_of(name, "gb_per_s|bus_gb_per_s|tflops"))
        return slice_is(name, "tflops") ? "TFLOP/s" : slice_is(name, "gb_per_s") ? "GB/s" : "bus GB/s";
    char *heading =
        arena_copy(owner, name.at, name.length - (one->type == COLUMN_NS && slice_ends(name, "_ns") ? 3 : 0));
    for (char *at = heading; (at = strchr(at, '_'));)
        *at = ' ';
    return heading;
}

const char *compact_shapes(arena *owner, const char *shapes)
{
    text out = {.arena = owner};
    size_t depth = 0;
    for (const char *at = shapes; *at; at++) {
        depth += (*at == '[') - (*at == ']' && depth);
        if (*at != ' ' || !depth)
            text_add_char(&out, *at);
    }
    return text_string(&out);
}

static const char *shown_value(arena *owner, const column *one, const value *cell, double divisor)
{
    if (cell->type == VALUE_NULL)
        return "-";
    if (cell->type == VALUE_TEXT)
        return is_listed("shapes", one) ? compact_shapes(owner, cell->text) : cell->text;
    double number = value_real(cell) / divisor;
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

static bool is_shown(const screen *to, const table *rows, size_t at, const table_look *look)
{
    if (is_listed(look->hidden, &rows->columns.at[at]) && !is_listed(to->ordered_by, &rows->columns.at[at]))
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
    if (is_listed("shapes|size", one))
        return ALIGN_LIST;
    /* The end of a path or a frame tells most. */
    return slice_ends(slice_of(one->name), "module") || is_listed("source|library_source", one) ? ALIGN_PATH
                                                                                                : ALIGN_NAME;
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

const char **kernel_labels(arena *owner, const table *rows, const char *name, const uint32_t *order, size_t count)
{
    const char **full_names = NEW_ARRAY(owner, const char *, count);
    for (size_t at = 0; at < count; at++)
        full_names[at] = table_text(rows, order ? order[at] : at, name);
    return short_kernel_names(owner, full_names, count);
}

void draw_table(screen *to, const table *rows, const table_look *look)
{
    arena *owner = to->text.arena;
    size_t count = table_rows(rows), shown = MIN(count, screen_rows(to, USUAL_ROWS));
    if (!count) {
        screen_line(to, STYLE_PLAIN, "No rows.");
        return;
    }
    const uint32_t *order =
        sorted_rows(owner, count, has_larger_share, &(share_order){rows, to->ordered_by ? NULL : look->share_of});
    double whole = 0, hidden_part = 0;
    for (size_t i = 0; look->share_of && i < count; i++) {
        whole += table_real(rows, order[i], look->share_of);
        hidden_part += i < shown ? 0 : table_real(rows, order[i], look->share_of);
    }
    grid out = {.screen = to};
    u32_vec columns = {0};
    const char ***labels = NEW_ARRAY(owner, const char **, rows->columns.count);
    for (uint32_t at = 0; at < rows->columns.count; at++) {
        if (!is_shown(to, rows, at, look))
            continue;
        vec_push(owner, &columns, at);
        if (is_listed(look->names_kernels ? "kernel|name" : "kernel", &rows->columns.at[at]))
            labels[at] = kernel_labels(owner, rows, rows->columns.at[at].name, order, shown);
        grid_column(&out,
                    at || !look->first_heading ? column_heading(owner, &rows->columns.at[at]) : look->first_heading,
                    alignment_of(rows, at));
    }
    if (look->share_of) {
        grid_column(&out, "share", ALIGN_RIGHT);
        grid_column(&out, "", ALIGN_BAR);
    }
    for (size_t i = 0; i < shown; i++) {
        size_t row = order[i];
        EACH(at, &columns) {
            const column *one = &rows->columns.at[*at];
            const value *cell = table_at(rows, row, *at);
            grid_cell(&out, labels[*at] && cell->type == VALUE_TEXT
                                ? labels[*at][i]
                                : shown_value(owner, one, cell, is_listed(look->divided, one) ? look->divisor : 1));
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

double step_divisor(const table *rows)
{
    return headline_integer(rows, "is_per_step") ? 1 : headline_real(rows, "samples");
}

const char *count_of_devices(screen *to, const table *rows)
{
    long long devices = headline_integer(rows, "devices");
    return devices < 2 ? ""
                       : arena_printf(to->text.arena, "%lld %s", devices,
                                      devices == headline_integer(rows, "ranks") ? "ranks" : "devices");
}

void draw_basis_title(screen *to, const table *rows, const char *subject)
{
    const char *over = count_of_devices(to, rows);
    long long steps = headline_integer(rows, "steps");
    if (headline_integer(rows, "has_steps"))
        screen_line(to, STYLE_STRONG, "%s, per step (%s%lld %s%sstep%s%s%s)", subject,
                    headline_integer(rows, "samples") > 1 ? "mean of " : "", steps, headline_text(rows, "step_kind"),
                    headline_has(rows, "step_kind") ? " " : "", plural((double)steps), *over ? " on " : "", over);
    else if (steps > 1)
        screen_line(to, STYLE_STRONG, "%s, whole trace, mean of %lld captures%s%s", subject, steps, *over ? " on " : "",
                    over);
    else
        screen_line(to, STYLE_STRONG, "%s, whole trace%s%s", subject, *over ? ", mean of " : "", over);
}

void draw_outside_steps(screen *to, const table *rows)
{
    if (headline_integer(rows, "outside_ns") > 0)
        screen_line(to, STYLE_PLAIN, "Outside steps: %s of %s time%s, not counted above.",
                    as_duration(headline_real(rows, "outside_ns")).text,
                    headline_integer(rows, "by_host") ? "op" : "device",
                    headline_integer(rows, "devices") > 1 ? " on average" : "");
}

void draw_efficiency(screen *to, const table *rows)
{
    if (headline_has(rows, "efficiency"))
        screen_paragraph(to, STYLE_PLAIN, 2, "%s", headline_text(rows, "efficiency"));
}
