/* The verdict and the findings, in words. */
#include "screen/screens.h"

enum { SHOWN_SOURCES = 2 };

/* A share of the step that no measurement would show. */
#define NOTHING 0.002

static const char *price_in_words(screen *to, const table *whole, const table *findings, size_t row)
{
    arena *owner = to->text.arena;
    if (table_has(findings, row, "once_ns"))
        return arena_printf(owner, "costs %s once", as_duration(table_real(findings, row, "once_ns")).text);
    if (table_real(findings, row, "share") < NOTHING)
        return "saves nothing yet";
    const char *saving = arena_printf(owner, "%s%s", as_duration(table_real(findings, row, "saving_ns")).text,
                                      headline_integer(whole, "has_steps") ? " a step" : "");
    if (table_integer(findings, row, "is_bound"))
        return arena_printf(owner, "up to %s", saving);
    if (!table_has(findings, row, "low_ns"))
        return arena_printf(owner, "may save about %s", saving);
    return arena_printf(owner, "%s %s; %s to %s", table_integer(findings, row, "is_guess") ? "may save" : "saves",
                        saving, as_duration(table_real(findings, row, "low_ns")).text,
                        as_duration(table_real(findings, row, "high_ns")).text);
}

/* A library's frame without its folders, which are long and tell little. */
static const char *last_part(const char *frame)
{
    const char *slash = strrchr(frame, '/');
    return slash ? slash + 1 : frame;
}

/* " At train.py(12): step, and at model.py(40): forward."; empty without stacks, or if the evidence says it already. */
static const char *sources_in_words(screen *to, const table *whole, const table *findings, size_t row)
{
    const table *sources = table_detail(whole, "sources");
    text words = {.arena = to->text.arena};
    for (size_t at = 0, shown = 0; at < table_rows(sources) && shown < SHOWN_SOURCES; at++)
        if (!strcmp(table_text(sources, at, "finding"), table_text(findings, row, "finding")) &&
            !strstr(table_text(findings, row, "evidence"), table_text(sources, at, "source")))
            text_printf(&words, "%s%s%s%s", shown++ ? ", and at " : " At ", table_text(sources, at, "source"),
                        table_has(sources, at, "library_source") ? ", through " : "",
                        last_part(table_text(sources, at, "library_source")));
    text_add(&words, words.count ? "." : "");
    return text_string(&words);
}

void draw_finding(screen *to, const table *whole, const table *findings, size_t row, bool in_full)
{
    const char *line = arena_printf(to->text.arena, "%zu. %s (%s): %s", row + 1, table_text(findings, row, "title"),
                                    price_in_words(to, whole, findings, row), table_text(findings, row, "evidence"));
    if (!in_full) {
        screen_line(to, STYLE_PLAIN, "%s", line);
        return;
    }
    screen_paragraph(to, STYLE_PLAIN, 3, "%s.%s", line, sources_in_words(to, whole, findings, row));
    screen_paragraph(to, STYLE_ACCENT, 3, "   %s. See `%s`.", table_text(findings, row, "remedy"),
                     table_text(findings, row, "command"));
}

void draw_joint_saving(screen *to, const table *whole, const table *findings)
{
    size_t count = (size_t)headline_integer(whole, "joint_findings");
    if (!count)
        return;
    const char *which = count == table_rows(findings) ? (count == 2 ? "Both" : "All three")
                        : count == 2                  ? "The first two"
                                                      : "The first three";
    screen_line(to, STYLE_STRONG, "%s together: %s to %s.", which,
                as_duration(headline_real(whole, "real_step_ns")).text,
                as_duration(headline_real(whole, "joint_after_ns")).text);
}

void screen_findings(screen *to, const table *rows)
{
    size_t count = table_rows(rows);
    screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
    draw_real_step_line(to, rows);
    screen_blank(to);
    if (headline_integer(rows, "withholds_findings")) {
        screen_paragraph(to, STYLE_PLAIN, 0,
                         "No findings are given, because the lost kernels could explain any of them. Capture fewer "
                         "steps, or pick whole ones with --steps.");
        screen_next(to, "steps", "for the steps that have their kernels");
        return;
    }
    for (size_t row = 0; row < MIN(count, screen_rows(to, SIZE_MAX)); row++)
        draw_finding(to, rows, rows, row, true);
    draw_joint_saving(to, rows, rows);
    if (!count)
        screen_line(to, STYLE_FAINT, "No findings: nothing that opledger knows of would save 3%% of a step.");
    if (count > 1)
        screen_paragraph(to, STYLE_FAINT, 0,
                         "Savings do not add up; `opledger whatif --fix %s --fix %s` joins any of them.",
                         table_text(rows, 0, "finding"), table_text(rows, 1, "finding"));
    if (table_rows(table_detail(rows, "sources")))
        screen_line(to, STYLE_FAINT,
                    "The profiler records the line on which a function begins, not the line of the call.");
    screen_next(to, count ? table_text(rows, 0, "command") + strlen("opledger ") : "whatif",
                count ? "for the first" : "for the changes worth most");
}
