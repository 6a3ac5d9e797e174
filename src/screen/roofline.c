/* The screen of `roofline`: the device's roofs, how near the ops come to them, and the ops that lose most time. */
#include <inttypes.h>

#include "base/alike.h"
#include "screen/screens.h"
#include "views/view.h"

static void draw_roofs(screen *to, const table *all)
{
    const table *peaks = table_detail(all, "peaks");
    text roofs = {.arena = to->text.arena};
    for (size_t row = 0; row < table_rows(peaks); row++)
        text_printf(&roofs, "%s%s TFLOP/s at %" PRId64 " bits", row ? ", " : "",
                    as_real(table_real(peaks, row, "peak_tflops")).text, table_integer(peaks, row, "bits"));
    if (headline_has(all, "peak_gbps"))
        text_printf(&roofs, "%s%s/s of memory", roofs.count ? ", and " : "",
                    as_bytes(headline_real(all, "peak_gbps") * 1e9).text);
    if (roofs.count)
        screen_paragraph(to, STYLE_PLAIN, 2, "Roofs%s%s: %s.", headline_has(all, "model") ? " of the " : "",
                         headline_text(all, "model"), text_string(&roofs));
}

static void draw_totals(screen *to, const table *all)
{
    const table *bounds = table_detail(all, "bounds");
    text line = {.arena = to->text.arena};
    text_printf(&line, "Ops with shapes cover %s of %s time", as_percent(headline_real(all, "covered_share")).text,
                headline_integer(all, "by_host") ? "op" : "device");
    for (size_t row = 0; row < table_rows(bounds); row++)
        text_printf(&line, "%s %s is %s-bound, at %s of its roof", row ? ";" : ":",
                    as_duration(table_real(bounds, row, "time_ns")).text, table_text(bounds, row, "bound_by"),
                    as_percent(table_real(bounds, row, "roof_share")).text);
    screen_paragraph(to, STYLE_PLAIN, 2, "%s.", text_string(&line));
}

static void draw_uncounted(screen *to, const table *ops)
{
    text list = {.arena = to->text.arena};
    for (size_t row = 0; row < table_rows(ops); row++)
        text_printf(&list, "%s%.50s %s", row ? ", " : "", table_text(ops, row, "op"),
                    as_duration(table_real(ops, row, "device_ns")).text);
    if (list.count)
        screen_paragraph(to, STYLE_PLAIN, 2, "Largest that are not counted: %s.", text_string(&list));
}

/* Many ops begin alike, and a narrow column would show only that. */
static const char *short_op_name(const char *op)
{
    static const char *const beginnings[] = {"aten::_scaled_dot_product_", "aten::native_", "aten::"};
    for (size_t at = 0; at < COUNT_OF(beginnings); at++)
        if (starts_with(op, beginnings[at]))
            return op + strlen(beginnings[at]);
    return op;
}

/* M, N and K say more than a matrix op's shapes, in less room. For another op, its first tensor mostly tells it. */
static const char *size_of_call(arena *owner, const table *rows, size_t row)
{
    if (!table_has(rows, row, "m")) {
        text first = {.arena = owner};
        const char *at = table_text(rows, row, "shapes");
        for (; *at && *at != ']'; at++)
            text_add_bytes(&first, at, *at != ' ');
        text_add(&first, !*at ? "" : at[1] ? "]…" : "]");
        return text_string(&first);
    }
    int64_t batch = table_integer(rows, row, "batch");
    return arena_printf(owner, "%sM=%" PRId64 " N=%" PRId64 " K=%" PRId64,
                        batch > 1 ? arena_printf(owner, "%" PRId64 " x ", batch) : "", table_integer(rows, row, "m"),
                        table_integer(rows, row, "n"), table_integer(rows, row, "k"));
}

