/* Who holds the others up, in words and then in figures; and the screens of collectives and replays. */
#include "analysis/matching.h"
#include "screen/screens.h"

enum { LISTED_RANKS = 10, MOST_TOLD = 5 };

void screen_ranks(screen *to, const question *question, const table *rows)
{
    step_basis basis = find_step_basis(question);
    const standings *all = match_collectives(question);
    double peer_ns;
    const char *peer_wait = describe_peer_wait(&basis, all, &peer_ns);
    if (peer_wait)
        screen_paragraph(to, STYLE_STRONG, 2, "Waiting for a peer: %s.", peer_wait);
    else if (!all->any_whole_group)
        screen_paragraph(
            to, STYLE_STRONG, 2,
            "Cannot tell which rank holds the others up: no group of collectives has all its ranks here and matched.");
    else if (all->most_caused_ns == 0)
        screen_line(to, STYLE_STRONG, "No rank holds the others up by its own slowness.");
    size_t told = 0;
    for (int is_skew = 0; is_skew < 2; is_skew++) {
        for (size_t row = 0; row < table_rows(rows) && told < MOST_TOLD; row++) {
            const rank_standing *one =
                &all->ranks.at[map_find(&all->ranks, &((int64_t){table_integer(rows, row, "rank")}))];
            if (!table_has(rows, row, "explanation") || is_straggler(all, one) == is_skew ||
                (is_skew && !all->any_whole_group))
                continue;
            told++;
            long long count = is_skew ? one->skew_count : one->last_count - one->skew_count;
            screen_paragraph(to, is_skew ? STYLE_PLAIN : STYLE_STRONG, 2,
                             "Rank %lld comes last to %s%lld collective%s%s: %s.", (long long)one->rank,
                             is_skew ? "the first " : "", count, plural((double)count),
                             is_skew ? ""
                                     : arena_printf(question->scratch, ", and the others wait %s for it",
                                                    as_duration(one->caused_ns).text),
                             table_text(rows, row, "explanation"));
        }
    }
    to->most_rows = screen_rows(to, LISTED_RANKS);
    draw_table(to, rows,
               &(table_look){.hidden = "explanation|skew_count",
                             .share_of = table_rows(rows) > LISTED_RANKS && all->any_whole_group ? "caused_ns" : NULL});
    screen_next(to, "layers --rank N", "for one rank");
}

void screen_collectives(screen *to, const question *question, const table *rows)
{
    step_basis basis = find_step_basis(question);
    if (question->raw)
        draw_table(to, rows, &(table_look){.hidden = "start_ns|group_size"});
    else
        draw_per_step(to, &basis, collectives_view.tabulate, "Collectives",
                      (table_look){.divided = "calls|device_ns|exposed_ns", .share_of = "device_ns"});
    screen_line(to, STYLE_FAINT,
                "A collective's time includes its wait for the slowest rank, which lowers its bandwidth.");
    screen_next(to, "ranks", "for who waits for whom");
}

void draw_replay_block(screen *to, const table *rows)
{
    size_t count = table_rows(rows), best_first = 0, best_end = 0;
    double best_ns = -1;
    for (size_t first = 0, end; first < count; first = end) {
        double time_ns = 0;
        for (end = first; end < count && (end == first || table_integer(rows, end, "position")); end++)
            time_ns += table_real(rows, end, "device_ns");
        if (time_ns > best_ns) {
            best_ns = time_ns;
            best_first = first;
            best_end = end;
        }
    }
    if (!count)
        return;
    long long replays = table_integer(rows, best_first, "replays");
    screen_line(
        to, STYLE_STRONG,
        "The largest graph without labels, replayed %lld time%s, has this block of %zu kernels x%lld (%s in all)",
        replays, plural((double)replays), best_end - best_first, (long long)table_integer(rows, best_first, "repeats"),
        as_duration(best_ns).text);
    table block = table_slice(rows, best_first, best_end);
    draw_table(to, &block, &(table_look){.hidden = "rank|graph|replays|repeats"});
}

void screen_replays(screen *to, const question *question, const table *rows)
{
    (void)question;
    if (!table_rows(rows))
        screen_line(to, STYLE_PLAIN, "No graph replay is without labels.");
    draw_replay_block(to, rows);
    screen_next(to, "layers --labels-from EAGER_TRACE", "to borrow labels from a run without graphs");
}
