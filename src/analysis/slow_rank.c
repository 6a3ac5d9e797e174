/* What a slow rank does that the others do not: the phase, module, op and kind of idle in which it most exceeds the
 * median rank. Each of those takes one rollup of the whole run. */
#include "analysis/matching.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"

/* Equal ranks differ by some percent in anything that is measured. */
#define LEAST_EXCESS 0.1

/* A difference that is a smaller share than this of what the others wait does not explain that wait. */
#define LEAST_SHARE_OF_WAIT 0.1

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

static void add_excess(text *to, const char *lead, const char *label, excess found, double steps, double least_ns)
{
    if ((double)(found.own_ns - found.usual_ns) > MAX(least_ns, LEAST_EXCESS * (double)found.usual_ns))
        text_printf(to, "%s%s%s %s against %s%s", to->count ? "; " : "", lead, label,
                    as_duration((double)found.own_ns / steps).text, to->count ? "" : "the median rank's ",
                    as_duration((double)found.usual_ns / steps).text);
}

/* Without a device, what is left of the steps once ops and waits for collectives are taken out: Python, sleeps and I/O.
 */
static excess excess_outside_ops(const question *question, int64_t rank)
{
    struct question all_ranks = about_whole_steps(question);
    all_ranks.chosen.ranks.count = 0;
    const rollup *rolled = question_rollup(&all_ranks, 0, BY_RANK, OF_HOST);
    MAP(struct rest { int64_t key, time_ns; }) rests = {0};
    EACH(each, &rolled->groups)
        map_row(question->scratch, &rests, &((int64_t){each->key.rank}))->time_ns = -each->sum.self_ns;
    EACH(one, &rolled->run->digests) {
        struct rest *own = map_row(question->scratch, &rests, &(*one)->header.rank);
        for (uint32_t step = 0; step < (*one)->steps.count; step++)
            if (selects_digest_step(&all_ranks.chosen, *one, step))
                own->time_ns = add_capped(own->time_ns, (*one)->steps.at[step].host_ns);
        EACH(each, &(*one)->collectives)
            if (selects_cell(&all_ranks.chosen, rolled->run, *one, each->cell))
                own->time_ns = add_capped(own->time_ns, -each->exposed_ns);
    }
    excess found = {0};
    i64_vec others = {0};
    EACH(each, &rests) {
        if (each->key == rank)
            found.own_ns = MAX(each->time_ns, 0);
        else
            vec_push(question->scratch, &others, MAX(each->time_ns, 0));
    }
    found.usual_ns = median(others.at, others.count);
    return found;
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
    double least_ns = LEAST_SHARE_OF_WAIT * slow->caused_ns;
    if (basis.by_host && basis.has_steps)
        add_excess(&told, "host time ", "outside ops", excess_outside_ops(within, rank), steps, least_ns);
    if (idle_leads)
        add_excess(&told, "idle, ", idle_label, idle, steps, least_ns);
    add_excess(&told, is_host ? "host time in " : "device time in ", phase_names[in_phase.where.phase], in_phase, steps,
               least_ns);
    add_excess(&told, "module ", name_text(pool, in_module.where.module), in_module, steps, least_ns);
    add_excess(&told, "op ", name_text(pool, in_op.where.op), in_op, steps, least_ns);
    if (!idle_leads)
        add_excess(&told, "idle, ", idle_label, idle, steps, least_ns);
    return told.count ? text_string(&told)
                      : "nothing in its profile exceeds the median rank's by enough to explain that";
}
