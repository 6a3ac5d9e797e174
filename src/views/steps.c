/* The rows of `steps`: each step of each rank, and for the slowest few, how they differ from a typical one. */
#include "analysis/basis.h"
#include "analysis/step_difference.h"
#include "base/sort.h"
#include "views/views.h"

/* A step is slow from this many times the median of its rank's steps of the same kind. */
#define SLOW_RATIO 1.1
enum { MOST_EXPLAINED = 3, FEWEST_PEERS = 3 };

typedef struct {
    int64_t rank;
    const char *kind; /* a table's equal texts are one pointer */
} peer_key;

typedef struct {
    uint32_t row, typical_row;
    int64_t time_ns;
} timed_step;

static int compare_times(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const timed_step *)b)->time_ns, ((const timed_step *)a)->time_ns);
}

static group_key key_of_row(const table *rows, size_t row)
{
    return (group_key){.rank = (int32_t)table_integer(rows, row, "rank"),
                       .capture = (uint32_t)table_integer(rows, row, "capture"),
                       .step = table_integer(rows, row, "step")};
}

static void explain_slow_steps(const question *question, table *rows)
{
    MAP(struct peer_group {
        peer_key key;
        VEC(timed_step) steps;
    }) peers = {0};
    for (uint32_t row = 0; row < table_rows(rows); row++) {
        timed_step step = {row, 0, table_integer(rows, row, "step_ns")};
        struct peer_group *same = map_row(
            question->scratch, &peers, &((peer_key){table_integer(rows, row, "rank"), table_text(rows, row, "kind")}));
        if (table_has(rows, row, "step") && step.time_ns)
            vec_push(question->scratch, &same->steps, step);
    }
    VEC(timed_step) slow = {0};
    EACH(same, &peers) {
        vec_sort(question->scratch, &same->steps, compare_times, NULL);
        for (size_t at = 0; same->steps.count >= FEWEST_PEERS && at < MOST_EXPLAINED; at++) {
            const timed_step *step = &same->steps.at[at], *typical = &same->steps.at[same->steps.count / 2];
            if ((double)step->time_ns >= SLOW_RATIO * (double)typical->time_ns)
                vec_push(question->scratch, &slow, (timed_step){step->row, typical->row, step->time_ns});
        }
    }
    vec_sort(question->scratch, &slow, compare_times, NULL);
    slow.count = MIN(slow.count, MOST_EXPLAINED);
    EACH(step, &slow) {
        group_key own = key_of_row(rows, step->row), typical = key_of_row(rows, step->typical_row);
        table_set_text(rows, step->row, "difference", step_difference(question, &own, &typical));
    }
}

static table *tabulate(const question *question)
{
    rollup *rolled = question_rollup(question, 0, BY_RANK | BY_CAPTURE | BY_STEP, OF_ALL);
    MAP(struct range_total {
        group_key key;
        int64_t host_ns;
        name_id name;
        step_batch batch;
    }) ranges = {0};
    MAP(int32_t) ranks_with_steps = {0};
    EACH(one, &rolled->run->digests) {
        EACH(step, &(*one)->steps) {
            group_key key = {.rank = (int32_t)(*one)->header.rank, .capture = (*one)->capture, .step = step->number};
            if (!selects_digest(&question->chosen, *one) ||
                !selects_digest_step(&question->chosen, *one, (uint32_t)(step - (*one)->steps.at)))
                continue;
            map_intern(question->scratch, &rolled->groups, &key);
            map_intern(question->scratch, &ranks_with_steps, &key.rank);
            struct range_total *range = map_row(question->scratch, &ranges, &key);
            range->host_ns += step->host_ns;
            range->name = step->name;
            range->batch = step->batch;
        }
    }
    rollup_sort(rolled, ORDER_BY_KEY);
    step_times times = find_step_times(question, !has_device_events(rolled->run, &question->chosen));

    table *out = table_new(question->answer, "steps");
    add_grouping_columns(out, BY_RANK | BY_STEP);
    TABLE_COLUMNS(out, {"host_ns", COLUMN_NS}, {"events", COLUMN_COUNT}, {"device_ns", COLUMN_NS},
                  {"wall_ns", COLUMN_NS}, {"compute_ns", COLUMN_NS}, {"comm_ns", COLUMN_NS}, {"copy_ns", COLUMN_NS},
                  {"idle_ns", COLUMN_NS}, {"name", COLUMN_TEXT}, {"kind", COLUMN_TEXT}, {"difference", COLUMN_TEXT},
                  {"capture", COLUMN_ID}, {"step_ns", COLUMN_NS}, {"requests", COLUMN_COUNT}, {"tokens", COLUMN_COUNT});
    EACH(each, &rolled->groups) {
        uint32_t range = map_find(&ranges, &each->key);
        /* Ops outside steps would make a row of nothing but zeros. */
        if (range == NONE && !each->sum.events && !each->sum.idle_ns &&
            map_find(&ranks_with_steps, &each->key.rank) != NONE)
            continue;
        put_group_key(out, rolled->run->names, &each->key, BY_RANK | BY_STEP);
        put_known(out, range == NONE ? UNKNOWN : ranges.at[range].host_ns);
        put_integer(out, each->sum.events);
        put_integer(out, each->sum.device_ns);
        put_integer(out, wall_ns(&each->sum));
        for (unsigned kind = 0; kind < KIND_COUNT; kind++)
            put_integer(out, each->sum.kind_ns[kind]);
        put_integer(out, each->sum.idle_ns);
        put_text(out, range == NONE ? NULL : rollup_text(rolled, ranges.at[range].name));
        step_batch batch = range == NONE ? (step_batch){0} : ranges.at[range].batch;
        put_text(out, step_kind_names[batch.kind]);
        put_null(out);
        put_integer_if(out, rolled->run->has_further_captures, each->key.capture);
        uint32_t timed = map_find(&times, &each->key);
        put_known(out, timed == NONE ? UNKNOWN : times.at[timed].time_ns);
        put_integer_if(out, batch.requests > 0, batch.requests);
        put_integer_if(out, batch.tokens > 0, batch.tokens);
    }
    explain_slow_steps(question, out);
    if (!ranges.count && !selects_some_steps(&question->chosen))
        table_note(
            out, "no steps: call the profiler's `step()` each iteration, or name a repeating range with --step-range");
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
