/* The rows of `steps`: each step of each rank, and for the slowest few, how they differ from a typical one. */
#include "base/sort.h"
#include "views/views.h"

static void put_step(table *out, const step_list *list, const listed_step *step)
{
    put_integer(out, step->key.rank);
    put_known(out, step->key.step);
    put_integer_if(out, step->range, step->host_ns);
    put_integer(out, step->events);
    put_integer(out, step->device_ns);
    put_integer(out, step->kind_ns[KIND_COMPUTE] + step->kind_ns[KIND_COMM] + step->kind_ns[KIND_COPY] + step->idle_ns);
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        put_integer(out, step->kind_ns[kind]);
    put_integer(out, step->idle_ns);
    put_text(out, step->range ? name_text(list->run->names, step->range->name) : NULL);
    step_batch batch = step->range ? step->range->batch : (step_batch){0};
    put_text(out, step_kind_names[batch.kind]);
    const char *difference = NULL;
    for (size_t at = 0; at < COUNT_OF(list->slow); at++)
        difference = list->slow[at].step == step ? list->slow[at].difference : difference;
    put_text(out, difference);
    put_integer_if(out, list->run->has_further_captures, step->key.capture);
    put_known(out, step->time_ns);
    put_integer_if(out, batch.requests > 0, batch.requests);
    put_integer_if(out, batch.tokens > 0, batch.tokens);
}

table *tabulate_steps(arena *owner, const step_list *list, size_t first, size_t count)
{
    table *out = table_new(owner, "steps");
    add_grouping_columns(out, BY_RANK | BY_STEP);
    TABLE_COLUMNS(out, {"host_ns", COLUMN_NS}, {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS},
                  {"wall_ns", COLUMN_NS}, {"compute_ns", COLUMN_NS}, {"comm_ns", COLUMN_NS}, {"copy_ns", COLUMN_NS},
                  {"idle_ns", COLUMN_NS}, {"name", COLUMN_TEXT}, {"kind", COLUMN_TEXT}, {"difference", COLUMN_TEXT},
                  {"capture", COLUMN_ID}, {"step_ns", COLUMN_NS}, {"requests", COLUMN_COUNT}, {"tokens", COLUMN_COUNT});
    for (size_t at = first; at < list->order.count && at - first < count; at++)
        put_step(out, list, &list->steps[list->order.at[at]]);
    return out;
}

static table *tabulate(const question *question)
{
    struct question apart = *question;
    apart.scratch = arena_child(question->scratch);
    step_list list = list_steps(&apart);
    table *out = tabulate_steps(question->answer, &list, 0, question->most_steps ? question->most_steps : SIZE_MAX);
    if (!list.has_ranges && !selects_some_steps(&question->chosen))
        table_note(
            out, "no steps: call the profiler's `step()` each iteration, or name a repeating range with --step-range");
    arena_clear(apart.scratch);
    return out;
}

/* Steps of every kind if that is NULL. A step that several ranks ran is one step, with a time from each of them. */
static void put_spread(table *out, const question *question, const table *rows, const char *kind, bool by_host)
{
    i64_vec times = {0};
    MAP(struct {
        int32_t rank;
        int64_t steps;
    }) ranks = {0};
    int64_t steps = 0;
    for (size_t row = 0; row < table_rows(rows); row++) {
        if (!table_has(rows, row, "step") || !table_has(rows, row, "step_ns") ||
            (!by_host && !table_integer(rows, row, "events")) ||
            (kind && strcmp(table_text(rows, row, "kind"), kind) != 0))
            continue;
        vec_push(question->scratch, &times, table_integer(rows, row, "step_ns"));
        int64_t of_rank =
            ++map_row(question->scratch, &ranks, &((int32_t){(int32_t)table_integer(rows, row, "rank")}))->steps;
        steps = MAX(steps, of_rank);
    }
    if (!times.count)
        return;
    put_text(out, kind);
    put_integer(out, steps);
    put_integer(out, (int64_t)ranks.count);
    put_integer(out, median(times.at, times.count));
    put_integer(out, times.at[(times.count * 99 + 99) / 100 - 1]);
    put_integer(out, times.at[0]);
    put_integer(out, vec_last(&times));
}

static void explain(table *to, const question *question)
{
    step_basis basis = find_step_basis(question);
    basis.kind_note = NULL; /* Every kind has its own line here. */
    explain_basis(to, &basis);
    table *out = table_add_detail(to, "spread");
    TABLE_COLUMNS(out, {"kind", COLUMN_TEXT}, {"steps", COLUMN_COUNT}, {"ranks", COLUMN_COUNT},
                  {"median_ns", COLUMN_NS}, {"p99_ns", COLUMN_NS}, {"shortest_ns", COLUMN_NS},
                  {"longest_ns", COLUMN_NS});
    for (step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
        put_spread(out, question, to, step_kind_names[kind], basis.by_host);
}

const view steps_view = {
    .name = "steps",
    .takes_work_globs = true,
    .takes_order = true,
    .tabulate = tabulate,
    .explain = explain,
};
