/* What changed between two runs, and how sure that is. */
#include "screen/screens.h"

enum { DIFF_ROWS = 14 };

static const char *in_words(const char *verdict)
{
    return !strcmp(verdict, "same") ? "no detectable change" : verdict;
}

/* Wall time leaves out what ran beside other work. Where that is much of a row, its own device time is shown too. */
static bool overlap_misleads(const table *rows, size_t row)
{
    const double much = 1.1;
    return table_real(rows, row, "old_device_ns") > much * table_real(rows, row, "old_ns") ||
           table_real(rows, row, "new_device_ns") > much * table_real(rows, row, "new_ns");
}

static table *in_short(arena *owner, const table *rows, size_t key_columns)
{
    table *shown = table_new(owner, "diff");
    table_add_columns(shown, rows->columns.at, key_columns + 2);
    TABLE_COLUMNS(shown, {"delta", COLUMN_NS}, {"95% interval", COLUMN_NS}, {"verdict", COLUMN_TEXT},
                  {"own device time", COLUMN_NS});
    for (size_t row = 0; row < table_rows(rows); row++) {
        if (!table_integer(rows, row, "max_ns") && !overlap_misleads(rows, row) &&
            !is_one_of(slice_of(table_text(rows, row, "verdict")), "added|removed"))
            continue;
        vec_append(owner, &shown->values, table_at(rows, row, 0), key_columns + 2);
        put_text(shown, arena_printf(owner, "%s%s", table_integer(rows, row, "delta_ns") > 0 ? "+" : "",
                                     as_duration(table_real(rows, row, "delta_ns")).text));
        put_text(shown,
                 table_has(rows, row, "low_ns")
                     ? arena_printf(
                           owner, "± %s",
                           as_duration((table_real(rows, row, "high_ns") - table_real(rows, row, "low_ns")) / 2).text)
                     : NULL);
        put_text(shown, in_words(table_text(rows, row, "verdict")));
        put_text(shown, overlap_misleads(rows, row)
                            ? arena_printf(owner, "%s to %s", as_duration(table_real(rows, row, "old_device_ns")).text,
                                           as_duration(table_real(rows, row, "new_device_ns")).text)
                            : NULL);
    }
    return shown;
}

void screen_diff(screen *to, const table *rows)
{
    const table *runs = table_detail(rows, "runs");
    screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
    if (headline_has(rows, "real_change"))
        screen_paragraph(to, STYLE_PLAIN, 0, "%s", headline_text(rows, "real_change"));
    to->most_rows = screen_rows(to, DIFF_ROWS);
    draw_table(to, in_short(to->text.arena, rows, table_column(rows, "old_ns")), &(table_look){0});
    if (table_rows(rows) && table_integer(rows, 0, "delta_ns") && !strcmp(table_text(rows, 0, "verdict"), "same"))
        screen_paragraph(to, STYLE_WARNING, 2,
                         "The largest delta, in %s, could be noise: the old steps swing between %s and %s, the new "
                         "between %s and %s.",
                         table_at(rows, 0, 0)->text, as_duration(table_real(runs, 0, "shortest_ns")).text,
                         as_duration(table_real(runs, 0, "longest_ns")).text,
                         as_duration(table_real(runs, 1, "shortest_ns")).text,
                         as_duration(table_real(runs, 1, "longest_ns")).text);
    screen_next(to, to->is_grouped ? "diff" : "diff --by op", to->is_grouped ? "for the modules" : "for the ops");
}
