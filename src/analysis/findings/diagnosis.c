/* Gathers the figures of a mean step, lets each rule add its findings, and then reaches the verdict. It costs a few
 * dozen rollups and a few replays for each finding. */
#include "analysis/findings/diagnosis.h"

#include <math.h>

#include "base/sort.h"
#include "semantics/xla.h"

const char *time_and_share(const diagnosis *found, double time_ns)
{
    return arena_printf(found->arena, "%s (%s)", as_duration(time_ns).text, as_percent(of_step(found, time_ns)).text);
}

const char *time_and_real_share(const diagnosis *found, double time_ns)
{
    return arena_printf(found->arena, "%s (%s)", as_duration(time_ns).text,
                        as_percent(fmin(ratio(time_ns, priced_step_ns(found)), 1)).text);
}

static void gather_device(diagnosis *found)
{
    const step_basis *basis = &found->basis;
    found->wall_ns = per_step(basis, basis_time(basis, &basis->sum));
    found->busy_ns = per_step(basis, basis->sum.exposed_ns);
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        found->kind_ns[kind] = per_step(basis, basis->sum.kind_ns[kind]);
    const rollup *classes = question_rollup(&basis->in_steps, 0, BY_CLASS, OF_EVENTS);
    EACH(each, &classes->groups) {
        found->class_ns[each->key.site.work_class] = per_step(basis, each->sum.exposed_ns);
        found->class_events[each->key.site.work_class] = per_step(basis, each->sum.events);
    }
    rollup *gaps = question_rollup(&basis->in_steps, 0, BY_CAUSE | BY_GAP_LENGTH, OF_IDLE);
    rollup_sort(gaps, ORDER_BY_KEY);
    EACH(each, &gaps->groups) {
        const site *where = &each->key.site;
        double idle_ns = per_step(basis, each->sum.idle_ns);
        found->detail_ns[where->detail] += idle_ns;
        if (where->detail == DETAIL_PROFILER || where->detail == DETAIL_LOST_KERNELS)
            continue;
        found->idle_ns += idle_ns;
        found->cause_ns[where->cause] += idle_ns;
        if (where->detail != DETAIL_OPS && where->detail != DETAIL_PYTHON)
            continue;
        *(where->is_short ? &found->short_host_ns : &found->long_host_ns) += idle_ns;
        found->short_host_gaps += where->is_short ? per_step(basis, each->sum.gaps) : 0;
    }
}

static void gather_host(diagnosis *found)
{
    const question *question = &found->basis.in_steps;
    const run *whole = question_run(question, NEED_ACTIVITIES);
    i64_vec leads = {0};
    double steps = 0;
    EACH(one, &whole->digests) {
        for (size_t at = 0; selects_digest(&question->chosen, *one) && at < (*one)->hosts.count; at++) {
            const step_host *host = &(*one)->hosts.at[at];
            if (!selects_digest_step(&question->chosen, *one, at < (*one)->steps.count ? (uint32_t)at : NONE) ||
                (host->lead_ns == UNKNOWN && !found->basis.by_host))
                continue;
            steps++;
            vec_push(found->arena, &leads, host->lead_ns);
            found->host_busy_ns += (double)host->busy_ns;
            found->loading_ns += (double)host->loading.total_ns;
            found->loading_calls += (double)host->loading.calls;
            found->compiling_ns += (double)host->compiling.total_ns;
            found->compiling_calls += (double)host->compiling.calls;
            found->broadcast_ns += (double)host->broadcast_ns;
            found->compiler = host->compiler ? name_text(whole->names, host->compiler) : found->compiler;
        }
    }
    double *sums[] = {&found->host_busy_ns, &found->loading_ns,      &found->loading_calls,
                      &found->compiling_ns, &found->compiling_calls, &found->broadcast_ns};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        *sums[i] = ratio(*sums[i], steps);
    found->lead_ns = leads.count ? (double)median(leads.at, leads.count) : -1;
    found->slack_ns = fmax(found->wall_ns - found->host_busy_ns, 0);
}

static void gather_ranks(diagnosis *found)
{
    const standings *all = match_collectives(&found->basis.in_steps);
    found->standings = all->any_collective ? all : NULL;
    found->pipeline = find_pipeline(&found->basis.in_steps, all);
}

