/* Sampled counters: over time, under groups of kernels, or sample by sample. */
#include <math.h>

#include "base/sort.h"
#include "ledger/curve.h"
#include "views/views.h"

enum { TREND_WIDTH = 40 };

typedef struct {
    int64_t rank;
    int32_t device;
    name_id module, op, kernel, metric;
    uint32_t phase;
} usage_key;

/* A metric while a group's kernels ran. */
typedef struct {
    usage_key key;
    double area;
    int64_t covered_ns, samples, events, device_ns, period_ns;
    size_t counted_to; /* so that a sample under several kernels counts once */
    size_t counted_in; /* the curve that this refers to */
} usage;

typedef struct {
    const question *question;
    table *out;
    unsigned by;
    size_t curves_seen;
    names *names;
    MAP(usage) usages;
} metric_view;

static void put_series(table *out, const trace *whole, int64_t rank, const curve *one)
{
    put_integer(out, rank);
    put_integer_if(out, one->series->device >= 0, one->series->device);
    put_text(out, name_text(whole->names, one->series->key.name));
}

static const char *trend_of(arena *owner, const curve *one)
{
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double means[TREND_WIDTH], top = 0;
    curve_means(one, means, TREND_WIDTH);
    for (int bin = 0; bin < TREND_WIDTH; bin++)
        top = fmax(top, means[bin]);
    text line = {.arena = owner};
    for (int bin = 0; bin < TREND_WIDTH; bin++)
        text_add(&line, levels[lround(7 * fmin(fmax(ratio(means[bin], top), 0), 1))]);
    return text_string(&line);
}

static void list_means(void *context, const ledger *ledger, int64_t rank)
{
    metric_view *view = context;
    curve_list curves = trace_curves(ledger->trace);
    view->curves_seen += curves.count;
    EACH(one, &curves) {
        double least = INFINITY, most = -INFINITY;
        EACH(point, &one->points) {
            least = fmin(least, point->value);
            most = fmax(most, point->value);
        }
        curve_stretch all = curve_between(one, INT64_MIN, INT64_MAX);
        put_series(view->out, ledger->trace, rank, one);
        put_integer(view->out, (int64_t)one->points.count);
        put_real_if(view->out, all.covered_ns > 0, ratio(all.area, (double)all.covered_ns));
        put_real(view->out, least);
        put_real(view->out, most);
        put_text(view->out, one->series->is_percent ? "%" : NULL);
        put_integer_if(view->out, one->points.count > 1, one->period_ns);
        put_text(view->out, trend_of(ledger->trace->arena, one));
    }
}

static void list_samples(void *context, const ledger *ledger, int64_t rank)
{
    metric_view *view = context;
    curve_list curves = trace_curves(ledger->trace);
    view->curves_seen += curves.count;
    EACH(one, &curves) {
        for (size_t at = 0; at < one->points.count && table_rows(view->out) < view->question->limit; at++) {
            put_series(view->out, ledger->trace, rank, one);
            put_integer(view->out, one->points.at[at].time_ns);
            put_known(view->out, at + 1 < one->points.count ? one->points.at[at + 1].time_ns : UNKNOWN);
            put_real(view->out, one->points.at[at].value);
        }
    }
}

static name_id kept_name(metric_view *view, const trace *whole, grouping by, name_id name)
{
    return view->by & by ? names_add(view->names, name_slice(whole->names, name)) : 0;
}

static void add_usage(usage *total, const curve *one, size_t curve_number, const device_event *kernel)
{
    curve_stretch under = curve_between(one, kernel->start_ns, kernel->end_ns);
    if (total->counted_in != curve_number)
        total->counted_to = 0;
    total->counted_in = curve_number;
    total->area += under.area;
    total->covered_ns = add_capped(total->covered_ns, under.covered_ns);
    total->samples += (int64_t)(MAX(under.end, total->counted_to) - MAX(under.first, total->counted_to));
    total->counted_to = MAX(total->counted_to, under.end);
    total->events++;
    total->device_ns = add_capped(total->device_ns, kernel->end_ns - kernel->start_ns);
    total->period_ns = one->period_ns;
}

