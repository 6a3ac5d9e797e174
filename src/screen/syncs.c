/* The screen of `syncs`. */
#include "screen/screens.h"
#include "views/view.h"

static const char *saving_in_words(screen *to, const table *rows, size_t row)
{
    return !table_has(rows, row, "saving_ns")
               ? "-"
               : arena_printf(to->text.arena, "%s", as_duration(table_real(rows, row, "saving_ns")).text);
}

/* Frames are too long to stand side by side, so a place's library frame gets a line of its own below it. */
static void add_with_library_lines(screen *to, slice drawn, const table *rows, size_t shown)
{
    slice line;
    for (size_t lines = 0; lines <= shown && slice_split(&drawn, '\n', &line); lines++) {
        text_add_slice(&to->text, line);
        text_add_char(&to->text, '\n');
        if (lines && table_has(rows, lines - 1, "source") && table_has(rows, lines - 1, "library_source"))
            screen_line(to, STYLE_FAINT, "  in %s", table_text(rows, lines - 1, "library_source"));
    }
}

static void draw_places(screen *to, const table *rows, double steps)
{
    arena *owner = to->text.arena;
    size_t count = table_rows(rows), shown = MIN(count, screen_rows(to, USUAL_ROWS / 2));
    screen apart = screen_like(to);
    grid out = {.screen = &apart};
    grid_column(&out, "place", ALIGN_PATH);
    grid_column(&out, "op", ALIGN_NAME);
    grid_column(&out, "call", ALIGN_NAME);
    static const char *const figures[] = {"count", "wait", "saving"};
    for (size_t at = 0; at < COUNT_OF(figures); at++)
        grid_column(&out, figures[at], ALIGN_RIGHT);
    for (size_t row = 0; row < shown; row++) {
        bool has_source = table_has(rows, row, "source"), has_library = table_has(rows, row, "library_source");
        grid_cell(&out, table_text(rows, row, has_source ? "source" : has_library ? "library_source" : "module"));
        grid_cell(&out, table_text(rows, row, "outer_op"));
        grid_cell(&out, table_text(rows, row, "call"));
        grid_cell(&out, arena_printf(owner, "%s", as_count(table_real(rows, row, "count") / steps).text));
        grid_cell(&out, arena_printf(owner, "%s", as_duration(table_real(rows, row, "wait_ns") / steps).text));
        grid_cell(&out, saving_in_words(to, rows, row));
    }
    grid_draw(&out);
    screen joined = screen_like(to);
    add_with_library_lines(&joined, text_slice(&apart.text), rows, shown);
    joined.markdown = apart.markdown; /* A table in Markdown has no lines between its rows. */
    screen_append(to, &joined);
    if (shown < count)
        screen_line(to, STYLE_FAINT, "… %zu more place%s; --all shows them", count - shown,
                    plural((double)(count - shown)));
}

void screen_syncs(screen *to, const table *rows)
{
    const table *shown = table_detail(rows, IN_STEPS) ? table_detail(rows, IN_STEPS) : rows;
    draw_basis_title(to, rows, "Where the host waits for the device");
    /* A host waits once for all its rank's devices. */
    double steps = step_divisor(rows) * headline_real(rows, "ranks") / MAX(headline_real(rows, "devices"), 1);
    if (table_rows(shown))
        draw_places(to, shown, MAX(steps, 1));
    else
        screen_line(to, STYLE_PLAIN, "Nowhere: no synchronisation, blocking copy or free was recorded%s.",
                    shown == rows ? "" : " within steps");
    long long outside = headline_integer(rows, "syncs_outside_steps");
    if (outside)
        screen_line(to, STYLE_PLAIN, "Outside steps: %lld more, not counted above.", outside);
    if (table_rows(shown))
        draw_real_step_line(to, rows);
    if (table_rows(shown) && headline_has(rows, "joint_saving_ns"))
        screen_paragraph(to, STYLE_PLAIN, 2,
                         "Without any of these waits it would be %s shorter (%s to %s). A wait is not its own price: "
                         "the device works meanwhile, and the next sync may wait in its place.",
                         as_duration(headline_real(rows, "joint_saving_ns")).text,
                         as_duration(headline_real(rows, "joint_low_ns")).text,
                         as_duration(headline_real(rows, "joint_high_ns")).text);
    screen_next(to, "idle --by source", "for where the host was while the device stood idle");
}
