/* The findings about a pipeline. Its stages wait for each other for two reasons: one has more work than the rest, or
 * there are too few micro-batches to keep them all busy. Each is priced by replaying the stages with their work scaled.
 */
#include "analysis/findings/diagnosis.h"

typedef struct {
    const step_work *work;
    bool by_host;
    bool *is_transfer; /* For each item. */
    MAP(struct stage_work {
        int64_t key;
        double work_ns, captures;
    }) stages;
    double mean_ns, most_ns;
} stage_loads;

/* The host's time in the ops that ask for a transfer stays with a stage, whatever layers it is given. */
static bool is_stage_work(const stage_loads *loads, const work_item *item)
{
    if (!loads->by_host)
        return is_event(item) && item->label->kind != KIND_COMM;
    return is_host_time(item) && !op_only_communicates(name_slice(loads->work->run->names, item->label->op));
}

bool *find_transfer_items(const diagnosis *found)
{
    const step_work *work = &found->work;
    bool *is_transfer = NEW_ARRAY(found->arena, bool, work->items.count);
    for (size_t at = 0; work->model && at < work->model->members.count; at++) {
        const graph *whole = work->model->members.at[at].graph;
        EACH(each, &whole->collectives)
            is_transfer[work->first_items[at] + whole->nodes.at[each->node].label] |=
                each->type == COLLECTIVE_SEND_RECV;
    }
    for (size_t at = 0; !work->model && at < work->items.count; at++)
        is_transfer[at] =
            work->items.at[at].label->kind == KIND_COMM &&
            collective_type_of(name_slice(work->run->names, work->items.at[at].label->kernel)) == COLLECTIVE_SEND_RECV;
    return is_transfer;
}

static stage_loads *weigh_stages(const diagnosis *found)
{
    stage_loads *loads = NEW(found->arena, stage_loads);
    *loads = (stage_loads){&found->work, found->pipeline.by_host, .is_transfer = find_transfer_items(found)};
    EACH(member, &found->work.model->members)
        map_row(found->arena, &loads->stages, &member->rank)->captures++;
    EACH(item, &found->work.items) {
        struct stage_work *stage = &loads->stages.at[map_find(&loads->stages, &item->rank)];
        stage->work_ns += is_stage_work(loads, item) ? item->time_ns / stage->captures : 0;
    }
    EACH(stage, &loads->stages) {
        loads->mean_ns += stage->work_ns / (double)loads->stages.count;
        loads->most_ns = MAX(loads->most_ns, stage->work_ns);
    }
    return loads;
}

static bool scale_stage(const stage_loads *loads, const work_item *item, double to_ns, label_change *effect)
{
    double own_ns = loads->stages.at[map_find(&loads->stages, &item->rank)].work_ns;
    if (!is_stage_work(loads, item) || own_ns <= 0)
        return false;
    /* With both fixes, the busiest stage has the mean too. */
    float scale = (float)(to_ns / own_ns), earlier = effect->stage_scale;
    effect->stage_scale = earlier > 0 ? MIN(scale, earlier) : scale;
    effect->time_scale *= earlier > 0 ? effect->stage_scale / earlier : scale;
    return true;
}

/* Layers that leave one stage go to another, so every stage gets the mean. */
static bool balance_stages(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)assumed;
    const stage_loads *loads = context;
    return scale_stage(loads, item, loads->mean_ns, effect);
}

/* With ever more micro-batches no stage waits for a transfer, and all go at the pace of the busiest. */
static bool fill_bubble(const work_item *item, const void *context, outlook assumed, label_change *effect)
{
    (void)assumed;
    const stage_loads *loads = context;
    if (!loads->is_transfer[item - loads->work->items.at])
        return scale_stage(loads, item, loads->most_ns, effect);
    effect->is_gone = true;
    return true;
}

/* Replay counts the waits in transfers among the work that these fixes concern. */
static const picked_work *pick_stages(diagnosis *found, work_fix fix, const stage_loads *loads)
{
    picked_work *picked = pick_work(&found->work, fix, loads, TAKES_ALL);
    picked->waits += (double)found->pipeline.busiest->transfers / found->pipeline.busiest->steps;
    return picked;
}

void find_pipeline_causes(diagnosis *found)
{
    const pipeline *stages = &found->pipeline;
    if (!has_bubble(found))
        return;
    bool is_replayed = found->work.model && found->work.model->meetings.count && stages->stages.count > 1;
    const stage_loads *loads = is_replayed ? weigh_stages(found) : NULL;
    const char *balance = describe_stages(found->arena, stages);
    double mean_work_ns = 0;
    EACH(stage, &stages->stages)
        mean_work_ns += stage->work_ns / (double)stages->stages.count;
    if (stages->is_uneven)
        add_finding(found, (finding){.code = "slow_stage",
                                     .title = "A slow pipeline stage",
                                     .evidence = balance,
                                     .remedy = "Move layers from that stage to the others",
                                     .command = "pipeline",
                                     .picked = loads ? pick_stages(found, balance_stages, loads) : NULL,
                                     .idle_ns = stages->busiest->work_ns - mean_work_ns,
                                     .is_certain = is_worth_telling(found, stages->busiest->work_ns - mean_work_ns),
                                     .keeps_work = true});
    add_finding(found, (finding){.code = "pipeline_bubble",
                                 .title = "Pipeline bubble",
                                 .evidence = arena_printf(
                                     found->arena, "a stage waits %s (%s) for its neighbours on average, %s; %s",
                                     as_duration(stages->bubble_ns).text,
                                     as_percent(ratio(stages->bubble_ns, stages->step_ns)).text,
                                     stages->is_matched ? arena_printf(found->arena, "and the transfers take %s",
                                                                       as_duration(stages->transfer_ns).text)
                                                        : "with the transfers that could not be matched",
                                     balance),
                                 .remedy = "Use more micro-batches, or an interleaved or zero-bubble schedule",
                                 .command = "pipeline",
                                 .picked = loads ? pick_stages(found, fill_bubble, loads) : NULL,
                                 .idle_ns = stages->busiest->bubble_ns,
                                 .is_bound = true,
                                 .keeps_work = true});
}
