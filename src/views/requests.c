/* Each request of a recording, with all the threads that worked for it. */
#include "base/sort.h"
#include "views/views.h"

typedef struct {
    const span *first;
    int64_t end_ns, op_ns, threads;
    bool is_done;
} request_total;

typedef struct {
    const question *question;
    table *out;
} listing;

static int compare_starts(const void *a, const void *b, const void *context)
{
    (void)context;
    const span *x = ((const request_total *)a)->first, *y = ((const request_total *)b)->first;
    return x && y ? COMPARE(x->start_ns, y->start_ns) : COMPARE(!x, !y);
}

/* The time of the outermost ops, each in its innermost request. */
static void add_op_time(const links *linked, uint32_t *request_plus_one, request_total *all)
{
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position], parent = linked->parent[at], outer_op = linked->op[at];
        const span *each = &linked->trace->spans.at[at];
        if (!request_plus_one[at] && parent != NONE)
            request_plus_one[at] = request_plus_one[parent];
        if (each->kind == SPAN_OP && request_plus_one[at] &&
            (outer_op == NONE || request_plus_one[outer_op] != request_plus_one[at]))
            all[request_plus_one[at] - 1].op_ns =
                add_capped(all[request_plus_one[at] - 1].op_ns, each->end_ns - each->start_ns);
    }
}

static void list_requests(void *context, const ledger *ledger, int64_t rank)
{
    const listing *list = context;
    const trace *whole = ledger->trace;
    size_t count = whole->requests.count, hint = 0;
    if (!count)
        return;
    request_total *all = NEW_ARRAY(whole->arena, request_total, count);
    uint32_t *request_plus_one = NEW_ARRAY(whole->arena, uint32_t, whole->spans.count);
    MAP(request_part) threads = {0};
    EACH(part, &whole->request_parts) {
        const span *each = &whole->spans.at[part->span];
        request_total *total = &all[part->request];
        size_t known = threads.count;
        total->threads += map_intern(whole->arena, &threads, &((request_part){part->request, each->thread})) == known;
        total->end_ns = total->first ? MAX(total->end_ns, each->end_ns) : each->end_ns;
        total->first = total->first && total->first->start_ns <= each->start_ns ? total->first : each;
        total->is_done = whole->requests.at[part->request].is_done;
        request_plus_one[part->span] = part->request + 1;
    }
    add_op_time(ledger->links, request_plus_one, all);
    sort_items(whole->arena, all, count, sizeof *all, compare_starts, NULL);
    for (size_t at = 0; at < count && all[at].first; at++) {
        if (!selects_linked_step(&list->question->chosen, ledger->links, step_of(ledger->links, all[at].first, &hint)))
            continue;
        put_integer(list->out, rank);
        put_integer(list->out, (int64_t)at);
        put_text(list->out, name_text(whole->names, all[at].first->name));
        put_integer(list->out, all[at].threads);
        put_integer(list->out, all[at].first->start_ns);
        put_integer(list->out, all[at].end_ns - all[at].first->start_ns);
        put_integer(list->out, all[at].op_ns);
        put_integer(list->out, !all[at].is_done);
    }
}

static bool always(const question *question)
{
    (void)question;
    return true;
}

static table *tabulate(const question *question)
{
    table *out = table_new(question->answer, "requests");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"request", COLUMN_ID}, {"name", COLUMN_TEXT}, {"threads", COLUMN_COUNT},
                  {"start_ns", COLUMN_ID}, {"duration_ns", COLUMN_NS}, {"op_ns", COLUMN_NS}, {"cut", COLUMN_BOOLEAN});
    question_visit(question, 0, list_requests, &(listing){question, out});
    if (!table_rows(out))
        table_note(out, "no requests: record them with opl_begin(OPL_REQUEST, name)");
    return out;
}

static void explain(table *to, const question *question)
{
    size_t count = table_rows(to);
    int64_t *durations = NEW_ARRAY(question->scratch, int64_t, count), cut = 0;
    for (size_t row = 0; row < count; row++) {
        durations[row] = table_integer(to, row, "duration_ns");
        cut += table_integer(to, row, "cut");
    }
    headline_add_integer(to, "requests", COLUMN_COUNT, (int64_t)count);
    headline_add_integer(to, "cut", COLUMN_COUNT, cut);
    headline_add_integer(to, "median_ns", COLUMN_NS, count ? median(durations, count) : UNKNOWN);
    headline_add_integer(to, "longest_ns", COLUMN_NS, count ? durations[count - 1] : UNKNOWN);
}

const view requests_view = {
    .name = "requests",
    .visits_events = always,
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
