/* Host and device time by framework op. */
#include "analysis/counts.h"
#include "analysis/efficiency.h"
#include "views/views.h"

static table *tabulate(const question *question)
{
    unsigned by = BY_OP | question->by;
    rollup *rolled = question_rollup(question, NEED_COSTS, by, OF_EVENTS | OF_HOST);
    rollup_sort(rolled, ORDER_BY_DEVICE);
    table *out = table_new(question->answer, "ops");
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"calls", COLUMN_COUNT}, {"host_ns", COLUMN_NS}, {"host_self_ns", COLUMN_NS},
                  {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"mean_device_ns", COLUMN_NS});
    add_efficiency_columns(out);
    add_roof_columns(out);
    roofline roofs = find_roofline(question, by, false);
    peak_rates peak = find_peak_rates(question);
    count_columns counts = add_count_columns(out, rolled);
    bool any_shapes = false, any_rates = false;
    EACH(each, &rolled->groups) {
        put_group_key(out, rolled->run->names, &each->key, by);
        put_integer(out, each->sum.calls);
        put_integer(out, each->sum.host_ns);
        put_integer(out, each->sum.self_ns);
        put_integer(out, each->sum.events);
        put_integer(out, each->sum.device_ns);
        put_known(out, each->sum.calls ? each->sum.device_ns / each->sum.calls : UNKNOWN);
        efficiency rate = group_efficiency(rolled, each, &peak);
        roof_totals roof = roof_of_group(&roofs, &each->key);
        if (roof.streaming_bytes > 0)
            rate.bytes = add_capped(MAX(rate.bytes, 0), round_capped(roof.streaming_bytes));
        put_efficiency(out, rate);
        put_roof(out, &roof, (double)device_or_self_ns(&each->sum));
        put_counts(out, &counts, rolled, each);
        any_rates |= rate.estimated_ns > 0;
        any_shapes |= each->key.labels.shapes != 0;
    }
    const char *older = any_rates ? digest_made_without(question, NEED_GEOMETRY) : NULL;
    if (older)
        table_note(out, "%s: an older opledger made this digest, so its ops have no roofs", older);
    if (by & BY_SHAPES && !any_shapes)
        table_note(out, "no shapes: record with `record_shapes=True`");
    if (!rolled->sum.calls && rolled->sum.events && rolled->run->digests.at[0]->header.op_hint)
        table_note(out, "no ops: %s", rollup_text(rolled, rolled->run->digests.at[0]->header.op_hint));
    return out;
}

static void explain(table *to, const question *question)
{
    step_basis basis = explain_per_step(to, question, tabulate);
    headline_add_text(to, "efficiency", describe_efficiency(&basis.in_steps));
}

const view ops_view = {
    .name = "ops",
    .grouped_by = BY_OP,
    .needs = NEED_COSTS,
    .groupings = BY_RANK | BY_STREAM | BY_STEP | BY_MODULE | BY_PHASE | BY_OP | BY_SHAPES | BY_KERNEL | BY_KERNELS |
                 BY_PLACE | BY_HASH | BY_NOTES | BY_SOURCE,
    .takes_untimed = true,
    .takes_work_globs = true,
    .undivided = "mean_device_ns",
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
