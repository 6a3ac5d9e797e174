/* What changed between two runs, and how sure that is. */
#include "screen/screens.h"

enum { DIFF_ROWS = 14, MOST_OUTLIERS = 3, MOST_FINDINGS = 5 };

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

/* A folded row says how many modules it adds up, as in `Block_* x8`, or `Block_* x8→4` if that changed. */
static const char *with_members(arena *owner, const table *rows, size_t row)
{
    long long old = table_integer(rows, row, "old_members"), new = table_integer(rows, row, "new_members");
    const char *module = table_text(rows, row, "module");
    return old && new &&old != new ? arena_printf(owner, "%s x%lld→%lld", module, old, new)
           : MAX(old, new) > 1     ? arena_printf(owner, "%s x%lld", module, MAX(old, new))
                                   : module;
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
        size_t has_module = table_column(rows, "module") == 0;
        if (has_module)
            put_text(shown, with_members(owner, rows, row));
        vec_append(owner, &shown->values, table_at(rows, row, has_module), key_columns + 2 - has_module);
        put_text(shown, as_change(table_real(rows, row, "delta_ns")).text);
        put_text(shown, table_has(rows, row, "low_ns")
                            ? arena_printf(owner, "± %s", as_duration(table_real(rows, row, "margin_ns")).text)
                            : NULL);
        put_text(shown, in_words(table_text(rows, row, "verdict")));
        put_text(shown, overlap_misleads(rows, row)
                            ? arena_printf(owner, "%s to %s", as_duration(table_real(rows, row, "old_device_ns")).text,
                                           as_duration(table_real(rows, row, "new_device_ns")).text)
                            : NULL);
        if (table_has(rows, row, "library_source"))
            table_set_text(shown, table_rows(shown) - 1, "source", table_text(rows, row, "library_source"));
    }
    return shown;
}

static void draw_findings(screen *to, const table *rows)
{
    const table *findings = table_detail(rows, "findings");
    size_t count = table_rows(findings), shown = MIN(count, to->most_rows == SIZE_MAX ? count : MOST_FINDINGS);
    if (headline_integer(rows, "withholds_findings"))
        screen_line(to, STYLE_PLAIN, "Findings are not compared, because the lost kernels could explain any of them.");
    if (!count)
        return;
    screen_blank(to);
    grid out = {.screen = to};
    grid_column(&out, "finding", ALIGN_LEFT);
    grid_column(&out, "", ALIGN_NAME);
    grid_column(&out, "worth before", ALIGN_RIGHT);
    grid_column(&out, "worth now", ALIGN_RIGHT);
    for (size_t row = 0; row < shown; row++) {
        grid_cell(&out, table_text(findings, row, "change"));
        grid_cell(&out, table_text(findings, row, "title"));
        const char *const savings[] = {"old_saving_ns", "new_saving_ns"};
        for (size_t side = 0; side < COUNT_OF(savings); side++)
            grid_cell(&out, table_has(findings, row, savings[side])
                                ? arena_printf(to->text.arena, "%s",
                                               as_duration(table_real(findings, row, savings[side])).text)
                                : "-");
    }
    grid_draw(&out);
    if (shown < count)
        screen_line(to, STYLE_FAINT, "… %zu more that changed less; --all shows them", count - shown);
}

static void warn_of_noise(screen *to, const table *shown, const table *runs)
{
    if (table_rows(shown) && table_integer(shown, 0, "delta_ns") && !strcmp(table_text(shown, 0, "verdict"), "same"))
        screen_paragraph(
            to, STYLE_WARNING, 2,
            "The largest delta, in %s, could be noise: the old steps swing between %s and %s, the new "
            "between %s and %s.",
            table_at(shown, 0, 0)->type == VALUE_TEXT ? table_at(shown, 0, 0)->text : "the first row",
            as_duration(table_real(runs, 0, "shortest_ns")).text, as_duration(table_real(runs, 0, "longest_ns")).text,
            as_duration(table_real(runs, 1, "shortest_ns")).text, as_duration(table_real(runs, 1, "longest_ns")).text);
}

void screen_diff(screen *to, const table *rows)
{
    const table *folded = table_detail(rows, "folded"), *shown = folded ? folded : rows;
    const table *outliers = table_detail(rows, "outliers");
    screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
    if (headline_has(rows, "warning"))
        screen_paragraph(to, STYLE_WARNING, 0, "%s", headline_text(rows, "warning"));
    if (headline_has(rows, "real_change"))
        screen_paragraph(to, STYLE_PLAIN, 0, "%s", headline_text(rows, "real_change"));
    draw_findings(to, rows);
    screen_blank(to);
    to->most_rows = screen_rows(to, DIFF_ROWS);
    draw_table(to, in_short(to->text.arena, shown, table_column(shown, "old_ns")),
               &(table_look){.hidden = "library_source"});
    for (size_t row = 0; row < MIN(table_rows(outliers), MOST_OUTLIERS); row++)
        screen_paragraph(to, STYLE_WARNING, 2, "%s", table_text(outliers, row, "explanation"));
    if (table_rows(outliers) > MOST_OUTLIERS)
        screen_line(to, STYLE_FAINT, "… %zu more stand out; --all shows every layer",
                    table_rows(outliers) - MOST_OUTLIERS);
    warn_of_noise(to, shown, table_detail(rows, "runs"));
    screen_next(to, to->is_grouped ? "diff" : "diff --by op", to->is_grouped ? "for the modules" : "for the ops");
}
