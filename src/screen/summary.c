/* The first screen: 24 lines on where a step went. Findings get their lines first, and the two lists share the rest. */
#include "screen/screens.h"

enum { SCREEN_LINES = 24, MOST_FINDINGS = 5, FEWEST_TOP_ROWS = 2, MOST_CLASSES = 4 };

static const char *device_name(const table *rows)
{
    for (size_t row = 0; row < table_rows(rows); row++)
        if (table_has(rows, row, "device_name") &&
            (headline_has(rows, "untimed_ns") || table_has(rows, row, "idle_ns")))
            return table_text(rows, row, "device_name");
    return headline_integer(rows, "by_host") ? "Host only (no device events)" : "Unnamed device";
}

static void draw_heading(screen *to, const table *rows)
{
    text line = {.arena = to->text.arena};
    const char *devices = count_of_devices(to, rows);
    const char *kind =
        headline_has(rows, "step_kind") ? arena_printf(to->text.arena, "%s ", headline_text(rows, "step_kind")) : "";
    long long steps = headline_integer(rows, "steps"), ranks = headline_integer(rows, "ranks");
    amount median = as_duration(headline_real(rows, "median_ns"));
    text_printf(&line, "%s%s%s: ", device_name(rows), *devices ? ", " : "", devices);
    if (headline_has(rows, "untimed_ns"))
        text_printf(&line, "a report without a timeline, %s in all",
                    as_duration(headline_real(rows, "untimed_ns")).text);
    else if (!headline_integer(rows, "has_steps"))
        text_printf(&line, "%s in all, with no steps marked", median.text);
    else if (steps < 2 && ranks < 2)
        text_printf(&line, "one %sstep of %s", kind, median.text);
    else
        text_printf(&line, "%s %sstep %s %s (median of %lld%s; %s to %s)", steps < 2 ? "one" : "a", kind,
                    steps < 2 ? "of" : "takes", median.text, steps < 2 ? ranks : steps,
                    steps < 2   ? " ranks"
                    : ranks > 1 ? " on each rank"
                                : "",
                    as_duration(headline_real(rows, "shortest_ns")).text,
                    as_duration(headline_real(rows, "longest_ns")).text);
    screen_line(to, STYLE_PLAIN, "%s", text_string(&line));
}

/* "compute 3.00 ms (60%), idle 2.00 ms (40%)"; empty if no part has any time. */
static const char *parts_in_words(screen *to, const table *parts, size_t most, bool with_shares)
{
    text line = {.arena = to->text.arena};
    for (size_t row = 0; row < MIN(most, table_rows(parts)); row++) {
        if (table_real(parts, row, "share") == 0)
            continue;
        text_printf(&line, "%s%s %s", line.count ? ", " : "", table_text(parts, row, "name"),
                    as_duration(table_real(parts, row, "time_ns")).text);
        if (with_shares)
            text_printf(&line, " (%s)", as_percent(table_real(parts, row, "share")).text);
    }
    return text_string(&line);
}

static void draw_top(screen *to, const table *rows, bool of_layers, size_t most)
{
    arena *owner = to->text.arena;
    const table *parts = table_detail(rows, of_layers ? "top_layers" : "top_work");
    bool of_kernels = !of_layers && !headline_integer(rows, "by_host");
    grid out = {.screen = to};
    grid_column(&out,
                of_layers    ? "Top layers"
                : of_kernels ? "Top kernels"
                             : "Top ops",
                of_layers ? ALIGN_PATH : ALIGN_NAME);
    grid_column(&out, headline_integer(rows, "has_steps") ? "per step" : "time", ALIGN_RIGHT);
    grid_column(&out, "share", ALIGN_RIGHT);
    grid_column(&out, "", ALIGN_BAR);
    size_t shown = MIN(most, table_rows(parts));
    const char **labels = of_kernels ? kernel_labels(owner, parts, "name", NULL, shown) : NULL;
    for (size_t row = 0; row < shown; row++) {
        grid_cell(&out, labels ? labels[row] : table_text(parts, row, "name"));
        grid_cell(&out, as_duration(table_real(parts, row, "time_ns")).text);
        grid_cell(&out, as_percent(table_real(parts, row, "share")).text);
        grid_cell(&out, share_bar(owner, table_real(parts, row, "share"), BAR_WIDTH));
    }
    grid_draw(&out);
}

