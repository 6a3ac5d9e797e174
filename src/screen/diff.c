/* What changed between two runs, and how sure that is. */
#include <math.h>

#include "screen/screens.h"

enum { DIFF_ROWS = 14 };

static const char *signed_duration(arena *owner, double ns)
{
    return arena_printf(owner, "%s%s", ns > 0 ? "+" : "", as_duration(ns).text);
}

static const char *in_words(const char *verdict)
{
    return !strcmp(verdict, "same") ? "no detectable change" : verdict;
}

const char *describe_comparison(arena *owner, const comparison *found)
{
    double old_ns = found->old_steps.mean, delta_ns = found->new_steps.mean - old_ns;
    const char *verdict = !found->has_interval                 ? "Unsure, with too few steps"
                          : fabs(delta_ns) <= found->margin_ns ? "No detectable change"
                          : delta_ns > 0                       ? "Slower"
                                                               : "Faster";
    const char *interval = !found->has_interval
                               ? ""
                               : arena_printf(owner, "; 95%% interval %s to %s, from %zu and %zu steps",
                                              signed_duration(owner, delta_ns - found->margin_ns),
                                              signed_duration(owner, delta_ns + found->margin_ns),
                                              found->old_steps.count, found->new_steps.count);
    return arena_printf(
        owner, "%s: %s%s went from %s to %s, %s (%s%s)%s.", verdict, found->by_host ? "the ops' host time in " : "",
        found->has_steps ? "a step" : "the trace", as_duration(old_ns).text, as_duration(found->new_steps.mean).text,
        signed_duration(owner, delta_ns), delta_ns > 0 ? "+" : "", as_percent(ratio(delta_ns, old_ns)).text, interval);
}

static table *in_short(arena *owner, const table *rows, size_t key_columns)
{
    table *shown = table_new(owner, "diff");
    table_add_columns(shown, rows->columns.at, key_columns + 2);
    TABLE_COLUMNS(shown, {"delta", COLUMN_NS}, {"95% interval", COLUMN_NS}, {"verdict", COLUMN_TEXT});
    for (size_t row = 0; row < table_rows(rows); row++) {
        if (!table_integer(rows, row, "max_ns") &&
            !is_one_of(slice_of(table_text(rows, row, "verdict")), "added|removed"))
            continue;
        vec_append(owner, &shown->values, table_at(rows, row, 0), key_columns + 2);
        put_text(shown, signed_duration(owner, table_real(rows, row, "delta_ns")));
        put_text(shown,
                 table_has(rows, row, "low_ns")
                     ? arena_printf(
                           owner, "± %s",
                           as_duration((table_real(rows, row, "high_ns") - table_real(rows, row, "low_ns")) / 2).text)
                     : NULL);
        put_text(shown, in_words(table_text(rows, row, "verdict")));
    }
    return shown;
}

void screen_diff(screen *to, const question *question, const comparison *found)
{
    const table *rows = found->rows;
    screen_paragraph(to, STYLE_STRONG, 0, "%s", describe_comparison(question->scratch, found));
    to->most_rows = screen_rows(to, DIFF_ROWS);
    draw_table(to, in_short(question->scratch, rows, table_column(rows, "old_ns")), &(table_look){0});
    if (table_rows(rows) && table_integer(rows, 0, "delta_ns") && !strcmp(table_text(rows, 0, "verdict"), "same"))
        screen_paragraph(to, STYLE_WARNING, 2,
                         "The largest delta, in %s, could be noise: the old steps swing between %s and %s, the new "
                         "between %s and %s.",
                         table_at(rows, 0, 0)->text, as_duration(found->old_steps.least).text,
                         as_duration(found->old_steps.most).text, as_duration(found->new_steps.least).text,
                         as_duration(found->new_steps.most).text);
    screen_next(to, question->by ? "diff" : "diff --by op", question->by ? "for the modules" : "for the ops");
}
