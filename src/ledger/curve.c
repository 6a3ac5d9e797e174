/* Samples are dealt to their series and sorted by time. Each point keeps the area up to it, so the mean over any
 * stretch takes two binary searches. */
#include "ledger/curve.h"

#include "base/number.h"
#include "base/sort.h"
#include "semantics/metric.h"

static size_t main_position(const char *name)
{
    size_t at = 0;
    while (at < MAIN_METRIC_COUNT && strcmp(main_metric_names[at], name) != 0)
        at++;
    return at;
}

int compare_metric_names(const char *a, const char *b)
{
    int order = COMPARE(main_position(a), main_position(b));
    return order ? order : strcmp(a, b);
}

static int compare_points(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const curve_point *)a)->time_ns, ((const curve_point *)b)->time_ns);
}

static int compare_curves(const void *a, const void *b, const void *context)
{
    const series *x = ((const curve *)a)->series, *y = ((const curve *)b)->series;
    int order = COMPARE(x->device, y->device);
    order = order ? order : compare_metric_names(name_text(context, x->key.name), name_text(context, y->key.name));
    return order ? order : COMPARE(x->key.emitter, y->key.emitter);
}

static void integrate(arena *owner, curve *one)
{
    vec_sort(owner, &one->points, compare_points, NULL);
    i64_vec periods = {0};
    for (curve_point *point = one->points.at + 1; point < one->points.at + one->points.count; point++) {
        vec_push(owner, &periods, point->time_ns - point[-1].time_ns);
        point->area = point[-1].area + point[-1].value * (double)vec_last(&periods);
    }
    one->period_ns = median(periods.at, periods.count);
    vec_free(owner, &periods);
}

curve_list trace_curves(const trace *whole)
{
    curve *all = NEW_ARRAY(whole->arena, curve, whole->series.count);
    EACH(each, &whole->samples)
        vec_push(whole->arena, &all[each->series].points, (curve_point){each->time_ns, each->value, 0});
    curve_list curves = {0};
    for (size_t at = 0; at < whole->series.count; at++) {
        if (!all[at].points.count)
            continue;
        all[at].series = &whole->series.at[at];
        integrate(whole->arena, &all[at]);
        vec_push(whole->arena, &curves, all[at]);
    }
    vec_sort(whole->arena, &curves, compare_curves, whole->names);
    return curves;
}

/* The last point at or before a time that is within the curve. */
static size_t point_at(const curve *one, int64_t time_ns)
{
    size_t from = 0;
    for (size_t to = one->points.count; to - from > 1;) {
        size_t middle = from + (to - from) / 2;
        *(one->points.at[middle].time_ns <= time_ns ? &from : &to) = middle;
    }
    return from;
}

curve_stretch curve_between(const curve *one, int64_t from_ns, int64_t to_ns)
{
    from_ns = MAX(from_ns, one->points.at[0].time_ns);
    to_ns = MIN(to_ns, vec_last(&one->points).time_ns);
    if (from_ns >= to_ns)
        return (curve_stretch){0};
    size_t first_at = point_at(one, from_ns), last_at = point_at(one, to_ns - 1);
    const curve_point *first = &one->points.at[first_at], *last = &one->points.at[last_at];
    double area = last->area - first->area + last->value * (double)(to_ns - last->time_ns) -
                  first->value * (double)(from_ns - first->time_ns);
    return (curve_stretch){area, to_ns - from_ns, first_at, last_at + 1};
}

void curve_means(const curve *one, int64_t start_ns, int64_t end_ns, double *means, int bins)
{
    int64_t length_ns = end_ns - start_ns;
    for (int bin = 0; bin < bins; bin++) {
        curve_stretch part = curve_between(one, start_ns + (int64_t)((__int128_t)length_ns * bin / bins),
                                           start_ns + (int64_t)((__int128_t)length_ns * (bin + 1) / bins));
        means[bin] = part.covered_ns ? part.area / (double)part.covered_ns : 0;
    }
}

static int compare_allocations(const void *a, const void *b, const void *context)
{
    (void)context;
    const allocation *x = a, *y = b;
    return x->device != y->device ? COMPARE(x->device, y->device) : COMPARE(x->time_ns, y->time_ns);
}

void settle_allocations(trace *whole)
{
    vec_sort(whole->arena, &whole->allocations, compare_allocations, NULL);
    EACH(each, &whole->allocations)
        if (each->total_bytes == UNKNOWN)
            each->total_bytes =
                add_capped(each > whole->allocations.at && each[-1].device == each->device ? each[-1].total_bytes : 0,
                           each->bytes);
}