/* The size of each row's call. Rows of one op that it would not tell apart get their whole shapes after it. */
static const char **sizes_of_calls(arena *owner, const table *rows)
{
    size_t count = table_rows(rows);
    const char **sizes = NEW_ARRAY(owner, const char *, count), **labels = NEW_ARRAY(owner, const char *, count),
               **shapes = NEW_ARRAY(owner, const char *, count);
    for (size_t row = 0; row < count; row++) {
        sizes[row] = size_of_call(owner, rows, row);
        labels[row] = arena_printf(owner, "%s %s", table_text(rows, row, "op"), sizes[row]);
        shapes[row] = compact_shapes(owner, table_text(rows, row, "shapes"));
    }
    const uint32_t *shared = shared_beginnings(owner, labels, shapes, count);
    for (size_t row = 0; shared && row < count; row++)
        if (shared[row] != NONE)
            sizes[row] =
                table_has(rows, row, "m") ? arena_printf(owner, "%s of %s", sizes[row], shapes[row]) : shapes[row];
    return sizes;
}

/* The rate that the row's roof is about. */
static const char *rate_of_call(arena *owner, const table *rows, size_t row)
{
    const char *bound = table_text(rows, row, "bound_by");
    if (table_has(rows, row, "m") ? strcmp(bound, "memory") != 0 : !strcmp(bound, "arithmetic"))
        return arena_printf(owner, "%s TFLOP/s", as_real(table_real(rows, row, "tflops")).text);
    return arena_printf(owner, "%s/s", as_bytes(table_real(rows, row, "gb_per_s") * 1e9).text);
}

/* The columns that fit a terminal. Those of --by lie between `shapes` and `type`. */
static table *shown_rows(arena *owner, const table *rows)
{
    const char *time_column = table_column(rows, "device_ns") != NONE ? "device_ns" : "host_ns";
    size_t first_key = table_column(rows, "shapes") + 1, keys = table_column(rows, "type") - first_key;
    table *shown = table_new(owner, rows->command);
    TABLE_COLUMNS(shown, {"op", COLUMN_TEXT}, {"size", COLUMN_TEXT});
    table_add_columns(shown, rows->columns.at + first_key, keys);
    TABLE_COLUMNS(shown, {"calls", COLUMN_COUNT}, {time_column, COLUMN_NS}, {"rate", COLUMN_ID}, {"bound", COLUMN_TEXT},
                  {"of roof", COLUMN_SHARE}, {"lost_ns", COLUMN_NS}, {"remark", COLUMN_TEXT});
    const char **sizes = sizes_of_calls(owner, rows);
    for (size_t row = 0; row < table_rows(rows); row++) {
        put_text(shown, short_op_name(table_text(rows, row, "op")));
        put_text(shown, sizes[row]);
        vec_append(owner, &shown->values, table_at(rows, row, first_key), keys);
        vec_append(owner, &shown->values, table_at(rows, row, table_column(rows, "calls")), 1);
        put_integer(shown, table_integer(rows, row, time_column));
        put_text(shown, rate_of_call(owner, rows, row));
        vec_append(owner, &shown->values, table_at(rows, row, table_column(rows, "bound_by")), 4);
    }
    return shown;
}

void screen_roofline(screen *to, const table *rows)
{
    const table *in_steps = table_detail(rows, IN_STEPS);
    bool is_outside = in_steps && !table_rows(in_steps);
    const table *listed = in_steps && !is_outside ? in_steps : rows;
    bool is_total = is_outside || (!headline_integer(rows, "is_per_step") &&
                                   (table_column(listed, "step") != NONE || table_column(listed, "rank") != NONE));
    if (is_total)
        screen_line(to, STYLE_STRONG, "Ops by time lost against their roof, in total");
    else
        draw_basis_title(to, rows, "Ops by time lost against their roof");
    if (table_rows(listed))
        draw_roofs(to, rows);
    bool has_remarks = false;
    for (size_t row = 0; row < MIN(table_rows(listed), screen_rows(to, USUAL_ROWS)); row++)
        has_remarks |= table_has(listed, row, "remark");
    draw_table(to, shown_rows(to->text.arena, listed),
               &(table_look){.hidden = has_remarks ? NULL : "remark",
                             .divided = is_total ? NULL : "calls|device_ns|host_ns|lost_ns",
                             .divisor = step_divisor(rows)});
    if (table_rows(listed) && !is_outside) {
        draw_totals(to, rows);
        draw_uncounted(to, table_detail(rows, "uncounted"));
        draw_outside_steps(to, rows);
    }
    if (table_rows(listed) && !to->is_grouped)
        screen_next(to, "roofline --by module,phase", "for where they are called");
    else
        screen_next(to, "kernels", "for the time of each kernel");
}
