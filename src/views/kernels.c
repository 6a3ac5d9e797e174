/* Device events by name, or one by one. */
#include <math.h>

#include "base/sort.h"
#include "link/geometry.h"
#include "semantics/compiled.h"
#include "semantics/kernel_name.h"
#include "views/replay.h"
#include "views/views.h"

typedef struct {
    const question *question;
    table *out;
} listing;

static void put_op(table *out, const trace *whole, const char *name, uint32_t op)
{
    put_text(out, name || op == NONE ? name : name_text(whole->names, whole->spans.at[op].name));
    put_known(out, op == NONE ? UNKNOWN : whole->spans.at[op].start_ns);
    put_known(out, op == NONE ? UNKNOWN : whole->spans.at[op].end_ns);
}

static void put_geometry(table *out, const links *linked, uint32_t event)
{
    launch_geometry geometry = event_geometry(linked, event);
    dimensions_text spelled;
    put_text(out, spell_dimensions(&spelled, geometry.grid));
    put_text(out, spell_dimensions(&spelled, geometry.block));
    put_known(out, geometry.registers);
    put_known(out, geometry.shared_bytes);
    put_real(out, geometry.occupancy);
    put_integer_if(out, !isnan(geometry.blocks_per_processor),
                   has_small_grid(&linked->trace->events.at[event], &geometry));
}

static void put_compiled(table *out, const links *linked, uint32_t event, text *scratch)
{
    const trace *whole = linked->trace;
    const char *fused = fused_ops_of(name_slice(whole->names, whole->events.at[event].name), scratch);
    /* Older releases call every kernel triton_, and give the full name to its op. */
    put_text(out, fused ? fused : fused_ops_of(name_slice(whole->names, linked->events[event].op), scratch));
    uint32_t region = event_region(linked, event);
    put_text(out, region == NONE ? NULL : name_text(whole->names, whole->spans.at[region].name));
}

static void list_events(void *context, const ledger *ledger, int64_t rank)
{
    const listing *list = context;
    table *out = list->out;
    const trace *whole = ledger->trace;
    text scratch = {.arena = list->question->scratch};
    for (size_t i = 0; i < whole->events.count && table_rows(out) < list->question->limit; i++) {
        uint32_t at = ledger->order[i];
        if (!selects_event(&list->question->chosen, ledger, at))
            continue;
        const device_event *event = &whole->events.at[at];
        const event_links *found = &ledger->links->events[at];
        put_integer(out, rank);
        put_integer(out, event->device);
        put_integer(out, event->stream);
        put_known(out, linked_step_number(ledger->links, found->step));
        put_text(out, name_text(whole->names, event->name));
        put_text(out, kind_names[event->kind]);
        put_integer(out, event->start_ns);
        put_integer(out, event->end_ns);
        put_integer(out, event->end_ns - event->start_ns);
        put_integer(out, ledger->exposed_ns[at]);
        put_text(out, name_text(whole->names, found->owner.module));
        put_text(out, phase_names[found->owner.phase]);
        put_op(out, whole, name_text(whole->names, found->op), event_op(ledger->links, at));
        put_op(out, whole, NULL, event_forward_op(ledger->links, at));
        put_text(out, evidence_names[found->owner.evidence]);
        put_source(out, whole->names, event_source(ledger->sources, at));
        put_geometry(out, ledger->links, at);
        put_compiled(out, ledger->links, at, &scratch);
    }
}

static table *list_each_event(const question *question)
{
    table *out = table_new(question->answer, "kernels");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"stream", COLUMN_ID}, {"step", COLUMN_ID},
                  {"name", COLUMN_TEXT}, {"kind", COLUMN_TEXT}, {"start_ns", COLUMN_ID}, {"end_ns", COLUMN_ID},
                  {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS}, {"module", COLUMN_TEXT}, {"phase", COLUMN_TEXT},
                  {"op", COLUMN_TEXT}, {"op_start_ns", COLUMN_ID}, {"op_end_ns", COLUMN_ID},
                  {"forward_op", COLUMN_TEXT}, {"forward_op_start_ns", COLUMN_ID}, {"forward_op_end_ns", COLUMN_ID},
                  {"evidence", COLUMN_TEXT}, {"source", COLUMN_TEXT}, {"library_source", COLUMN_TEXT});
    TABLE_COLUMNS(out, {"grid", COLUMN_TEXT}, {"block", COLUMN_TEXT}, {"registers", COLUMN_COUNT},
                  {"shared_bytes", COLUMN_BYTES}, {"occupancy", COLUMN_SHARE}, {"small_grid", COLUMN_BOOLEAN},
                  {"fused_ops", COLUMN_TEXT}, {"region", COLUMN_TEXT});
    question_visit(question, NEED_SOURCES | NEED_GEOMETRY, list_events, &(listing){question, out});
    return out;
}

