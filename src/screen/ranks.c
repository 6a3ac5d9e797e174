/* Who holds the others up, in words and then in figures. */
#include "screen/screens.h"

enum { LISTED_RANKS = 10, MOST_TOLD = 5 };

static void draw_late_rank(screen *to, const table *late, size_t row)
{
    bool is_skew = table_integer(late, row, "is_skew");
    long long count = table_integer(late, row, "collectives");
    screen_paragraph(to, is_skew ? STYLE_PLAIN : STYLE_STRONG, 2, "Rank %lld comes last to %s%lld collective%s%s: %s.",
                     (long long)table_integer(late, row, "rank"), is_skew ? "the first " : "", count,
                     plural((double)count),
                     is_skew ? ""
                             : arena_printf(to->text.arena, ", and the others wait %s for it",
                                            as_duration(table_real(late, row, "caused_ns")).text),
                     table_text(late, row, "explanation"));
}

void screen_ranks(screen *to, const table *rows)
{
    const table *late = table_detail(rows, "late_ranks");
    if (headline_has(rows, "verdict"))
        screen_paragraph(to, STYLE_STRONG, 2, "%s", headline_text(rows, "verdict"));
    for (size_t row = 0; row < MIN(table_rows(late), MOST_TOLD); row++)
        draw_late_rank(to, late, row);
    to->most_rows = screen_rows(to, LISTED_RANKS);
    bool is_long = table_rows(rows) > LISTED_RANKS && headline_integer(rows, "has_whole_group");
    draw_table(to, rows, &(table_look){.hidden = "explanation|skew_count", .share_of = is_long ? "caused_ns" : NULL});
    if (headline_integer(rows, "is_pipeline"))
        screen_next(to, "pipeline", "for each stage's work and bubble");
    else
        screen_next(to, "layers --rank N", "for one rank");
}
