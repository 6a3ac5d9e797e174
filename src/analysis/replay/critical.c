#include "analysis/replay/critical.h"

#include <math.h>

#include "graph/path.h"

_Static_assert((int)RESOURCE_COMPUTE == KIND_COMPUTE && (int)RESOURCE_COMM == KIND_COMM &&
                   (int)RESOURCE_COPY == KIND_COPY,
               "an event's kind is its resource");

const char *const resource_names[RESOURCE_COUNT] = {"compute", "comm", "copy", "host", "data", "wait"};

static critical_piece describe_piece(const replay *model, const path_piece *piece, double weight)
{
    const replay_member *member = &model->members.at[piece->member];
    const node_label *label = &member->graph->labels.at[piece->label];
    bool is_event = label->role == NODE_EVENT;
    bool is_blocked = label->role == NODE_HOST && label->activity == ACTIVITY_BLOCKED;
    resource used = piece->is_lag || is_blocked ? RESOURCE_WAIT : is_event ? (resource)label->kind : RESOURCE_HOST;
    resource binds = is_event && !piece->is_from_other_lane ? (resource)label->kind
                     : is_loading(label)                    ? RESOURCE_DATA
                                                            : RESOURCE_HOST;
    return (critical_piece){member, label, weight * piece->ns, used, binds};
}

static int64_t number_of(const replay *model, const step_sample *sample)
{
    return model->members.at[sample->member].graph->steps.at[sample->step].number;
}

static double **least_slack(const prediction *made, const replay_log *log, const step_samples *samples,
                            const step_sample *typical, arena *scratch)
{
    const replay *model = made->model;
    const double *slack_ns = find_slack(log, scratch);
    double **least_ns = NEW_ARRAY(made->arena, double *, model->members.count);
    for (size_t at = 0; at < model->members.count; at++) {
        size_t labels = model->members.at[at].graph->labels.count;
        least_ns[at] = NEW_ARRAY(made->arena, double, labels);
        for (size_t row = 0; row < labels; row++)
            least_ns[at][row] = INFINITY;
    }
    const step_sample **in_step = NEW_ARRAY(scratch, const step_sample *, model->members.count);
    EACH(sample, samples)
        if (number_of(model, sample) == number_of(model, typical))
            in_step[sample->member] = sample;
    for (size_t at = 0; at < log->count; at++) {
        const vertex *one = &log->at[at];
        const step_sample *sample = in_step[one->member];
        if (sample && at >= sample->first_vertex && at < sample->end_vertex && one->own_ns > 0)
            least_ns[one->member][one->label] = fmin(least_ns[one->member][one->label], made->scale * slack_ns[at]);
    }
    return least_ns;
}

critical find_critical(const prediction *made, const change *changes, size_t count, bool with_slack)
{
    arena *scratch = arena_child(made->arena), *owner = made->arena;
    replay_log log = {0};
    step_samples samples = replay_logged(made, changes, count, scratch, &log);
    const step_sample *first = &samples.at[(samples.count - 1) / 2], *last = &samples.at[samples.count / 2];
    critical found = {.member = &made->model->members.at[first->member], .bound_by = RESOURCE_HOST};
    for (const step_sample *sample = first; sample <= last; sample++) {
        path_pieces path = critical_path(&log, sample, scratch);
        EACH(piece, &path) {
            critical_piece added = describe_piece(made->model, piece, made->scale / (double)(last - first + 1));
            found.binding_ns[added.binds] += added.ns;
            /* What binds a changed step is all that is asked about it. */
            if (!count)
                vec_push(owner, &found.pieces, added);
        }
        found.first_path_pieces = sample == first ? found.pieces.count : found.first_path_pieces;
    }
    for (resource each = 0; each < RESOURCE_COUNT; each++)
        found.bound_by = found.binding_ns[each] > found.binding_ns[found.bound_by] ? each : found.bound_by;
    if (with_slack)
        found.slack_ns = least_slack(made, &log, &samples, first, scratch);
    arena_clear(scratch);
    return found;
}
