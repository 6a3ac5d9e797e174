/* What a trace shows of its own machine: how slow its host is, and how long its device takes to start work. */
#include "base/sort.h"
#include "graph/builder.h"
#include "ledger/syncs.h"

/* This many samples place a quantile well, and fewer than the least do not place it at all. */
enum { MOST_SAMPLES = 4096, FEWEST_SAMPLES = 20 };

/* A device starts a queued kernel about 1 us after the one before it, and never needs more than a few. */
enum { USUAL_QUEUE_GAP_NS = 1000, LONGEST_QUEUE_GAP_NS = 5000 };

static int64_t quantile(i64_vec *samples, double share, size_t fewest)
{
    if (samples->count < fewest)
        return UNKNOWN;
    sort_integers(samples->at, samples->count);
    return samples->at[(size_t)(share * (double)(samples->count - 1))];
}

void measure_host(builder *state)
{
    const links *linked = state->links;
    const span *spans = state->trace->spans.at;
    i64_vec unwinds = {0}, launches = {0};
    /* A stride that is odd does not fall in step with ops that come in pairs. */
    size_t count = linked->sorted.count, stride = count / (4 * MOST_SAMPLES) | 1;
    for (size_t position = 0; position + 1 < count; position += stride) {
        uint32_t at = linked->sorted.order[position], parent = linked->parent[at];
        const span *each = &spans[at], *next = &spans[linked->sorted.order[position + 1]];
        if (kind_of_call(state, each) == CALL_KERNEL_LAUNCH)
            vec_push(state->scratch, &launches, each->end_ns - each->start_ns);
        else if (each->kind == SPAN_OP && parent != NONE && spans[parent].kind == SPAN_OP &&
                 next->start_ns >= spans[parent].end_ns && each->end_ns <= spans[parent].end_ns)
            vec_push(state->scratch, &unwinds, spans[parent].end_ns - each->end_ns);
    }
    int64_t unwind_ns = quantile(&unwinds, 0.25, FEWEST_SAMPLES), launch_ns = quantile(&launches, 0.5, FEWEST_SAMPLES);
    /* Older profilers round times to microseconds, which is too coarse for the first. */
    bool is_rounded = unwind_ns % 1000 == 0;
    double slowness = host_slowness(unwind_ns == UNKNOWN || is_rounded ? 0 : (double)unwind_ns,
                                    launch_ns == UNKNOWN ? 0 : (double)launch_ns);
    state->costs =
        costs_of_profiler(state->trace->profiler, state->trace->capture_options, state->facts.has_events, slowness);
    if (state->trace->has_borrowed_frames)
        state->costs.frame_ns = 0;
    /* It is emit_nvtx that makes ops dear. A range that the program pushes itself costs our recorder next to nothing.
     */
    if (trace_is_recording(state->trace) && !trace_has_ops(state->trace))
        state->costs.op_ns = state->costs.loader_op_ns = 0;
    state->facts.host_slowness = (float)slowness;
}

void measure_lags(builder *state)
{
    const trace *whole = state->trace;
    i64_vec lags = {0}, gaps = {0};
    size_t stride = whole->events.count / MOST_SAMPLES | 1;
    int64_t busy_until_ns = INT64_MIN, least_lag_ns = INT64_MAX;
    for (size_t position = 0; position < whole->events.count; position++) {
        uint32_t at = state->ledger->order[position], launch = state->links->events[at].launch;
        const device_event *event = &whole->events.at[at];
        const device_event *before = position ? &whole->events.at[state->ledger->order[position - 1]] : NULL;
        if (before && before->device != event->device)
            busy_until_ns = INT64_MIN;
        if (launch != NONE) {
            const span *call = &whole->spans.at[launch];
            int64_t lag_ns = event->start_ns - MIN(MAX(event->start_ns, call->start_ns), call->end_ns);
            bool was_idle = event->start_ns - LONGEST_QUEUE_GAP_NS > busy_until_ns;
            least_lag_ns = MIN(least_lag_ns, lag_ns);
            if (was_idle && lag_ns < LONGEST_LAG_NS && (lags.count < MOST_SAMPLES || position % stride == 0))
                vec_push(state->scratch, &lags, lag_ns);
            else if (!was_idle && position % stride == 0 && before->stream == event->stream &&
                     lag_ns > LONGEST_QUEUE_GAP_NS)
                vec_push(state->scratch, &gaps, MAX(event->start_ns - before->end_ns, 0));
        }
        busy_until_ns = MAX(busy_until_ns, event->end_ns);
    }
    /* A device that is idle can also be late for reasons of its own, so the lower quartile is the plain case. */
    int64_t lag_ns = quantile(&lags, 0.25, 1), gap_ns = quantile(&gaps, 0.5, FEWEST_SAMPLES);
    state->usual_launch_lag_ns = lag_ns != UNKNOWN ? lag_ns : MIN(least_lag_ns, 0);
    state->usual_queue_gap_ns = gap_ns != UNKNOWN ? gap_ns : USUAL_QUEUE_GAP_NS;
    state->clock_margin_ns = CLOCK_MARGIN_NS + MAX(state->usual_launch_lag_ns, 0);
}
