/* A stage's work is its device's compute and copies. Without a device it is all of the step in which no collective held
 * the thread, so that Python's time counts too. It takes one rollup and one pass over the collectives. */
#include "analysis/pipeline.h"

#include "base/sort.h"
#include "base/units.h"

/* Equal stages differ by some percent, through noise and through the loss on the last one. */
#define SLOW_STAGE_RATIO 1.15

static void add_digest(pipeline *to, const question *question, const standings *all, const digest *one)
{
    const run *whole = question_run(question, 0);
    pipeline_stage own = {0};
    double held_ns = 0;
    EACH(each, &one->collectives) {
        if (!selects_cell(&question->chosen, whole, one, each->cell))
            continue;
        held_ns += (double)each->exposed_ns;
        int64_t transfer_ns = transfer_time(all, one, each);
        /* A stage that is done early waits in the next collective of all stages, such as that of the gradients' norm.
         */
        if (!is_between_stages(each) && each->role == GROUP_PIPELINE && transfer_ns != UNKNOWN)
            own.bubble_ns += (double)MAX(each->exposed_ns - transfer_ns, 0);
        if (!is_between_stages(each))
            continue;
        own.transfers++;
        own.matched += transfer_ns != UNKNOWN;
        transfer_ns = transfer_ns == UNKNOWN ? 0 : MIN(transfer_ns, each->exposed_ns);
        own.transfer_ns += (double)transfer_ns;
        own.bubble_ns += (double)(each->exposed_ns - transfer_ns);
    }
    if (!own.transfers)
        return;
    for (uint32_t step = 0; step < one->steps.count; step++) {
        if (!selects_digest_step(&question->chosen, one, step))
            continue;
        own.steps++;
        own.step_ns += (double)one->steps.at[step].host_ns;
    }
    if (own.steps == 0) {
        own.steps = 1;
        own.step_ns = (double)one->header.work_end_ns - (double)one->header.work_start_ns;
    }
    pipeline_stage *stage = map_row(question->scratch, &to->stages, &one->header.rank);
    stage->steps += own.steps;
    stage->step_ns += to->by_host ? own.step_ns : 0;
    stage->work_ns += to->by_host ? MAX(own.step_ns - held_ns, 0) : 0;
    stage->bubble_ns += own.bubble_ns;
    stage->transfer_ns += own.transfer_ns;
    stage->transfers += own.transfers;
    stage->matched += own.matched;
}

static void add_device_time(pipeline *to, const question *question)
{
    const rollup *ranks = question_rollup(question, 0, BY_RANK, OF_WALL);
    EACH(each, &ranks->groups) {
        uint32_t at = map_find(&to->stages, &((int64_t){each->key.rank}));
        if (at == NONE)
            continue;
        to->stages.at[at].step_ns = (double)wall_ns(&each->sum);
        to->stages.at[at].work_ns = (double)(each->sum.exposed_ns - each->sum.kind_ns[KIND_COMM]);
    }
}

static void compare_stages(pipeline *found, const question *question)
{
    double selected = 0;
    found->is_matched = true;
    EACH(stage, &found->stages) {
        stage->step_ns /= stage->steps;
        stage->work_ns /= stage->steps;
        stage->bubble_ns /= stage->steps;
        stage->transfer_ns /= stage->steps;
        found->is_matched &= stage->matched == stage->transfers;
        found->busiest = !found->busiest || stage->work_ns > found->busiest->work_ns ? stage : found->busiest;
        if (!number_set_has(&question->chosen.ranks, stage->rank))
            continue;
        selected++;
        found->step_ns += (stage->step_ns - found->step_ns) / selected;
        found->bubble_ns += (stage->bubble_ns - found->bubble_ns) / selected;
        found->transfer_ns += (stage->transfer_ns - found->transfer_ns) / selected;
    }
    i64_vec others = {0};
    EACH(stage, &found->stages)
        if (stage != found->busiest)
            vec_push(question->scratch, &others, round_capped(stage->work_ns));
    found->usual_work_ns = others.count ? (double)median(others.at, others.count) : 0;
    found->is_uneven = others.count && found->busiest->work_ns > SLOW_STAGE_RATIO * found->usual_work_ns;
}

pipeline find_pipeline(const question *question, const standings *all)
{
    pipeline found = {0};
    if (!all->has_pipeline)
        return found;
    struct question every_rank = about_whole_steps(question);
    every_rank.chosen.ranks.count = 0;
    const run *whole = question_run(question, NEED_COLLECTIVES);
    found.by_host = !has_device_events(whole, &every_rank.chosen);
    EACH(one, &whole->digests)
        add_digest(&found, &every_rank, all, *one);
    if (!found.by_host)
        add_device_time(&found, &every_rank);
    if (found.stages.count)
        compare_stages(&found, question);
    return found;
}

const char *describe_stages(arena *owner, const pipeline *found)
{
    const char *work = found->by_host ? "work" : "compute";
    if (found->stages.count < 2)
        return "only one stage's trace is here, so the slow one cannot be told";
    if (!found->is_uneven)
        return arena_printf(owner, "the stages are balanced, with at most %s of %s a step",
                            as_duration(found->busiest->work_ns).text, work);
    return arena_printf(owner, "rank %lld is the slow stage, with %s of %s a step against %s on the %s",
                        (long long)found->busiest->rank, as_duration(found->busiest->work_ns).text, work,
                        as_duration(found->usual_work_ns).text, found->stages.count == 2 ? "other" : "median other");
}
