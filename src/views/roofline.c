/* The rows of `roofline`: each op and set of shapes, by the time that it loses against its roof. */
#include <math.h>

#include "analysis/efficiency.h"
#include "base/sort.h"
#include "views/views.h"

enum { UNCOUNTED_OPS = 3 };

/* Only the first remark that holds for most of a row's time is shown. */
static const char *const remark_words[REMARK_COUNT] = {
    [REMARK_PAST_ROOF] = "past the roof",
    [REMARK_ROUGH] = "rough count",
    [REMARK_CACHED] = "from cache",
    [REMARK_TINY] = "too little work",
    [REMARK_NO_TENSOR_CORES] = "no tensor cores",
    [REMARK_SMALL_GRID] = "small grid",
};

static const char *remark_on(const roof_totals *sum)
{
    for (roof_remark remark = 0; remark < REMARK_COUNT; remark++)
        if (covers_most(sum->remark_ns[remark], sum->time_ns))
            return remark_words[remark];
    return NULL;
}

static int compare_rows(const void *a, const void *b, const void *context)
{
    const roof_row *x = a, *y = b;
    int order = COMPARE(round_capped(lost_ns(&y->sum)), round_capped(lost_ns(&x->sum)));
    order = order ? order : COMPARE(y->sum.time_ns, x->sum.time_ns);
    order = order ? order : names_compare(context, x->key.form.op, y->key.form.op);
    order = order ? order : names_compare(context, x->key.form.shapes, y->key.form.shapes);
    order = order ? order : COMPARE(x->key.form.flops, y->key.form.flops);
    order = order ? order : COMPARE(x->key.form.bytes, y->key.form.bytes);
    return order ? order : compare_group_keys(&x->key.key, &y->key.key, context);
}

static void put_row(table *out, const names *pool, const roof_row *row, unsigned by)
{
    const call_form *form = &row->key.form;
    const roof_totals *sum = &row->sum;
    put_text(out, name_text(pool, form->op));
    put_text(out, name_text(pool, form->shapes));
    put_group_key(out, pool, &row->key.key, by);
    put_text(out, name_or_null(pool, form->type));
    put_integer_if(out, form->m > 0, form->batch);
    put_integer_if(out, form->m > 0, form->m);
    put_integer_if(out, form->m > 0, form->n);
    put_integer_if(out, form->m > 0, form->k);
    put_integer(out, round_capped(sum->calls));
    put_integer(out, round_capped(sum->time_ns));
    put_integer(out, round_capped(sum->flops));
    put_integer_if(out, sum->bytes > 0, round_capped(sum->bytes));
    put_real(out, sum->flops / sum->time_ns / 1000);
    put_real_if(out, sum->bytes > 0, sum->bytes / sum->time_ns);
    put_roof(out, sum, sum->time_ns);
    put_text(out, remark_on(sum));
}

static void add_notes(table *out, const question *question, const roofline *found)
{
    const roof_totals *sum = &found->sum;
    double past_ns = sum->remark_ns[REMARK_PAST_ROOF];
    const char *older = digest_made_without(question, NEED_GEOMETRY);
    if (older)
        table_note(out, "%s: an older opledger made this digest, so it has no part in the roofline", older);
    else if (!found->rows.count)
        table_note(out, "no op here has shapes and a formula: record with `record_shapes=True`, and without graphs");
    else if (sum->bytes <= 0)
        table_note(out,
                   "the shapes have no element types, so their bytes are unknown; PyTorch's profiler records them");
    else if (judged_ns(sum) + past_ns < sum->time_ns)
        table_note(out, "%s of these ops' time has no roof, since %s; give --peak-tflops and --peak-gbps",
                   as_percent(1 - (judged_ns(sum) + past_ns) / sum->time_ns).text,
                   find_peak_rates(question).model ? "the table of devices lacks a peak for their type"
                                                   : "opledger does not know this device's peaks");
    if (past_ns > 0)
        table_note(out,
                   "%s of these ops' time has no share of a roof, since they ran faster than it allows: they skip "
                   "work that their shapes do not show, or a peak is too low",
                   as_percent(past_ns / sum->time_ns).text);
}

