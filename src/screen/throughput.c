/* The job's rate, and then each rank's. */
#include "screen/screens.h"

void screen_throughput(screen *to, const table *rows)
{
    if (headline_has(rows, "step_ns"))
        screen_line(to, STYLE_STRONG, "A step takes %s %s.", as_duration(headline_real(rows, "step_ns")).text,
                    headline_integer(rows, "is_real_step") ? "without the profiler" : "in this trace");
    if (headline_has(rows, "tokens_per_s"))
        screen_line(to, STYLE_STRONG, "The job does %s tokens a second.",
                    as_count(headline_real(rows, "tokens_per_s")).text);
    draw_table(to, rows, &(table_look){.hidden = "step_ns|flops"});
    screen_next(to, "findings", "for what holds it back");
}