/* Ties go by rank and time, so that the names of the files play no part. */
static int compare_gaps(const void *a, const void *b, const void *context)
{
    (void)context;
    const kept_gap *x = a, *y = b;
    int order = COMPARE(y->gap->idle_ns, x->gap->idle_ns);
    order = order ? order : COMPARE(x->digest->header.rank, y->digest->header.rank);
    order = order ? order : COMPARE(x->digest->capture, y->digest->capture);
    return order ? order : COMPARE(x->gap->start_ns, y->gap->start_ns);
}

kept_gaps longest_gaps(const question *question)
{
    const run *whole = question_run(question, NEED_ACTIVITIES | NEED_FRAMES);
    kept_gaps gaps = {0};
    EACH(one, &whole->digests) {
        EACH(each, &(*one)->worst_gaps) {
            const site *where = &whole->sites.at[(*one)->cells.at[each->cell].key.site];
            if (selects_cell(&question->chosen, whole, *one, each->cell))
                vec_push(question->scratch, &gaps, (kept_gap){*one, each, where});
        }
    }
    vec_sort(question->scratch, &gaps, compare_gaps, NULL);
    return gaps;
}

static program_kind recognise_program(const diagnosis *found)
{
    const rollup *rows = question_rollup(&found->basis.in_steps, 0, BY_OP, OF_HOST);
    EACH(each, &rows->groups)
        if (xla_host_role_of(name_slice(rows->run->names, each->key.site.op)) == XLA_HOST_DISPATCH)
            return PROGRAM_JAX;
    bool is_torch = found->work.all_traits & WORK_EAGER, is_on_ascend = false;
    for (size_t at = 0; !is_torch && at < rows->groups.count; at++)
        is_torch = work_traits(name_slice(rows->run->names, rows->groups.at[at].key.site.op)) & WORK_EAGER;
    EACH(one, &rows->run->digests)
        is_on_ascend |= (*one)->graph.facts.count && (*one)->graph.facts.at->profiler == PROFILER_ASCEND;
    return !is_torch ? PROGRAM_OTHER : is_on_ascend ? PROGRAM_TORCH_ON_ASCEND : PROGRAM_TORCH;
}

static number_set steps_from(arena *owner, const number_set *chosen, int64_t first)
{
    number_set kept = {0};
    EACH(range, chosen)
        if (range->last >= first)
            vec_push(owner, &kept, (struct number_range){MAX(range->first, first), range->last});
    if (!chosen->count)
        vec_push(owner, &kept, (struct number_range){first, INT64_MAX});
    return kept;
}

diagnosis *diagnose_with(const question *question, unsigned graph_needs)
{
    question_run(question, DIAGNOSIS_NEEDS | graph_needs);
    /* What binds a step is a fact about all of it, so only ranks and steps are selected. */
    struct question typical = about_typical_kind(question), whole_steps = about_whole_steps(&typical);
    diagnosis *found = NEW(question->scratch, diagnosis);
    *found = (diagnosis){.arena = question->scratch, .real = predict_step(&whole_steps, graph_needs)};
    found->cold = find_cold_steps(found->real);
    if (found->cold.count) {
        whole_steps.chosen.steps = steps_from(found->arena, &question->chosen.steps, found->cold.first_warm);
        found->real = predict_step(&whole_steps, graph_needs);
    }
    found->basis = find_step_basis(&whole_steps);
    found->basis.kind_note = typical_kind_note(question);
    if (!found->real->refusal)
        found->path = find_critical(found->real, NULL, 0, false);
    found->work = gather_work(found->real, &found->basis);
    found->program = recognise_program(found);
    gather_device(found);
    gather_host(found);
    gather_ranks(found);
    judge_capture(found);

    find_cold_start(found);
    find_straggler(found);
    find_pipeline_causes(found);
    find_host_causes(found);
    find_copy_causes(found);
    find_synchronisation(found);
    find_product_causes(found);
    find_device_causes(found);
    find_exposed_communication(found);
    find_fusable(found);
    find_slow_host(found);
    reach_verdict(found);
    rank_findings(found);
    return found;
}

diagnosis *diagnose(const question *question)
{
    return diagnose_with(question, prediction_needs(question));
}
