#include "graph/path.h"

#include <math.h>

/* The input that the vertex had to wait for longest. */
static int binding_input(const replay_log *log, const vertex *one)
{
    double start_ns = one->end_ns - one->own_ns, misses_ns[2];
    for (int i = 0; i < 2; i++)
        misses_ns[i] = one->input[i] == NONE ? INFINITY : start_ns - log->at[one->input[i]].end_ns - one->lag_ns[i];
    return misses_ns[1] < misses_ns[0];
}

path_pieces critical_path(const replay_log *log, const step_sample *sample, arena *owner)
{
    path_pieces pieces = {0};
    double now_ns = sample->end.ns;
    for (uint32_t at = sample->end.vertex; at != NONE && now_ns > sample->start_ns;) {
        const vertex *one = &log->at[at];
        int input = binding_input(log, one);
        uint32_t own = at;
        at = one->input[input];
        double began_ns = MAX(one->end_ns - one->own_ns, sample->start_ns);
        double ready_ns = at == NONE ? sample->start_ns : MAX(log->at[at].end_ns, sample->start_ns);
        if (began_ns < now_ns && one->own_ns > 0) {
            vec_push(owner, &pieces, (path_piece){one->member, one->label, own, now_ns - began_ns, false, false});
            now_ns = began_ns;
        }
        if (ready_ns < now_ns) {
            /* Less than a nanosecond is only the rounding of the node's own time. */
            bool is_lag = now_ns - ready_ns >= 1 || one->own_ns <= 0;
            vec_push(owner, &pieces,
                     (path_piece){one->member, one->label, own, now_ns - ready_ns, is_lag, is_lag && input});
            now_ns = ready_ns;
        }
    }
    for (size_t i = 0; i < pieces.count / 2; i++) {
        path_piece early = pieces.at[pieces.count - 1 - i];
        pieces.at[pieces.count - 1 - i] = pieces.at[i];
        pieces.at[i] = early;
    }
    return pieces;
}

double *find_slack(const replay_log *log, arena *owner)
{
    double *latest_ns = NEW_ARRAY(owner, double, log->count);
    for (size_t at = 0; at < log->count; at++)
        latest_ns[at] = log->at[at].deadline_ns;
    for (size_t at = log->count; at--;) {
        const vertex *one = &log->at[at];
        for (int i = 0; i < 2; i++)
            if (one->input[i] != NONE)
                latest_ns[one->input[i]] = MIN(latest_ns[one->input[i]], latest_ns[at] - one->own_ns - one->lag_ns[i]);
        latest_ns[at] = MAX(latest_ns[at] - one->end_ns, 0);
    }
    return latest_ns;
}
