/* The rows of `idle`: why devices stood idle, by cause or gap by gap. */
#include "analysis/findings/diagnosis.h"
#include "views/views.h"

typedef struct {
    const question *question;
    const ledger *ledger;
    int64_t rank;
    table *out;
} listing;

static void list_gap(void *context, const gap *found)
{
    const listing *list = context;
    const trace *whole = list->ledger->trace;
    int64_t step = linked_step_number(list->ledger->links, found->longest->step);
    if (!selects_gap_piece(&list->question->chosen, list->ledger, found, found->longest))
        return;
    put_integer(list->out, list->rank);
    put_integer(list->out, whole->events.at[found->event].device);
    put_known(list->out, step);
    put_integer(list->out, found->start_ns);
    put_integer(list->out, found->end_ns - found->start_ns);
    put_text(list->out, cause_names[found->cause]);
    put_text(list->out, detail_names[found->longest->detail]);
    put_text(list->out, name_or_null(whole->names, found->longest->module));
    put_text(list->out, phase_names[found->longest->phase]);
    put_text(list->out, name_or_null(whole->names, gap_holder_name(list->ledger, found)));
    put_source(list->out, whole->names, found->source);
}

static void list_gaps(void *context, const ledger *ledger, int64_t rank)
{
    listing *list = context;
    list->ledger = ledger;
    list->rank = rank;
    visit_gap_totals(ledger, ledger->trace->arena, list_gap, list);
}

static table *list_each_gap(const question *question)
{
    table *out = table_new(question->answer, "idle");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"step", COLUMN_ID}, {"start_ns", COLUMN_ID},
                  {"idle_ns", COLUMN_NS}, {"cause", COLUMN_TEXT}, {"detail", COLUMN_TEXT}, {"module", COLUMN_TEXT},
                  {"phase", COLUMN_TEXT}, {"op", COLUMN_TEXT}, {"source", COLUMN_TEXT},
                  {"library_source", COLUMN_TEXT});
    question_visit(question, NEED_ACTIVITIES | NEED_FRAMES, list_gaps, &(listing){.question = question, .out = out});
    table_sort_falling(out, "idle_ns");
    return out;
}

static table *tabulate(const question *question)
{
    if (question->raw)
        return list_each_gap(question);
    unsigned by = question->by;
    rollup *rolled = question_rollup(question, NEED_FRAMES, by | BY_CAUSE, OF_IDLE);
    rollup_sort(rolled, ORDER_BY_WALL);
    table *out = table_new(question->answer, "idle");
    TABLE_COLUMNS(out, {"cause", COLUMN_TEXT}, {"detail", COLUMN_TEXT});
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"gaps", COLUMN_COUNT}, {"idle_ns", COLUMN_NS});
    EACH(each, &rolled->groups) {
        put_text(out, cause_names[each->key.site.cause]);
        put_text(out, detail_names[each->key.site.detail]);
        put_group_key(out, rolled->run->names, &each->key, by);
        put_integer(out, each->sum.gaps);
        put_integer(out, each->sum.idle_ns);
    }
    note_if_host_only(out, question);
    return out;
}

static void add_longest_gaps(table *to, const step_basis *basis)
{
    enum { LISTED_GAPS = 5 };
    const names *pool = question_run(&basis->in_steps, 0)->names;
    kept_gaps gaps = longest_gaps(&basis->in_steps);
    table *out = table_add_detail(to, "longest_gaps");
    TABLE_COLUMNS(out, {"idle_ns", COLUMN_NS}, {"rank", COLUMN_ID}, {"step", COLUMN_ID}, {"detail", COLUMN_TEXT},
                  {"module", COLUMN_TEXT}, {"op", COLUMN_TEXT}, {"source", COLUMN_TEXT},
                  {"library_source", COLUMN_TEXT});
    gaps.count = MIN(gaps.count, LISTED_GAPS);
    EACH(each, &gaps) {
        put_integer(out, each->gap->idle_ns);
        put_integer(out, each->digest->header.rank);
        put_known(out, digest_step_number(each->digest, each->digest->cells.at[each->gap->cell].key.step));
        put_text(out, each->site->detail ? detail_names[each->site->detail] : cause_names[each->site->cause]);
        put_text(out, name_text(pool, each->site->module));
        put_text(out, name_or_null(pool, each->gap->holder));
        put_source(out, pool, (code_source){each->gap->source, each->gap->library_source});
    }
}

static void explain(table *to, const question *question)
{
    step_basis basis = explain_per_step(to, question, tabulate);
    headline_add_real(to, "idle_share", COLUMN_SHARE, share_of_step(&basis, basis.sum.idle_ns));
    add_longest_gaps(to, &basis);
}

const view idle_view = {
    .name = "idle",
    .grouped_by = BY_CAUSE,
    .needs = NEED_FRAMES,
    .groupings = BY_RANK | BY_DEVICE | BY_STEP | BY_MODULE | BY_PHASE | BY_SOURCE,
    .takes_raw = true,
    .visits_events = is_raw,
    .undivided = "",
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
