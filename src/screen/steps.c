/* The spread of steps, the slowest, and the list. */
#include "base/sort.h"
#include "screen/screens.h"

enum { LISTED_STEPS = 12 };

static void draw_spread(screen *to, const table *rows, const char *kind, bool by_host)
{
    i64_vec times = {0};
    for (size_t row = 0; row < table_rows(rows); row++)
        if (table_has(rows, row, "step") && table_has(rows, row, "step_ns") &&
            (by_host || table_integer(rows, row, "events")) && (!kind || !strcmp(table_text(rows, row, "kind"), kind)))
            vec_push(to->text.arena, &times, table_integer(rows, row, "step_ns"));
    if (!times.count)
        return;
    int64_t median_ns = median(times.at, times.count), p99_ns = times.at[(times.count * 99 + 99) / 100 - 1];
    screen_line(to, kind ? STYLE_PLAIN : STYLE_STRONG, "%s%zu %s%sstep%s: median %s, p99 %s, from %s to %s",
                kind ? "  " : "", times.count, kind ? kind : "", kind ? " " : "", plural((double)times.count),
                as_duration((double)median_ns).text, as_duration((double)p99_ns).text,
                as_duration((double)times.at[0]).text, as_duration((double)vec_last(&times)).text);
}

void screen_steps(screen *to, const question *question, const table *rows)
{
    static const char *const kinds[] = {NULL, "prefill", "decode", "mixed"};
    step_basis basis = find_step_basis(question);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        draw_spread(to, rows, kinds[i], basis.by_host);
    for (size_t row = 0; row < table_rows(rows); row++)
        if (table_has(rows, row, "difference"))
            screen_line(to, STYLE_WARNING, "Slow: step %lld%s, %s: %s", (long long)table_integer(rows, row, "step"),
                        basis.ranks > 1 ? arena_printf(question->scratch, " of rank %lld",
                                                       (long long)table_integer(rows, row, "rank"))
                                        : "",
                        as_duration(table_real(rows, row, "step_ns")).text, table_text(rows, row, "difference"));
    to->most_rows = screen_rows(to, LISTED_STEPS);
    draw_table(
        to, rows,
        &(table_look){.hidden = basis.by_host
                                    ? "events|device_ns|wall_ns|compute_ns|comm_ns|copy_ns|idle_ns|difference|step_ns"
                                : basis.devices > basis.ranks ? "name|difference"
                                                              : "name|difference|step_ns"});
    screen_next(to, basis.has_steps ? "layers --steps N" : "layers",
                basis.has_steps ? "for one step" : "for the modules");
}
