/* The spread of steps, the slowest, and the list. */
#include "screen/screens.h"

enum { LISTED_STEPS = 12 };

static void draw_spread(screen *to, const table *spread, size_t row)
{
    const char *kind = table_text(spread, row, "kind");
    long long steps = table_integer(spread, row, "steps"), ranks = table_integer(spread, row, "ranks");
    /* A median over several kinds would describe none of them. */
    if (!*kind && table_rows(spread) > 2) {
        screen_line(to, STYLE_STRONG, "%lld steps%s", steps,
                    ranks > 1 ? arena_printf(to->text.arena, " on %lld ranks", ranks) : "");
        return;
    }
    screen_line(to, *kind ? STYLE_PLAIN : STYLE_STRONG, "%s%lld %s%sstep%s%s: median %s, p99 %s, from %s to %s",
                *kind ? "  " : "", steps, kind, *kind ? " " : "", plural((double)steps),
                ranks > 1 ? arena_printf(to->text.arena, " on %lld ranks", ranks) : "",
                as_duration(table_real(spread, row, "median_ns")).text,
                as_duration(table_real(spread, row, "p99_ns")).text,
                as_duration(table_real(spread, row, "shortest_ns")).text,
                as_duration(table_real(spread, row, "longest_ns")).text);
}

static void draw_slow_step(screen *to, const table *rows, size_t row)
{
    text name = {.arena = to->text.arena};
    text_printf(&name, "step %lld", (long long)table_integer(rows, row, "step"));
    if (table_has(rows, row, "capture"))
        text_printf(&name, " in capture %lld", (long long)table_integer(rows, row, "capture"));
    if (headline_integer(rows, "ranks") > 1)
        text_printf(&name, " of rank %lld", (long long)table_integer(rows, row, "rank"));
    screen_line(to, STYLE_WARNING, "Slow: %s, %s: %s", text_string(&name),
                as_duration(table_real(rows, row, "step_ns")).text, table_text(rows, row, "difference"));
}

void screen_steps(screen *to, const table *rows)
{
    const table *spread = table_detail(rows, "spread");
    bool has_steps = headline_integer(rows, "has_steps");
    bool shares_ranks = headline_integer(rows, "devices") > headline_integer(rows, "ranks");
    for (size_t row = 0; row < table_rows(spread); row++)
        draw_spread(to, spread, row);
    for (size_t row = 0; row < table_rows(rows); row++)
        if (table_has(rows, row, "difference"))
            draw_slow_step(to, rows, row);
    to->most_rows = screen_rows(to, LISTED_STEPS);
    draw_table(
        to, rows,
        &(table_look){.hidden = headline_integer(rows, "by_host")
                                    ? "events|device_ns|wall_ns|compute_ns|comm_ns|copy_ns|idle_ns|difference|step_ns"
                                : shares_ranks ? "name|difference|wall_ns"
                                               : "name|difference|step_ns"});
    if (shares_ranks)
        screen_line(to, STYLE_FAINT,
                    "A step's time is that of its slowest device. Its parts add up over a rank's devices.");
    if (headline_has(rows, "step_kind"))
        screen_next(to, "serving", "for tokens a second and the split of each kind");
    else
        screen_next(to, has_steps ? "layers --steps N" : "layers", has_steps ? "for one step" : "for the modules");
}
