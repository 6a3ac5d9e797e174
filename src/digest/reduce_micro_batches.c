/* What a pipeline's stages do for each micro-batch, where the schedule marks that with ranges.
 *
 * Autograd launches from a thread of its own, so work belongs to the mark that is open at its launch on any thread. */
#include "base/number.h"
#include "base/sort.h"
#include "digest/reducer.h"
#include "semantics/trainer.h"

typedef struct {
    int64_t start_ns, end_ns;
    uint32_t row;
    pipeline_action action;
} marked_time;

typedef struct {
    MAP(micro_batch) rows;
    VEC(marked_time) marks; /* By start. */
} schedule;

static int compare_marks(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const marked_time *)a)->start_ns, ((const marked_time *)b)->start_ns);
}

static schedule find_marks(reducer *state)
{
    schedule found = {0};
    size_t step_hint = 0;
    EACH(each, &state->trace->spans) {
        pipeline_mark mark = each->kind == SPAN_RANGE ? pipeline_mark_of(name_slice(state->trace->names, each->name))
                                                      : (pipeline_mark){0};
        if (!mark.action || is_outside_window(state->links, each->start_ns))
            continue;
        micro_batch_key key = {step_of(state->links, each, &step_hint), mark.stage, mark.micro_batch, 0};
        marked_time added = {each->start_ns, each->end_ns, map_intern(state->arena, &found.rows, &key), mark.action};
        vec_push(state->arena, &found.marks, added);
    }
    vec_sort(state->arena, &found.marks, compare_marks, NULL);
    return found;
}

static void charge(schedule *to, int64_t time_ns, int64_t work_ns, int64_t wait_ns)
{
    size_t from = 0;
    for (size_t end = to->marks.count; end - from > 1;) {
        size_t middle = from + (end - from) / 2;
        *(to->marks.at[middle].start_ns <= time_ns ? &from : &end) = middle;
    }
    const marked_time *mark = &to->marks.at[from];
    if (time_ns < mark->start_ns || time_ns >= mark->end_ns)
        return;
    micro_batch *row = &to->rows.at[mark->row];
    int64_t *pass_ns = mark->action == ACTION_FORWARD ? &row->forward_ns : &row->backward_ns;
    *pass_ns = mark->action == ACTION_TRANSFER ? *pass_ns : MAX(add_capped(*pass_ns, work_ns), 0);
    row->wait_ns = add_capped(row->wait_ns, wait_ns);
}

static void charge_device(reducer *state, schedule *to)
{
    const trace *whole = state->trace;
    for (uint32_t at = 0; at < whole->events.count; at++)
        if (whole->events.at[at].kind != KIND_COMM && state->links->events[at].launch != NONE)
            charge(to, whole->spans.at[state->links->events[at].launch].start_ns, state->ledger->exposed_ns[at], 0);
    EACH(each, &state->out->digest.collectives)
        if (is_between_stages(each) && each->launch_ns != UNKNOWN && !each->is_on_host)
            charge(to, each->launch_ns, 0, each->exposed_ns);
}

/* Without a device, a mark's work is its length less the time for which collectives held the thread. */
static void charge_host(reducer *state, schedule *to, const host_collective_map *on_host)
{
    const span *spans = state->trace->spans.at;
    int64_t in_marks = !state->trace->events.count;
    EACH(mark, &to->marks)
        charge(to, mark->start_ns, in_marks * (mark->end_ns - mark->start_ns), 0);
    EACH(one, on_host) {
        charge(to, spans[one->range].end_ns - 1, -in_marks * one->blocked_ns,
               one->call.direction ? one->blocked_ns : 0);
        if (one->call.direction && one->op != NONE) {
            int64_t asking_ns = spans[one->op].end_ns - spans[one->op].start_ns;
            charge(to, spans[one->op].start_ns, -in_marks * asking_ns, asking_ns);
        }
    }
}

void reduce_micro_batches(reducer *state, const host_collective_map *on_host)
{
    digest *out = &state->out->digest;
    bool is_pipeline = false;
    EACH(each, &out->collectives)
        is_pipeline |= is_between_stages(each);
    schedule found = is_pipeline ? find_marks(state) : (schedule){0};
    if (!found.marks.count)
        return;
    charge_device(state, &found);
    charge_host(state, &found, on_host);
    vec_append(state->arena, &out->micro_batches, found.rows.at, found.rows.count);
}
