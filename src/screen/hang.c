/* The screen of `hang`: the verdict, a paragraph on each suspect, and a line for each set of ranks that only waits. */
#include "screen/screens.h"

enum { USUAL_SUSPECTS = 4, USUAL_OTHERS = 10 };

static const char *with_noun(screen *to, const char *ranks)
{
    return arena_printf(to->text.arena, "rank%s %s", strpbrk(ranks, ",-") ? "s" : "", ranks);
}

static const char *call_in_words(screen *to, const table *states, size_t row)
{
    return !table_has(states, row, "collective")
               ? ""
               : arena_printf(to->text.arena, "%s #%lld", table_text(states, row, "collective"),
                              (long long)table_integer(states, row, "sequence"));
}

static const char *group_in_words(screen *to, const table *states, size_t row)
{
    return !table_has(states, row, "group_description")
               ? table_text(states, row, "group")
               : arena_printf(to->text.arena, "%s (%s)", table_text(states, row, "group"),
                              table_text(states, row, "group_description"));
}

static void draw_verdict(screen *to, const table *rows)
{
    long long ranks = headline_integer(rows, "ranks");
    if (headline_has(rows, "culprits"))
        screen_paragraph(to, STYLE_STRONG, 2, "At fault: %s (the job has %lld)",
                         with_noun(to, headline_text(rows, "culprits")), ranks);
    if (headline_has(rows, "candidates"))
        screen_paragraph(to, STYLE_STRONG, 2,
                         headline_has(rows, "culprits") ? "The dumps cannot decide about %s"
                                                        : "The dumps cannot decide. Candidates: %s",
                         with_noun(to, headline_text(rows, "candidates")));
    if (headline_has(rows, "doubt"))
        screen_paragraph(to, STYLE_STRONG, 2, "The dumps cannot decide: %s.", headline_text(rows, "doubt"));
    if (!strcmp(headline_text(rows, "verdict"), "healthy"))
        screen_paragraph(to, STYLE_STRONG, 2,
                         "Healthy: in the dumps of %lld rank%s, none waits for another and the collectives match.",
                         ranks, plural((double)ranks));
}

static void draw_suspect(screen *to, const table *states, size_t row)
{
    screen_blank(to);
    screen_paragraph(to, table_integer(states, row, "culprit") ? STYLE_WARNING : STYLE_PLAIN, 2, "%s: %s",
                     with_noun(to, table_text(states, row, "ranks")), table_text(states, row, "reason"));
    if (table_has(states, row, "collective"))
        screen_paragraph(to, STYLE_PLAIN, 4, "  %s of group %s", call_in_words(to, states, row),
                         group_in_words(to, states, row));
    if (table_has(states, row, "source"))
        screen_paragraph(to, STYLE_PLAIN, 4, "  at %s", table_text(states, row, "source"));
    if (table_has(states, row, "library_source"))
        screen_paragraph(to, STYLE_FAINT, 4, "  in %s", table_text(states, row, "library_source"));
}

static void draw_others(screen *to, const table *states, size_t first, size_t end)
{
    screen_blank(to);
    grid out = {.screen = to};
    grid_column(&out, "ranks", ALIGN_NAME);
    grid_column(&out, "state", ALIGN_NAME);
    grid_column(&out, "call", ALIGN_LEFT);
    grid_column(&out, "group", ALIGN_NAME);
    for (size_t row = first; row < end; row++) {
        grid_cell(&out, table_text(states, row, "ranks"));
        grid_cell(&out,
                  table_text(states, row,
                             table_has(states, row, "reason") && strcmp(table_text(states, row, "state"), "idle") != 0
                                 ? "reason"
                                 : "state"));
        grid_cell(&out, call_in_words(to, states, row));
        grid_cell(&out, group_in_words(to, states, row));
    }
    grid_draw(&out);
}

static void draw_rest(screen *to, const table *states, size_t first, size_t end)
{
    long long ranks = 0;
    for (size_t row = first; row < end; row++)
        ranks += table_integer(states, row, "count");
    if (ranks)
        screen_line(to, STYLE_FAINT, "… %lld more rank%s; --all shows them", ranks, plural((double)ranks));
}

void screen_hang(screen *to, const table *rows)
{
    const table *states = table_detail(rows, "states");
    draw_verdict(to, rows);
    if (!strcmp(headline_text(rows, "verdict"), "healthy"))
        return;
    size_t count = table_rows(states), suspects = 0;
    while (suspects < count &&
           (table_integer(states, suspects, "culprit") || !strcmp(table_text(states, suspects, "state"), "candidate")))
        suspects++;
    size_t shown = MIN(suspects, screen_rows(to, USUAL_SUSPECTS));
    for (size_t row = 0; row < shown; row++)
        draw_suspect(to, states, row);
    draw_rest(to, states, shown, suspects);
    size_t end = suspects + MIN(count - suspects, screen_rows(to, USUAL_OTHERS));
    if (end > suspects)
        draw_others(to, states, suspects, end);
    draw_rest(to, states, end, count);
    if (suspects && table_has(states, 0, "collective") && !table_has(states, 0, "source"))
        screen_paragraph(to, STYLE_FAINT, 0,
                         "The dumps have no line of code for this; pickled dumps with stack traces do.");
}
