/* Which rank holds the others up, and what it does that they do not. */
#include "analysis/pipeline.h"
#include "base/units.h"
#include "views/views.h"

enum { MOST_EXPLAINED = 4 };

static const char *explanation_of(const question *question, const standings *all, const rank_standing *one,
                                  size_t *explained)
{
    if (is_straggler(all, one) && (one->caused_ns == all->most_caused_ns || ++*explained < MOST_EXPLAINED))
        return explain_slow_rank(question, one);
    if (one->skew_count)
        return arena_printf(
            question->scratch,
            "it entered the capture %s after the first rank, so this is skew from a late start, not slowness",
            as_duration((double)one->entry_skew_ns).text);
    return NULL;
}

/* Ranks that are slow come first, then those that only started late. */
static void add_late_ranks(table *to, const standings *all)
{
    table *out = table_add_detail(to, "late_ranks");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"is_skew", COLUMN_BOOLEAN}, {"collectives", COLUMN_COUNT},
                  {"caused_ns", COLUMN_NS}, {"explanation", COLUMN_TEXT});
    for (int is_skew = 0; is_skew < 1 + all->any_whole_group; is_skew++) {
        for (size_t row = 0; row < table_rows(to); row++) {
            const rank_standing *one =
                &all->ranks.at[map_find(&all->ranks, &((int64_t){table_integer(to, row, "rank")}))];
            if (!table_has(to, row, "explanation") || is_straggler(all, one) == is_skew ||
                (is_skew && !one->skew_count))
                continue;
            put_integer(out, one->rank);
            put_integer(out, is_skew);
            put_integer(out, is_skew ? one->skew_count : one->last_count - one->skew_count);
            put_integer_if(out, !is_skew, round_capped(one->caused_ns));
            put_text(out, table_text(to, row, "explanation"));
        }
    }
}

/* NULL where the late ranks say it all. */
static const char *verdict_on_ranks(const question *question, const step_basis *basis, const standings *all,
                                    const pipeline *stages)
{
    double peer_ns;
    const char *peer_wait = describe_peer_wait(basis, all, &peer_ns);
    if (peer_wait)
        return arena_printf(question->scratch, "Waiting for a peer: %s.", peer_wait);
    if (stages->stages.count > 1)
        return arena_printf(question->scratch, "In this pipeline, %s.", describe_stages(question->scratch, stages));
    if (!all->any_whole_group)
        return "Cannot tell which rank holds the others up: no group of collectives has all its ranks here and "
               "matched.";
    return all->most_caused_ns == 0 ? "No rank holds the others up by its own slowness." : NULL;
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
    step_basis basis = find_step_basis(question);
    pipeline stages = find_pipeline(&basis.in_steps, all);
    EACH(each, &all->ranks) {
        if (!number_set_has(&question->chosen.ranks, each->rank))
            continue;
        bool is_known = each->matched || !each->is_mismatched;
        put_integer(out, each->rank);
        put_integer(out, each->collectives);
        put_integer_if(out, is_known, each->last_count + each->stage_last_count);
        put_integer_if(out, is_known, each->wait_ns);
        put_known(out, each->entry_skew_ns);
        put_integer_if(out, each->entry_skew_ns != UNKNOWN, each->skew_count);
        put_integer_if(out, is_known && all->any_whole_group, round_capped(each->caused_ns + each->stage_caused_ns));
        put_known(out, each->peer);
        put_known(out, each->peer_wait_ns);
        const char *explanation = explanation_of(question, all, each, &explained);
        bool is_slow_stage = stages.is_uneven && stages.busiest->rank == each->rank;
        put_text(out, !explanation && is_slow_stage ? describe_stages(question->scratch, &stages) : explanation);
    }
    for (size_t at = 0; at < MIN(all->notes.count, 2 * MOST_EXPLAINED); at++)
        table_note(out, "%s", all->notes.at[at]);
    headline_add_text(out, "verdict", verdict_on_ranks(question, &basis, all, &stages));
    headline_add_integer(out, "has_whole_group", COLUMN_BOOLEAN, all->any_whole_group);
    headline_add_integer(out, "is_pipeline", COLUMN_BOOLEAN, all->has_pipeline);
    add_late_ranks(out, all);
    return out;
}

const view ranks_view = {
    .name = "ranks",
    .grouped_by = BY_OP | BY_CAUSE,
    .needs = NEED_COLLECTIVES | NEED_FRAMES,
    .takes_order = true,
    .tabulate = tabulate,
};
