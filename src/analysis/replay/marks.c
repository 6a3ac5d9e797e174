#include "analysis/replay/marks.h"

#include <assert.h>

#include "base/sort.h"
#include "graph/path.h"

static path_mark mark_of(const replay *model, const vertex *ran)
{
    const replay_member *member = &model->members.at[ran->member];
    const graph *whole = member->graph;
    assert(whole->intervals.count == whole->nodes.count);
    path_mark made = {whole->intervals.at[ran->node], member, &whole->labels.at[ran->label]};
    if (made.label->role == NODE_EVENT && ran->own_ns < whole->nodes.at[ran->node].event.duration_ns)
        made.recorded.start_ns = MAX(made.recorded.start_ns, made.recorded.end_ns - round_capped(ran->own_ns));
    return made;
}

static int compare_marks(const void *a, const void *b, const void *context)
{
    (void)context;
    const path_mark *x = a, *y = b;
    int order = COMPARE(x->member, y->member);
    order = order ? order : COMPARE(x->recorded.start_ns, y->recorded.start_ns);
    return order ? order : COMPARE(y->recorded.end_ns, x->recorded.end_ns);
}

/* A thread's stretches that touch become one, and an event that two steps share counts once. */
static bool continues(const path_mark *before, const path_mark *next)
{
    return before->member == next->member && before->label->lane == next->label->lane &&
           (next->label->role == NODE_HOST ? next->recorded.start_ns <= before->recorded.end_ns
                                           : !memcmp(&before->recorded, &next->recorded, sizeof(interval)));
}

path_marks mark_critical_paths(const prediction *made)
{
    arena *scratch = arena_child(made->arena);
    replay_log log = {0};
    step_samples samples = replay_logged(made, NULL, 0, scratch, &log);
    path_marks found = {0}, joined = {0};
    EACH(sample, &samples) {
        if (sample->member != samples.at[(samples.count - 1) / 2].member)
            continue;
        path_pieces path = critical_path(&log, sample, scratch);
        EACH(piece, &path)
            if (!piece->is_lag)
                vec_push(scratch, &found, mark_of(made->model, &log.at[piece->vertex]));
    }
    vec_sort(scratch, &found, compare_marks, NULL);
    EACH(each, &found) {
        if (joined.count && continues(&vec_last(&joined), each))
            vec_last(&joined).recorded.end_ns = MAX(vec_last(&joined).recorded.end_ns, each->recorded.end_ns);
        else
            vec_push(made->arena, &joined, *each);
    }
    arena_clear(scratch);
    return joined;
}