static table *total_by_name(const question *question)
{
    unsigned by = question->by;
    unsigned by_name = by & BY_CLASS ? 0 : BY_KERNEL | BY_KIND;
    rollup *rolled = question_rollup(question, 0, by | by_name, OF_EVENTS | WITH_DURATIONS);
    rollup_sort(rolled, ORDER_BY_DEVICE);
    table *out = table_new(question->answer, "kernels");
    if (by_name)
        table_add_column(out, "name", COLUMN_TEXT);
    by |= by_name & BY_KIND;
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS},
                  {"min_ns", COLUMN_NS}, {"median_ns", COLUMN_NS}, {"max_ns", COLUMN_NS}, {"small_grid_ns", COLUMN_NS});
    if (by_name)
        table_add_column(out, "fused_ops", COLUMN_TEXT);
    text scratch = {.arena = question->scratch};
    critical_columns *on_path = add_critical_columns(out, question, rolled, by | by_name, false);
    EACH(each, &rolled->groups) {
        const i64_vec *durations = &each->durations;
        if (by_name)
            put_text(out, rollup_text(rolled, each->key.site.kernel));
        put_group_key(out, rolled->run->names, &each->key, by);
        put_integer(out, each->sum.events);
        put_integer(out, each->sum.device_ns);
        put_integer(out, each->sum.exposed_ns);
        put_known(out, durations->count ? durations->at[0] : UNKNOWN);
        put_known(out, durations->count ? sorted_median(durations->at, durations->count) : UNKNOWN);
        put_known(out, durations->count ? vec_last(durations) : UNKNOWN);
        put_known(out, group_measure(rolled, each, MEASURE_SMALL_GRID));
        if (by_name)
            put_text(out, fused_ops_of(name_slice(rolled->run->names, each->key.site.kernel), &scratch));
        put_critical(out, on_path, &each->key);
    }
    return out;
}

static table *tabulate(const question *question)
{
    table *out = question->raw ? list_each_event(question) : total_by_name(question);
    note_if_host_only(out, question);
    return out;
}

/* One sentence on the kernels that cannot fill the device; NULL unless they take enough time to matter. */
static const char *describe_small_grids(const step_basis *basis)
{
    const double least_share = 0.01;
    rollup *rolled = question_rollup(&basis->in_steps, 0, BY_KERNEL, OF_COMPUTE);
    rollup_sort(rolled, ORDER_BY_DEVICE);
    const group *longest = NULL;
    int64_t all_ns = 0, longest_ns = 0;
    EACH(each, &rolled->groups) {
        int64_t time_ns = MAX(group_measure(rolled, each, MEASURE_SMALL_GRID), 0);
        all_ns = add_capped(all_ns, time_ns);
        longest = time_ns > longest_ns ? each : longest;
        longest_ns = MAX(time_ns, longest_ns);
    }
    double share = ratio((double)all_ns, (double)basis->sum.device_ns);
    if (!longest || share < least_share)
        return NULL;
    arena *scratch = basis->in_steps.scratch;
    return arena_printf(
        scratch,
        "Kernels whose grids are too small to fill the device take %s (%s of device time). The one that takes most, "
        "%.60s, has blocks for %s of the processors.",
        as_duration(per_step(basis, all_ns)).text, as_percent(share).text,
        short_kernel_name(scratch, rollup_text(rolled, longest->key.site.kernel)),
        as_percent((double)group_measure(rolled, longest, MEASURE_SMALL_GRID_FILLED) / (double)longest_ns).text);
}

static void explain(table *to, const question *question)
{
    step_basis basis = explain_per_step(to, question, tabulate);
    headline_add_text(to, "small_grids", describe_small_grids(&basis));
}

const view kernels_view = {
    .name = "kernels",
    .grouped_by = BY_KERNEL,
    .needs = NEED_DURATIONS | NEED_GEOMETRY,
    .groupings = BY_RANK | BY_STREAM | BY_STEP | BY_MODULE | BY_PHASE | BY_OP | BY_SHAPES | BY_CLASS | BY_SOURCE,
    .further_needs = critical_column_needs,
    .takes_critical = true,
    .takes_raw = true,
    .visits_events = is_raw,
    .takes_work_globs = true,
    .undivided = "min_ns|median_ns|max_ns|critical_ns|slack_ns",
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