static void add_peaks(table *to, const question *question, const roofline *found)
{
    peak_rates peak = find_peak_rates(question);
    double time_ns[PRECISION_COUNT] = {0};
    EACH(row, &found->rows)
        time_ns[row->key.form.precision] += row->key.form.is_matrix ? row->sum.time_ns : 0;
    headline_add_text(to, "model", peak.model);
    headline_add_real(to, "peak_gbps", COLUMN_REAL, peak.bytes_per_ns > 0 ? peak.bytes_per_ns : NAN);
    table *out = table_add_detail(to, "peaks");
    TABLE_COLUMNS(out, {"bits", COLUMN_ID}, {"peak_tflops", COLUMN_REAL});
    static const int bits[PRECISION_COUNT] = {
        [PRECISION_4] = 4, [PRECISION_8] = 8, [PRECISION_16] = 16, [PRECISION_32] = 32, [PRECISION_64] = 64};
    for (precision of = 0; of < PRECISION_COUNT; of++) {
        if (peak.flops_per_ns[of] > 0 &&
            (time_ns[of] > 0 || (of == PRECISION_16 && found->of_matrix_ops.time_ns <= 0))) {
            put_integer(out, bits[of]);
            put_real(out, peak.flops_per_ns[of] / 1000);
        }
    }
}

static table *tabulate(const question *question)
{
    roofline found = find_roofline(question, question->by, true);
    const run *whole = question_run(question, 0);
    vec_sort(question->scratch, &found.rows, compare_rows, whole->names);
    table *out = table_new(question->answer, "roofline");
    TABLE_COLUMNS(out, {"op", COLUMN_TEXT}, {"shapes", COLUMN_TEXT});
    add_grouping_columns(out, question->by);
    TABLE_COLUMNS(
        out, {"type", COLUMN_TEXT}, {"batch", COLUMN_ID}, {"m", COLUMN_ID}, {"n", COLUMN_ID}, {"k", COLUMN_ID},
        {"calls", COLUMN_COUNT}, {has_device_events(whole, &question->chosen) ? "device_ns" : "host_ns", COLUMN_NS},
        {"flops", COLUMN_COUNT}, {"tensor_bytes", COLUMN_BYTES}, {"tflops", COLUMN_REAL}, {"gb_per_s", COLUMN_REAL});
    add_roof_columns(out);
    table_add_column(out, "remark", COLUMN_TEXT);
    EACH(row, &found.rows)
        put_row(out, whole->names, row, question->by);
    add_peaks(out, question, &found);
    add_notes(out, question, &found);
    return out;
}

/* The ops with most device time that no row covers. */
static void add_uncounted(table *to, const step_basis *basis)
{
    const rollup *ops = question_rollup(&basis->in_steps, 0, BY_OP, OF_COMPUTE | OF_COPIES);
    roofline counted = find_roofline(&basis->in_steps, BY_OP, false);
    table *out = table_add_detail(to, "uncounted");
    TABLE_COLUMNS(out, {"op", COLUMN_TEXT}, {"device_ns", COLUMN_NS});
    EACH(each, &ops->groups) {
        int64_t left_ns = each->sum.device_ns - round_capped(roof_of_group(&counted, &each->key).time_ns);
        if (left_ns <= 0)
            continue;
        put_text(out, rollup_text(ops, each->key.site.op));
        put_integer(out, per_step_ns(basis, left_ns));
    }
    table_sort_falling(out, "device_ns");
    table_keep_first(out, UNCOUNTED_OPS);
}

static void explain(table *to, const question *question)
{
    step_basis basis = explain_per_step(to, question, tabulate);
    roof_totals sum = find_roofline(&basis.in_steps, 0, false).sum;
    headline_add_real(to, "covered_share", COLUMN_SHARE,
                      fmin(ratio(sum.time_ns, (double)device_or_self_ns(&basis.sum)), 1));
    headline_add_integer(to, "lost_ns", COLUMN_NS, per_step_ns(&basis, round_capped(lost_ns(&sum))));
    table *out = table_add_detail(to, "bounds");
    TABLE_COLUMNS(out, {"bound_by", COLUMN_TEXT}, {"time_ns", COLUMN_NS}, {"roof_share", COLUMN_SHARE});
    for (roof_bound bound = 0; bound < BOUND_COUNT; bound++) {
        if (sum.bound_ns[bound] <= 0)
            continue;
        put_text(out, bound_names[bound]);
        put_integer(out, per_step_ns(&basis, round_capped(sum.bound_ns[bound])));
        put_real(out, sum.roof_ns[bound] / sum.bound_ns[bound]);
    }
    add_uncounted(to, &basis);
}

const view roofline_view = {
    .name = "roofline",
    .grouped_by = BY_OP,
    .needs = NEED_COSTS | NEED_GEOMETRY,
    .groupings = BY_RANK | BY_STEP | BY_MODULE | BY_PHASE | BY_KERNEL,
    .takes_untimed = true,
    .refuses_older_digests = true,
    .takes_work_globs = true,
    .undivided = "",
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
