/* Memory copies and fills, by direction or one by one. */
#include "base/sort.h"
#include "views/views.h"

typedef struct {
    const question *question;
    table *out;
} listing;

typedef struct {
    const device_event *copy;
    uint32_t event; /* NONE for a partial copy */
} listed_copy;

static int compare_copies(const void *a, const void *b, const void *context)
{
    (void)context;
    const device_event *x = ((const listed_copy *)a)->copy, *y = ((const listed_copy *)b)->copy;
    int64_t x_ns = x->start_ns != UNKNOWN ? x->start_ns : x->received_ns,
            y_ns = y->start_ns != UNKNOWN ? y->start_ns : y->received_ns;
    return x->device != y->device ? COMPARE(x->device, y->device) : COMPARE(x_ns, y_ns);
}

static void put_copy(table *out, const ledger *ledger, int64_t rank, listed_copy listed)
{
    const device_event *copy = listed.copy;
    bool is_event = listed.event != NONE;
    int64_t received_ns = is_event ? event_received_ns(ledger, listed.event) : copy->received_ns;
    put_integer(out, rank);
    put_integer(out, copy->device);
    put_integer(out, copy->stream);
    put_integer_if(out, copy->task != NONE, copy->task);
    put_text(out, direction_names[copy->direction]);
    put_text(out, host_memory_names[copy->host_memory]);
    put_known(out, copy->bytes);
    put_known(out, received_ns);
    put_known(out, copy->start_ns);
    put_known(out, copy->end_ns);
    put_integer(out, is_event && received_ns != UNKNOWN);
    put_known(out, is_event ? event_wait_ns(ledger, listed.event) : UNKNOWN);
    put_known(out, is_event ? copy->end_ns - copy->start_ns : UNKNOWN);
    put_known(out, is_event ? ledger->exposed_ns[listed.event] : UNKNOWN);
    put_text(out,
             is_event ? name_text(ledger->trace->names, ledger->links->events[listed.event].owner.module) : NO_LAUNCH);
    put_source(out, ledger->trace->names, is_event ? event_source(ledger->sources, listed.event) : (code_source){0});
}

static void list_copies(void *context, const ledger *ledger, int64_t rank)
{
    const listing *list = context;
    const selection *chosen = &list->question->chosen;
    const trace *whole = ledger->trace;
    VEC(listed_copy) copies = {0};
    for (size_t i = 0; i < whole->events.count; i++)
        if (whole->events.at[ledger->order[i]].kind == KIND_COPY && selects_event(chosen, ledger, ledger->order[i]))
            vec_push(whole->arena, &copies, (listed_copy){&whole->events.at[ledger->order[i]], ledger->order[i]});
    EACH(partial, &whole->partial_copies)
        if (selects_linked_step(chosen, ledger->links, NONE) && selects_owner(chosen, NO_LAUNCH, PHASE_UNKNOWN) &&
            (!chosen->op || glob_matches(chosen->op, NO_LAUNCH)) && !chosen->kernel)
            vec_push(whole->arena, &copies, (listed_copy){partial, NONE});
    vec_sort(whole->arena, &copies, compare_copies, NULL);
    for (size_t i = 0; i < copies.count && table_rows(list->out) < list->question->limit; i++)
        put_copy(list->out, ledger, rank, copies.at[i]);
}

static table *list_each_copy(const question *question)
{
    table *out = table_new(question->answer, "copies");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"device", COLUMN_ID}, {"stream", COLUMN_ID}, {"task", COLUMN_ID},
                  {"direction", COLUMN_TEXT}, {"memory", COLUMN_TEXT}, {"bytes", COLUMN_BYTES},
                  {"received_ns", COLUMN_ID}, {"start_ns", COLUMN_ID}, {"end_ns", COLUMN_ID},
                  {"complete", COLUMN_BOOLEAN}, {"wait_ns", COLUMN_NS}, {"device_ns", COLUMN_NS},
                  {"exposed_ns", COLUMN_NS}, {"module", COLUMN_TEXT}, {"source", COLUMN_TEXT},
                  {"library_source", COLUMN_TEXT});
    question_visit(question, NEED_SOURCES, list_copies, &(listing){question, out});
    return out;
}

/* For each row, the module with most of its device time. */
static name_id *main_modules(const question *question, const rollup *rows, unsigned by)
{
    name_id *modules = NEW_ARRAY(question->scratch, name_id, rows->groups.count);
    rollup *parts = question_rollup(question, 0, by | BY_MODULE, OF_COPIES);
    rollup_sort(parts, ORDER_BY_DEVICE);
    EACH(part, &parts->groups) {
        group_key key = part->key;
        key.site.module = 0;
        name_id *module = &modules[map_find(&rows->groups, &key)];
        *module = *module ? *module : part->key.site.module;
    }
    return modules;
}

static table *total_by_direction(const question *question)
{
    unsigned by = BY_DIRECTION | question->by;
    rollup *rolled = question_rollup(question, 0, by, OF_COPIES);
    const name_id *modules = by & BY_MODULE ? NULL : main_modules(question, rolled, by);
    const rollup *by_memory = question_rollup(question, 0, by | BY_HOST_MEMORY, OF_COPIES);
    rollup_sort(rolled, ORDER_BY_DEVICE);

    table *out = table_new(question->answer, "copies");
    add_grouping_columns(out, by);
    TABLE_COLUMNS(out, {"events", COLUMN_COUNT}, {"bytes", COLUMN_BYTES}, {"device_ns", COLUMN_NS},
                  {"wait_ns", COLUMN_NS}, {"exposed_ns", COLUMN_NS}, {"gb_per_s", COLUMN_REAL},
                  {"pageable_events", COLUMN_COUNT}, {"pinned_events", COLUMN_COUNT});
    if (modules)
        table_add_column(out, "main_module", COLUMN_TEXT);
    EACH(each, &rolled->groups) {
        int64_t bytes = group_measure(rolled, each, MEASURE_BYTES);
        put_group_key(out, rolled->run->names, &each->key, by);
        put_integer(out, each->sum.events);
        put_known(out, bytes);
        put_integer(out, each->sum.device_ns);
        put_known(out, group_measure(rolled, each, MEASURE_WAIT));
        put_integer(out, each->sum.exposed_ns);
        put_real_if(out, bytes != UNKNOWN && each->sum.device_ns, ratio((double)bytes, (double)each->sum.device_ns));
        for (unsigned memory = HOST_MEMORY_PAGEABLE; memory <= HOST_MEMORY_PINNED; memory++) {
            group_key key = each->key;
            key.site.host_memory = (uint8_t)memory;
            uint32_t at =
                by & BY_HOST_MEMORY && each->key.site.host_memory != memory ? NONE : map_find(&by_memory->groups, &key);
            put_integer(out, at == NONE ? 0 : by_memory->groups.at[at].sum.events);
        }
        if (modules)
            put_text(out, rollup_text(rolled, modules[each->id]));
    }
    return out;
}

static table *tabulate(const question *question)
{
    table *out = question->raw ? list_each_copy(question) : total_by_direction(question);
    note_if_host_only(out, question);
    return out;
}

static void explain(table *to, const question *question)
{
    explain_per_step(to, question, tabulate);
}

const view copies_view = {
    .name = "copies",
    .groupings = BY_RANK | BY_STREAM | BY_DEVICE | BY_STEP | BY_MODULE | BY_PHASE | BY_OP | BY_HOST_MEMORY | BY_SOURCE,
    .takes_raw = true,
    .visits_events = is_raw,
    .takes_work_globs = true,
    .undivided = "",
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
