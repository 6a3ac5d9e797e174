/* Which rank holds the others up, and what it does that they do not. */
#include "analysis/matching.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "views/views.h"

enum { MOST_EXPLAINED = 4 };

typedef int64_t (*time_getter)(const totals *sum);

static int64_t host_time(const totals *sum)
{
    return sum->self_ns;
}

static int64_t work_time(const totals *sum)
{
    return sum->device_ns - sum->comm_device_ns;
}

static int64_t idle_time(const totals *sum)
{
    return sum->idle_ns;
}

typedef struct {
    site where;
    int64_t own_ns, usual_ns;
} excess;

/* The group in which the rank most exceeds the median of the others. */
static excess largest_excess(const question *question, int64_t rank, unsigned by, unsigned of, time_getter time_of)
{
    struct question all_ranks = *question;
    all_ranks.chosen.ranks.count = 0;
    all_ranks.scratch = arena_child(question->scratch);
    size_t others = question_rollup(&all_ranks, 0, BY_RANK, OF_ALL)->groups.count - 1;
    rollup *rolled = question_rollup(&all_ranks, 0, by | BY_RANK, of);
    rollup_sort(rolled, ORDER_BY_KEY);
    MAP(struct spread {
        site where;
        int64_t own_ns;
        i64_vec others;
    }) groups = {0};
    EACH(each, &rolled->groups) {
        struct spread *times = map_row(all_ranks.scratch, &groups, &each->key.site);
        if (each->key.rank == rank)
            times->own_ns = time_of(&each->sum);
        else
            vec_push(all_ranks.scratch, &times->others, time_of(&each->sum));
    }
    excess most = {0};
    EACH(times, &groups) {
        vec_extend(all_ranks.scratch, &times->others, others);
        int64_t usual_ns = median(times->others.at, times->others.count);
        if (times->own_ns - usual_ns > most.own_ns - most.usual_ns)
            most = (excess){times->where, times->own_ns, usual_ns};
    }
    arena_clear(all_ranks.scratch);
    return most;
}

static void add_excess(text *to, const char *lead, const char *label, excess found, double steps)
{
    if (found.own_ns > found.usual_ns)
        text_printf(to, "%s%s%s %s against %s", to->count ? "; " : "", lead, label,
                    as_duration((double)found.own_ns / steps).text, as_duration((double)found.usual_ns / steps).text);
}

const char *explain_slow_rank(const question *question, const rank_standing *slow)
{
    int64_t rank = slow->rank;
    step_basis basis = find_step_basis(question);
    const struct question *within = &basis.in_steps;
    const names *pool = question_run(question, 0)->names;
    double steps = (double)MAX(basis.steps, 1);
    /* Elsewhere, a rank's host time can be long only because it was blocked, waiting for the others. */
    struct question where_late = *within;
    where_late.chosen.phases = slow->late_phases | 1u << PHASE_RECOMPUTE | 1u << PHASE_DATA;
    excess on_host = largest_excess(&where_late, rank, BY_PHASE, OF_HOST, host_time);
    if (on_host.own_ns == on_host.usual_ns)
        on_host = largest_excess(within, rank, BY_PHASE, OF_HOST, host_time);
    excess on_device = largest_excess(within, rank, BY_PHASE, OF_EVENTS, work_time);
    excess idle = largest_excess(within, rank, BY_CAUSE, OF_IDLE, idle_time);
    bool is_host = on_host.own_ns - on_host.usual_ns > on_device.own_ns - on_device.usual_ns;
    excess in_phase = is_host ? on_host : on_device;
    struct question narrowed = *within;
    narrowed.chosen.phases = 1u << in_phase.where.phase;
    excess in_module =
        largest_excess(&narrowed, rank, BY_MODULE, is_host ? OF_HOST : OF_EVENTS, is_host ? host_time : work_time);
    excess in_op =
        largest_excess(&narrowed, rank, BY_OP, is_host ? OF_HOST : OF_EVENTS, is_host ? host_time : work_time);

    text told = {.arena = question->scratch};
    const char *idle_label = idle.where.detail ? detail_names[idle.where.detail] : cause_names[idle.where.cause];
    bool idle_leads = idle.own_ns - idle.usual_ns > 2 * (in_phase.own_ns - in_phase.usual_ns) &&
                      idle.where.detail != DETAIL_OPS && idle.where.detail != DETAIL_PYTHON;
    if (idle_leads)
        add_excess(&told, "idle, ", idle_label, idle, steps);
    add_excess(&told, is_host ? "host time in " : "device time in ", phase_names[in_phase.where.phase], in_phase,
               steps);
    add_excess(&told, "", name_text(pool, in_module.where.module), in_module, steps);
    add_excess(&told, "", name_text(pool, in_op.where.op), in_op, steps);
    if (!idle_leads)
        add_excess(&told, "idle, ", idle_label, idle, steps);
    return told.count ? text_string(&told) : "nothing in its profile exceeds the median rank's";
}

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

table *view_ranks(const question *question)
{
    question_run(question, NEED_COLLECTIVES | NEED_OPS | NEED_ACTIVITIES | NEED_FRAMES);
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
