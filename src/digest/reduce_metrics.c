/* Each sampled counter as a mean and a coarse curve. --window keeps the samples that start in it. The cost is a sort of
 * the samples, and what is kept does not grow with their number. */
#include <math.h>

#include "base/number.h"
#include "digest/reducer.h"
#include "ledger/curve.h"

static void find_trend(const curve *one, metric_curve *kept)
{
    double means[TREND_POINTS], top = 0;
    curve_means(one, kept->start_ns, kept->end_ns, means, TREND_POINTS);
    for (int at = 0; at < TREND_POINTS; at++)
        top = fmax(top, means[at]);
    for (int at = 0; at < TREND_POINTS; at++)
        kept->trend[at] = (uint8_t)lround((TREND_LEVELS - 1) * fmin(fmax(ratio(means[at], top), 0), 1));
}

void reduce_metrics(reducer *state)
{
    const links *linked = state->links;
    curve_list curves = trace_curves(state->trace);
    EACH(one, &curves) {
        metric_curve kept = {.name = one->series->key.name,
                             .device = one->series->device,
                             .period_ns = one->period_ns,
                             .least = INFINITY,
                             .most = -INFINITY,
                             .is_percent = one->series->is_percent};
        EACH(point, &one->points) {
            if (is_outside_window(linked, point->time_ns))
                continue;
            kept.start_ns = kept.samples++ ? kept.start_ns : point->time_ns;
            kept.least = fmin(kept.least, point->value);
            kept.most = fmax(kept.most, point->value);
        }
        if (!kept.samples)
            continue;
        kept.end_ns = MIN(vec_last(&one->points).time_ns, linked->has_window ? linked->window_to_ns : INT64_MAX);
        curve_stretch all = curve_between(one, kept.start_ns, kept.end_ns);
        kept.mean = all.covered_ns > 0 ? all.area / (double)all.covered_ns : NAN;
        curve_means(one, kept.start_ns, kept.end_ns, kept.means, CURVE_POINTS);
        find_trend(one, &kept);
        vec_push(state->arena, &state->out->digest.metrics, kept);
    }
}
