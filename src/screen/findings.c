/* The verdict and the findings, in words. */
#include "screen/screens.h"

void draw_finding(screen *to, const table *findings, size_t row, bool has_steps, bool in_full)
{
    const char *line =
        arena_printf(to->text.arena, "%zu. %s (%s %s%s): %s", row + 1, table_text(findings, row, "title"),
                     table_integer(findings, row, "is_guess") ? "may save about" : "up to",
                     as_duration(table_real(findings, row, "saving_ns")).text, has_steps ? " a step" : "",
                     table_text(findings, row, "evidence"));
    if (!in_full) {
        screen_line(to, STYLE_PLAIN, "%s", line);
        return;
    }
    screen_paragraph(to, STYLE_PLAIN, 3, "%s.", line);
    screen_paragraph(to, STYLE_ACCENT, 3, "   %s. See `%s`.", table_text(findings, row, "remedy"),
                     table_text(findings, row, "command"));
}

void screen_findings(screen *to, const table *rows)
{
    size_t count = table_rows(rows);
    screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
    screen_blank(to);
    if (headline_integer(rows, "withholds_findings")) {
        screen_paragraph(to, STYLE_PLAIN, 0,
                         "No findings are given, because the lost kernels could explain any of them. Capture fewer "
                         "steps, or pick whole ones with --steps.");
        screen_next(to, "steps", "for the steps that have their kernels");
        return;
    }
    for (size_t row = 0; row < MIN(count, screen_rows(to, SIZE_MAX)); row++)
        draw_finding(to, rows, row, headline_integer(rows, "has_steps"), true);
    screen_line(to, STYLE_FAINT,
                count ? "Savings overlap, so they do not add up. \"May save\" marks a guess."
                      : "No findings: nothing that opledger knows of would save 3%% of a step.");
    screen_next(to, count ? table_text(rows, 0, "command") + strlen("opledger ") : "layers",
                count ? "for the first" : "for the modules");
}