static void weigh_by_overlap(void *context, const ledger *ledger, int64_t rank)
{
    metric_view *view = context;
    const trace *whole = ledger->trace;
    curve_list curves = trace_curves(whole);
    name_id *metrics = NEW_ARRAY(whole->arena, name_id, curves.count);
    for (size_t at = 0; at < curves.count; at++)
        metrics[at] = names_add(view->names, name_slice(whole->names, curves.at[at].series->key.name));
    for (size_t i = 0; curves.count && i < whole->events.count; i++) {
        const device_event *kernel = &whole->events.at[ledger->order[i]];
        const event_links *found = &ledger->links->events[ledger->order[i]];
        if (kernel->kind == KIND_COPY || !selects_event(&view->question->chosen, ledger, ledger->order[i]))
            continue;
        usage_key key = {rank,
                         kernel->device,
                         kept_name(view, whole, BY_MODULE, found->owner.module),
                         kept_name(view, whole, BY_OP, found->op),
                         kept_name(view, whole, BY_KERNEL, kernel->name),
                         0,
                         view->by & BY_PHASE ? found->owner.phase : 0};
        for (size_t at = 0; at < curves.count; at++) {
            key.metric = metrics[at];
            if (curves.at[at].series->device == kernel->device)
                add_usage(map_row(view->question->scratch, &view->usages, &key), &curves.at[at],
                          view->curves_seen + at + 1, kernel);
        }
    }
    view->curves_seen += curves.count;
}

static int compare_usages(const void *a, const void *b, const void *context)
{
    const usage *x = a, *y = b;
    int order = COMPARE(x->key.rank, y->key.rank);
    order = order ? order : COMPARE(x->key.device, y->key.device);
    order = order ? order : COMPARE(y->device_ns, x->device_ns);
    order = order ? order : names_compare(context, x->key.module, y->key.module);
    order = order ? order : COMPARE(x->key.phase, y->key.phase);
    order = order ? order : names_compare(context, x->key.op, y->key.op);
    order = order ? order : names_compare(context, x->key.kernel, y->key.kernel);
    return order ? order : compare_metric_names(name_text(context, x->key.metric), name_text(context, y->key.metric));
}

static void list_usages(metric_view *view)
{
    table *out = view->out;
    unsigned by = view->by | BY_RANK | BY_DEVICE;
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"metric", COLUMN_TEXT}, {"samples", COLUMN_COUNT}, {"mean", COLUMN_REAL},
                  {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"shorter_than_period", COLUMN_BOOLEAN});
    view->names = names_new(view->question->scratch);
    question_visit(view->question, NEED_METRICS, weigh_by_overlap, view);
    vec_sort(view->question->scratch, &view->usages, compare_usages, view->names);
    EACH(each, &view->usages) {
        const usage_key *key = &each->key;
        site where = {.module = key->module,
                      .op = key->op,
                      .kernel = key->kernel,
                      .device = key->device,
                      .phase = (uint8_t)key->phase};
        put_group_key(out, view->names, &(group_key){.site = where, .rank = (int32_t)key->rank}, by);
        put_text(out, name_text(view->names, key->metric));
        put_integer(out, each->samples);
        put_real_if(out, each->covered_ns > 0, ratio(each->area, (double)each->covered_ns));
        put_integer(out, each->events);
        put_integer(out, each->device_ns);
        put_integer(out, each->device_ns / each->events < each->period_ns);
    }
}

table *view_metrics(const question *question)
{
    metric_view view = {.question = question,
                        .out = table_new(question->answer, "metrics"),
                        .by = question_grouping(question, BY_MODULE | BY_PHASE | BY_OP | BY_KERNEL)};
    bool selects_kernels = question->chosen.steps.count || question->chosen.phases || question->chosen.module;
    if (question->raw && selects_kernels)
        fail(FAIL_USAGE, "a sample has no step, phase or module; drop --raw to weigh samples by the chosen kernels");
    if (question->raw) {
        TABLE_COLUMNS(view.out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"metric", COLUMN_TEXT},
                      {"start_ns", COLUMN_ID}, {"end_ns", COLUMN_ID}, {"value", COLUMN_REAL});
        question_visit(question, NEED_METRICS, list_samples, &view);
    } else if (view.by || selects_kernels) {
        list_usages(&view);
    } else {
        TABLE_COLUMNS(view.out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"metric", COLUMN_TEXT},
                      {"samples", COLUMN_COUNT}, {"mean", COLUMN_REAL}, {"min", COLUMN_REAL}, {"max", COLUMN_REAL},
                      {"unit", COLUMN_TEXT}, {"period_ns", COLUMN_NS}, {"trend", COLUMN_TEXT});
        question_visit(question, NEED_METRICS, list_means, &view);
    }
    if (!view.curves_seen)
        table_note(view.out, "no metrics: on an NVIDIA GPU, record with `nsys profile --gpu-metrics-devices=all`");
    return view.out;
}
