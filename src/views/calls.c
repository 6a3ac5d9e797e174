/* The per-call report: calls merged by hash or else name, by shapes and by device. */
#include "analysis/counts.h"
#include "base/sort.h"
#include "views/views.h"

#define MERGED_BY (BY_CALL | BY_SHAPES | BY_PLACE)

typedef struct {
    name_id op, notes;
    bool notes_differ;
} call_name;

int64_t stated_total_ns(const question *question, const char *device)
{
    const run *whole = question_run(question, 0);
    int64_t total_ns = 0;
    EACH(one, &whole->digests) {
        if (!selects_digest(&question->chosen, *one))
            continue;
        int64_t longest_ns = 0;
        EACH(stated, &(*one)->stated_totals)
            if (!device || !strcmp(name_text(whole->names, stated->device), device))
                longest_ns = MAX(longest_ns, stated->total_ns);
        total_ns = add_capped(total_ns, longest_ns);
        EACH(step, &(*one)->steps)
            total_ns = add_capped(
                total_ns,
                selects_digest_step(&question->chosen, *one, (uint32_t)(step - (*one)->steps.at)) ? step->host_ns : 0);
    }
    return total_ns;
}

static int64_t duration_of(const totals *sum)
{
    return sum->events ? sum->device_ns : sum->host_ns;
}

static int compare_durations(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(duration_of(&((const group *)b)->sum), duration_of(&((const group *)a)->sum));
}

/* Of the ops that one row merges: the longest's name, and their attributes if all agree. */
static call_name *find_labels(const question *question, const rollup *merged)
{
    call_name *labels = NEW_ARRAY(question->scratch, call_name, merged->groups.count);
    rollup *parts =
        question_rollup(question, 0, BY_OP | BY_HASH | BY_SHAPES | BY_PLACE | BY_NOTES, OF_EVENTS | OF_HOST);
    rollup_sort(parts, ORDER_BY_DEVICE);
    EACH(part, &parts->groups) {
        group_key key = masked_key(&part->key.site, &part->key.labels, MERGED_BY);
        call_name *label = &labels[map_find(&merged->groups, &key)];
        if (!label->op)
            *label = (call_name){part->key.site.op, part->key.labels.notes, false};
        label->notes_differ |= label->notes != part->key.labels.notes;
    }
    return labels;
}

static table *tabulate(const question *question)
{
    rollup *rolled = question_rollup(question, 0, MERGED_BY, OF_EVENTS | OF_HOST);
    const call_name *labels = find_labels(question, rolled);
    rollup_sort(rolled, ORDER_BY_DEVICE);
    vec_sort(question->scratch, &rolled->groups, compare_durations, NULL);
    int64_t whole_ns = stated_total_ns(question, NULL);
    whole_ns = whole_ns ? whole_ns : rolled->sum.events ? rolled->sum.device_ns : rolled->sum.self_ns;

    table *out = table_new(question->answer, "calls");
    if (rolled->groups.count && duration_of(&rolled->groups.at[0].sum) > whole_ns)
        table_note(out,
                   "a row that is longer than the run's total has no share: it holds work outside the steps, or the "
                   "host's time where the total is a device's");
    TABLE_COLUMNS(out, {"name", COLUMN_TEXT}, {"duration_ns", COLUMN_NS}, {"share", COLUMN_SHARE},
                  {"calls", COLUMN_COUNT}, {"mean_ns", COLUMN_NS}, {"device", COLUMN_TEXT}, {"shapes", COLUMN_TEXT},
                  {"hash", COLUMN_TEXT}, {"attributes", COLUMN_TEXT}, {"device_total_ns", COLUMN_NS});
    count_columns counts = add_count_columns(out, rolled);
    MAP(struct {
        name_id place;
        int64_t total_ns;
    }) device_totals = {0};
    EACH(each, &rolled->groups) {
        const call_labels *where = &each->key.labels;
        size_t known = device_totals.count;
        uint32_t device = map_intern(question->scratch, &device_totals, &where->place);
        if (device == known)
            device_totals.at[device].total_ns = stated_total_ns(question, rollup_text(rolled, where->place));
        put_text(out, rollup_text(rolled, labels[each->id].op));
        put_integer(out, duration_of(&each->sum));
        put_real_if(out, duration_of(&each->sum) <= whole_ns, ratio((double)duration_of(&each->sum), (double)whole_ns));
        put_integer(out, each->sum.calls);
        put_known(out, each->sum.calls ? duration_of(&each->sum) / each->sum.calls : UNKNOWN);
        put_text(out, name_or_null(rolled->run->names, where->place));
        put_text(out, name_or_null(rolled->run->names, where->shapes));
        put_text(out, name_or_null(rolled->run->names, where->hash));
        put_text(out, labels[each->id].notes_differ ? NULL : name_or_null(rolled->run->names, labels[each->id].notes));
        put_integer_if(out, device_totals.at[device].total_ns > 0, device_totals.at[device].total_ns);
        put_counts(out, &counts, rolled, each);
    }
    EACH(one, &rolled->run->digests)
        EACH(each, &(*one)->configuration)
            table_note(out, "configuration: %s: %s", rollup_text(rolled, each->key), rollup_text(rolled, each->text));
    return out;
}

static void explain(table *to, const question *question)
{
    step_basis basis = find_step_basis(question);
    explain_basis(to, &basis);
}

const view calls_view = {
    .name = "calls",
    .grouped_by = MERGED_BY,
    .takes_untimed = true,
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