/* As many in full as the lines allow, and the rest on one line each. */
static void draw_findings(screen *to, const table *rows, size_t lines)
{
    const table *findings = table_detail(rows, "findings");
    lines -= lines && headline_has(rows, "joint_after_ns");
    size_t count = MIN(MIN(table_rows(findings), MOST_FINDINGS), lines);
    bool in_full = true;
    for (size_t at = 0; at < count; at++) {
        screen trial = screen_like(to);
        draw_finding(&trial, rows, findings, at, true);
        in_full &= screen_lines(&trial) + (count - at - 1) <= lines;
        draw_finding(to, rows, findings, at, in_full);
        lines -= in_full ? screen_lines(&trial) : 1;
    }
    if (count >= (size_t)headline_integer(rows, "joint_findings"))
        draw_joint_saving(to, rows, findings);
}

static size_t lines_left(size_t used)
{
    return SCREEN_LINES - MIN(used, SCREEN_LINES);
}

static void draw_ending(screen *to, const table *rows)
{
    draw_outside_steps(to, rows);
    if (headline_has(rows, "coverage"))
        screen_paragraph(to, STYLE_PLAIN, 2, "%s", headline_text(rows, "coverage"));
    if (headline_has(rows, "step_range"))
        screen_next(to, arena_printf(to->text.arena, "--step-range '%s'", headline_text(rows, "step_range")),
                    "for figures per step");
    else if (table_rows(table_detail(rows, "findings")) > 2)
        screen_next(to, "findings", "for every finding in full");
    else if (headline_integer(rows, "lacks_labels"))
        screen_next(to, "kernels", "for every kernel");
    else
        screen_next(to, "layers", "for forward and backward by module");
}

void screen_summary(screen *to, const table *rows)
{
    screen facts = screen_like(to), ending = screen_like(to);
    screen_paragraph(to, STYLE_STRONG, 0, "%s", headline_text(rows, "verdict"));
    draw_heading(&facts, rows);
    draw_real_step_line(&facts, rows);
    const char *split = parts_in_words(to, table_detail(rows, "split"), SIZE_MAX, true);
    const char *classes = parts_in_words(to, table_detail(rows, "classes"), MOST_CLASSES, false);
    if (*split)
        screen_paragraph(&facts, STYLE_PLAIN, 2, "%s: %s", headline_integer(rows, "by_host") ? "In ops" : "Split",
                         split);
    if (*classes)
        screen_line(&facts, STYLE_PLAIN, "Kernels: %s", classes);
    draw_ending(&ending, rows);

    /* Two lists with a heading each, and a blank line before the facts. */
    size_t fixed = screen_lines(&facts) + screen_lines(&ending) + 3;
    draw_findings(to, rows, lines_left(screen_lines(to) + fixed + 2 * FEWEST_TOP_ROWS));
    size_t spare = lines_left(screen_lines(to) + fixed), gaps = spare >= 2 * (FEWEST_TOP_ROWS + 1) + 3 ? 1 : 0;
    size_t each_list = (spare - 3 * gaps) / 2;
    screen_blank(to);
    screen_append(to, &facts);
    for (int list = 0; list < 2 && each_list && *split; list++) {
        text_repeat(&to->text, "\n", gaps);
        draw_top(to, rows, list == headline_integer(rows, "lacks_labels"), each_list);
    }
    text_repeat(&to->text, "\n", gaps);
    screen_append(to, &ending);
}
