/* A pipeline's stages, with their work and their bubbles; or, with --raw, each micro-batch. */
#include "analysis/findings/diagnosis.h"
#include "base/sort.h"
#include "views/views.h"

#define NO_PIPELINE_NOTE "no rank sends to or receives from another stage, so this is no pipeline"
#define NO_MARKS_NOTE "the schedule does not mark its micro-batches; PyTorch's GPipe and multi-stage schedules do"

static void add_batch_columns(table *to)
{
    TABLE_COLUMNS(to, {"stage", COLUMN_ID}, {"micro_batch", COLUMN_ID}, {"forward_ns", COLUMN_NS},
                  {"backward_ns", COLUMN_NS}, {"wait_ns", COLUMN_NS});
}

static void put_batch(table *to, const micro_batch *sum, int64_t steps)
{
    put_integer_if(to, sum->key.stage >= 0, sum->key.stage);
    put_integer(to, sum->key.number);
    put_integer(to, sum->forward_ns / steps);
    put_integer(to, sum->backward_ns / steps);
    put_integer(to, sum->wait_ns / steps);
}

static bool selects_batch(const selection *chosen, const digest *one, const micro_batch *each)
{
    return selects_digest(chosen, one) && selects_digest_step(chosen, one, each->key.step);
}

static table *list_batches(const question *question)
{
    table *out = table_new(question->answer, "pipeline");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"step", COLUMN_ID});
    add_batch_columns(out);
    const run *whole = question_run(question, NEED_COLLECTIVES);
    EACH(one, &whole->digests) {
        EACH(each, &(*one)->micro_batches) {
            if (!selects_batch(&question->chosen, *one, each))
                continue;
            put_integer(out, (*one)->header.rank);
            put_known(out, digest_step_number(*one, each->key.step));
            put_batch(out, each, 1);
        }
    }
    if (!table_rows(out))
        table_note(out, NO_MARKS_NOTE);
    return out;
}

typedef struct {
    struct batch_key {
        int64_t rank;
        int32_t stage, number;
    } key;
    micro_batch sum;
    int64_t steps;
} batch_total;

typedef MAP(batch_total) batch_totals;

static int compare_batches(const void *a, const void *b, const void *context)
{
    (void)context;
    const struct batch_key *x = a, *y = b;
    return x->rank != y->rank     ? COMPARE(x->rank, y->rank)
           : x->stage != y->stage ? COMPARE(x->stage, y->stage)
                                  : COMPARE(x->number, y->number);
}

static batch_totals total_batches(const question *question)
{
    batch_totals batches = {0};
    const run *whole = question_run(question, NEED_COLLECTIVES);
    EACH(one, &whole->digests) {
        EACH(each, &(*one)->micro_batches) {
            if (!selects_batch(&question->chosen, *one, each))
                continue;
            batch_total *total = map_row(question->scratch, &batches,
                                         &((struct batch_key){(*one)->header.rank, each->key.stage, each->key.number}));
            total->sum = (micro_batch){each->key, add_capped(total->sum.forward_ns, each->forward_ns),
                                       add_capped(total->sum.backward_ns, each->backward_ns),
                                       add_capped(total->sum.wait_ns, each->wait_ns)};
            total->steps++;
        }
    }
    vec_sort(question->scratch, &batches, compare_batches, NULL);
    return batches;
}

/* "0, 2", or NULL where the marks do not number them. */
static const char *stages_of_rank(arena *owner, const batch_totals *batches, int64_t rank)
{
    text list = {.arena = owner};
    int32_t last = -1;
    EACH(each, batches) {
        if (each->key.rank != rank || each->key.stage == last)
            continue;
        last = each->key.stage;
        text_printf(&list, "%s%d", list.count ? ", " : "", last);
    }
    return list.count ? text_string(&list) : NULL;
}

static const finding *replayed_finding(const diagnosis *found, const char *code)
{
    const finding *one = finding_by_code(found, code);
    return one && one->is_replayed ? one : NULL;
}

static void add_savings(table *to, const diagnosis *found)
{
    const finding *balanced = replayed_finding(found, "slow_stage"),
                  *filled = replayed_finding(found, "pipeline_bubble");
    headline_add_integer(to, "real_step_ns", COLUMN_NS,
                         found->real->refusal ? UNKNOWN : round_capped(real_step_ns(found->real)));
    headline_add_integer(to, "balancing_saves_ns", COLUMN_NS,
                         balanced ? round_capped(MAX(balanced->saved.saving_ns, 0)) : UNKNOWN);
    headline_add_integer(to, "filling_saves_ns", COLUMN_NS,
                         filled ? round_capped(MAX(filled->saved.saving_ns, 0)) : UNKNOWN);
    if (!filled)
        add_prediction_notes(to, found->real);
}

static table *tabulate(const question *question)
{
    if (question->raw)
        return list_batches(question);
    const diagnosis *found = diagnose(question);
    const pipeline *stages = &found->pipeline;
    batch_totals batches = total_batches(&found->basis.in_steps);
    table *out = table_new(question->answer, "pipeline");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"stages", COLUMN_TEXT}, {"step_ns", COLUMN_NS}, {"work_ns", COLUMN_NS},
                  {"bubble_ns", COLUMN_NS}, {"bubble_share", COLUMN_SHARE}, {"transfer_ns", COLUMN_NS},
                  {"is_slow", COLUMN_BOOLEAN});
    for (size_t at = 0; stages->stages.count && at < found->standings->ranks.count; at++) {
        uint32_t row = map_find(&stages->stages, &found->standings->ranks.at[at].rank);
        const pipeline_stage *stage = row == NONE ? NULL : &stages->stages.at[row];
        if (!stage || !number_set_has(&question->chosen.ranks, stage->rank))
            continue;
        put_integer(out, stage->rank);
        put_text(out, stages_of_rank(question->scratch, &batches, stage->rank));
        put_integer(out, round_capped(stage->step_ns));
        put_integer(out, round_capped(stage->work_ns));
        put_integer(out, round_capped(stage->bubble_ns));
        put_real(out, ratio(stage->bubble_ns, stage->step_ns));
        put_integer_if(out, stage->matched, round_capped(stage->transfer_ns));
        put_integer_if(out, stages->stages.count > 1, stages->is_uneven && stage == stages->busiest);
    }
    table *by_batch = table_add_detail(out, "micro_batches");
    TABLE_COLUMNS(by_batch, {"rank", COLUMN_ID});
    add_batch_columns(by_batch);
    EACH(each, &batches) {
        put_integer(by_batch, each->key.rank);
        put_batch(by_batch, &each->sum, each->steps);
    }
    if (!stages->stages.count) {
        table_note(out, NO_PIPELINE_NOTE);
        return out;
    }
    headline_add_text(out, "verdict", describe_stages(question->scratch, stages));
    add_savings(out, found);
    if (!batches.count)
        table_note(out, NO_MARKS_NOTE);
    if (!stages->is_matched)
        table_note(out, "some sends and receives have no other end here, so the bubble includes their transfers");
    return out;
}

const view pipeline_view = {
    .name = "pipeline",
    .needs = DIAGNOSIS_NEEDS,
    .further_needs = prediction_needs,
    .takes_raw = true,
    .tabulate = tabulate,
};
