/* Which rank holds the others up, and what it does that they do not. */
#include "analysis/matching.h"
#include "base/units.h"
#include "views/views.h"

enum { MOST_EXPLAINED = 4 };

static const char *explain(const question *question, const standings *all, const rank_standing *one, size_t *explained)
{
    if (is_straggler(all, one) && (one->caused_ns == all->most_caused_ns || ++*explained < MOST_EXPLAINED))
        return explain_slow_rank(question, one);
    if (one->skew_count)
        return arena_printf(question->scratch,
                            "it entered the capture %s after the first rank, which is skew and not slowness",
                            as_duration((double)one->entry_skew_ns).text);
    return NULL;
}

static table *tabulate(const question *question)
{
    const standings *all = match_collectives(question);
    table *out = table_new(question->answer, "ranks");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"collectives", COLUMN_COUNT}, {"last_count", COLUMN_COUNT},
                  {"wait_ns", COLUMN_NS}, {"entry_skew_ns", COLUMN_NS}, {"skew_count", COLUMN_COUNT},
                  {"caused_ns", COLUMN_NS}, {"awaited_peer", COLUMN_ID}, {"peer_wait_ns", COLUMN_NS},
                  {"explanation", COLUMN_TEXT});
    size_t explained = 0;
    EACH(each, &all->ranks) {
        if (!number_set_has(&question->chosen.ranks, each->rank))
            continue;
        bool is_known = each->matched || !each->is_mismatched;
        put_integer(out, each->rank);
        put_integer(out, each->collectives);
        put_integer_if(out, is_known, each->last_count);
        put_integer_if(out, is_known, each->wait_ns);
        put_known(out, each->entry_skew_ns);
        put_integer_if(out, each->entry_skew_ns != UNKNOWN, each->skew_count);
        put_integer_if(out, is_known && all->any_whole_group, round_capped(each->caused_ns));
        put_known(out, each->peer);
        put_known(out, each->peer_wait_ns);
        put_text(out, explain(question, all, each, &explained));
    }
    for (size_t at = 0; at < MIN(all->notes.count, 2 * MOST_EXPLAINED); at++)
        table_note(out, "%s", all->notes.at[at]);
    return out;
}

const view ranks_view = {
    .name = "ranks",
    .grouped_by = BY_OP | BY_CAUSE,
    .needs = NEED_COLLECTIVES | NEED_FRAMES,
    .tabulate = tabulate,
};
