/* Sampled counters: over time, under groups of kernels, or sample by sample. */
#include "base/sort.h"
#include "ledger/curve.h"
#include "views/views.h"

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
} metric_listing;

static void put_series(table *out, const trace *whole, int64_t rank, const curve *one)
{
    put_integer(out, rank);
    put_integer_if(out, one->series->device >= 0, one->series->device);
    put_text(out, name_text(whole->names, one->series->key.name));
}

static void list_means(metric_listing *list)
{
    static const char *const levels[TREND_LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const run *whole = question_run(list->question, NEED_METRICS);
    text trend = {.arena = list->question->scratch};
    EACH(one, &whole->digests) {
        for (size_t at = 0; selects_digest(&list->question->chosen, *one) && at < (*one)->metrics.count; at++) {
            const metric_curve *each = &(*one)->metrics.at[at];
            put_integer(list->out, (*one)->header.rank);
            put_integer_if(list->out, each->device >= 0, each->device);
            put_text(list->out, name_text(whole->names, each->name));
            put_integer(list->out, each->samples);
            put_real(list->out, each->mean);
            put_real(list->out, each->least);
            put_real(list->out, each->most);
            put_text(list->out, each->is_percent ? "%" : NULL);
            put_integer_if(list->out, each->samples > 1, each->period_ns);
            trend.count = 0;
            for (int point = 0; point < TREND_POINTS; point++)
                text_add(&trend, levels[each->trend[point] % TREND_LEVELS]);
            put_text(list->out, text_string(&trend));
            list->curves_seen++;
        }
    }
}

static void list_samples(void *context, const ledger *ledger, int64_t rank)
{
    metric_listing *list = context;
    curve_list curves = trace_curves(ledger->trace);
    list->curves_seen += curves.count;
    EACH(one, &curves) {
        for (size_t at = 0; at < one->points.count && table_rows(list->out) < list->question->limit; at++) {
            if (is_outside_window(ledger->links, one->points.at[at].time_ns))
                continue;
            put_series(list->out, ledger->trace, rank, one);
            put_integer(list->out, one->points.at[at].time_ns);
            put_known(list->out, at + 1 < one->points.count ? one->points.at[at + 1].time_ns : UNKNOWN);
            put_real(list->out, one->points.at[at].value);
        }
    }
}

static name_id kept_name(metric_listing *list, const trace *whole, grouping by, name_id name)
{
    return list->by & by ? names_add(list->names, name_slice(whole->names, name)) : 0;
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
    metric_listing *list = context;
    const trace *whole = ledger->trace;
    curve_list curves = trace_curves(whole);
    name_id *metrics = NEW_ARRAY(whole->arena, name_id, curves.count);
    for (size_t at = 0; at < curves.count; at++)
        metrics[at] = names_add(list->names, name_slice(whole->names, curves.at[at].series->key.name));
    size_t first = 0; /* Curves and events both come by device, so this moves on to each device's first curve. */
    for (size_t i = 0; curves.count && i < whole->events.count; i++) {
        const device_event *kernel = &whole->events.at[ledger->order[i]];
        const event_links *found = &ledger->links->events[ledger->order[i]];
        if (kernel->kind == KIND_COPY || !selects_event(&list->question->chosen, ledger, ledger->order[i]))
            continue;
        usage_key key = {rank,
                         kernel->device,
                         kept_name(list, whole, BY_MODULE, found->owner.module),
                         kept_name(list, whole, BY_OP, found->op),
                         kept_name(list, whole, BY_KERNEL, kernel->name),
                         0,
                         list->by & BY_PHASE ? found->owner.phase : 0};
        while (first < curves.count && curves.at[first].series->device < kernel->device)
            first++;
        for (size_t at = first; at < curves.count && curves.at[at].series->device == kernel->device; at++) {
            key.metric = metrics[at];
            add_usage(map_row(list->question->scratch, &list->usages, &key), &curves.at[at], list->curves_seen + at + 1,
                      kernel);
        }
    }
    list->curves_seen += curves.count;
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

static void list_usages(metric_listing *list)
{
    table *out = list->out;
    unsigned by = list->by | BY_RANK | BY_DEVICE;
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"metric", COLUMN_TEXT}, {"samples", COLUMN_COUNT}, {"mean", COLUMN_REAL},
                  {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"shorter_than_period", COLUMN_BOOLEAN});
    list->names = names_new(list->question->scratch);
    question_visit(list->question, NEED_METRICS, weigh_by_overlap, list);
    vec_sort(list->question->scratch, &list->usages, compare_usages, list->names);
    EACH(each, &list->usages) {
        const usage_key *key = &each->key;
        site where = {.module = key->module,
                      .op = key->op,
                      .kernel = key->kernel,
                      .device = key->device,
                      .phase = (uint8_t)key->phase};
        put_group_key(out, list->names, &(group_key){.site = where, .rank = (int32_t)key->rank}, by);
        put_text(out, name_text(list->names, key->metric));
        put_integer(out, each->samples);
        put_real_if(out, each->covered_ns > 0, ratio(each->area, (double)each->covered_ns));
        put_integer(out, each->events);
        put_integer(out, each->device_ns);
        put_integer(out, each->device_ns / each->events < each->period_ns);
    }
}

static bool selects_kernels(const question *question)
{
    return selects_some_steps(&question->chosen) || question->chosen.phases || question->chosen.module;
}

/* Digests hold only each metric's mean and curve. */
static bool needs_samples(const question *question)
{
    return question->raw || question->by || selects_kernels(question);
}

static table *tabulate(const question *question)
{
    metric_listing list = {.question = question, .out = table_new(question->answer, "metrics"), .by = question->by};
    if (question->raw && selects_kernels(question))
        fail(FAIL_USAGE, "a sample has no step, phase or module; drop --raw to weigh samples by the chosen kernels");
    if (question->raw) {
        TABLE_COLUMNS(list.out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"metric", COLUMN_TEXT},
                      {"start_ns", COLUMN_ID}, {"end_ns", COLUMN_ID}, {"value", COLUMN_REAL});
        question_visit(question, NEED_METRICS, list_samples, &list);
    } else if (list.by || selects_kernels(question)) {
        list_usages(&list);
    } else {
        TABLE_COLUMNS(list.out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"metric", COLUMN_TEXT},
                      {"samples", COLUMN_COUNT}, {"mean", COLUMN_REAL}, {"min", COLUMN_REAL}, {"max", COLUMN_REAL},
                      {"unit", COLUMN_TEXT}, {"period_ns", COLUMN_NS}, {"trend", COLUMN_TEXT});
        list_means(&list);
    }
    if (!list.curves_seen)
        table_note(list.out,
                   question->has_window
                       ? "no metrics in this --window"
                       : "no metrics: on an NVIDIA GPU, record with `nsys profile --gpu-metrics-devices=all`");
    return list.out;
}

const view metrics_view = {
    .name = "metrics",
    .needs = NEED_METRICS,
    .groupings = BY_MODULE | BY_PHASE | BY_OP | BY_KERNEL,
    .takes_raw = true,
    .refuses_older_digests = true,
    .visits_events = needs_samples,
    .tabulate = tabulate,
};
