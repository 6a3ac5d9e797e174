/* The slow stage, what evening the stages out would save, and each stage's work and bubble. */
#include "screen/screens.h"

static void draw_saving(screen *to, const table *rows, const char *figure, const char *change)
{
    if (headline_has(rows, figure))
        screen_line(to, STYLE_PLAIN, "%s %s of the real step's %s.", change,
                    as_duration(headline_real(rows, figure)).text,
                    as_duration(headline_real(rows, "real_step_ns")).text);
}

void screen_pipeline(screen *to, const table *rows)
{
    if (to->is_raw) {
        draw_table(to, rows, &(table_look){0});
        return;
    }
    if (!headline_has(rows, "verdict")) {
        screen_line(to, STYLE_PLAIN, "This job is no pipeline.");
        screen_next(to, "collectives", "for its communication");
        return;
    }
    screen_paragraph(to, STYLE_STRONG, 2, "In this pipeline, %s.", headline_text(rows, "verdict"));
    draw_saving(to, rows, "balancing_saves_ns", "Balancing the stages saves");
    draw_saving(to, rows, "filling_saves_ns", "More micro-batches save up to");
    draw_table(to, rows, &(table_look){.hidden = "is_slow"});
    const table *batches = table_detail(rows, "micro_batches");
    if (table_rows(batches)) {
        screen_line(to, STYLE_STRONG, "By micro-batch, in a mean step");
        draw_table(to, batches, &(table_look){0});
    }
    screen_next(to, "layers --rank N", "for one stage's layers");
}
