/* Metrics over time, or one line for each group of kernels with the main metrics side by side. */
#include "screen/screens.h"
#include "semantics/metric.h"

static bool is_same_group(const table *rows, size_t a, size_t b, size_t key_columns)
{
    for (size_t at = 0; at < key_columns; at++) {
        const value *x = table_at(rows, a, at), *y = table_at(rows, b, at);
        if (x->type != y->type || (x->type == VALUE_TEXT ? x->text != y->text : x->integer != y->integer))
            return false;
    }
    return true;
}

static table *side_by_side(arena *owner, const table *rows)
{
    size_t key_columns = table_column(rows, "metric"), count = table_rows(rows), shown = 0;
    table *wide = table_new(owner, "metrics");
    table_add_columns(wide, rows->columns.at, key_columns);
    TABLE_COLUMNS(wide, {"device_ns", COLUMN_NS}, {"samples", COLUMN_COUNT}, {"brief", COLUMN_TEXT});
    for (; shown < MIN(count, MAIN_METRIC_COUNT) && is_same_group(rows, 0, shown, key_columns); shown++)
        table_add_column(wide, table_text(rows, shown, "metric"), COLUMN_REAL);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && is_same_group(rows, first, end, key_columns);)
            end++;
        vec_append(owner, &wide->values, table_at(rows, first, 0), key_columns);
        put_integer(wide, table_integer(rows, first, "device_ns"));
        put_integer(wide, table_integer(rows, first, "samples"));
        put_text(wide, table_integer(rows, first, "shorter_than_period") ? "~" : "");
        for (size_t metric = 0; metric < shown; metric++) {
            size_t row = first;
            while (row < end && strcmp(table_text(rows, row, "metric"), table_text(rows, metric, "metric")) != 0)
                row++;
            put_real_if(wide, row < end && table_has(rows, row, "mean"), row < end ? table_real(rows, row, "mean") : 0);
        }
    }
    return wide;
}

void screen_metrics(screen *to, const table *rows)
{
    size_t count = table_rows(rows);
    bool one_device = count && is_same_group(rows, 0, count - 1, 2);
    if (to->is_raw || !count) {
        draw_table(to, rows, &(table_look){0});
        screen_next(to, count ? "metrics" : "kernels", count ? "for the means" : "for device time");
    } else if (table_column(rows, "trend") != NONE) {
        screen_line(to, STYLE_STRONG, "Metrics over the whole capture: %s samples, one every %s",
                    as_count(table_real(rows, 0, "samples")).text, as_duration(table_real(rows, 0, "period_ns")).text);
        draw_table(to, rows,
                   &(table_look){.hidden = one_device ? "rank|device|samples|period_ns|min" : "samples|period_ns|min"});
        screen_next(to, "metrics --by kernel", "for each kernel");
    } else {
        screen_line(to, STYLE_STRONG, "Metrics while these kernels ran, weighted by overlap");
        draw_table(to, side_by_side(to->text.arena, rows), &(table_look){.hidden = one_device ? "rank|device" : NULL});
        screen_line(to, STYLE_PLAIN,
                    "~ marks kernels shorter than the sampling period: their figures describe their neighbours too.");
        screen_next(to, "metrics --by module --format csv", "for every metric");
    }
}
