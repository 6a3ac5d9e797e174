/* The report of one run: its aggregates, and its timeline. */
#include <inttypes.h>
#include <math.h>

#include "analysis/matching.h"
#include "analysis/tree.h"
#include "io/rows.h"
#include "report/page.h"
#include "report/report.h"
#include "semantics/kernel_name.h"
#include "views/memory/memory.h"
#include "views/overview.h"
#include "views/views.h"

/* What keeps the file small, whatever the trace. */
enum {
    TREE_BYTES = 900000,
    WAIT_COLUMNS = 64,
    WAIT_RANKS = 128,
    CURVE_RANKS = 4,
    MOST_STEPS = 2000,
    MOST_CURVES = 120,
    MOST_DRAWN_PROCESSES = 8
};

/* The page folds layers by this column, so that it agrees with the terminal. It is null where nothing folds. */
static void put_folded(table *out, const module_tree *tree, const char *module)
{
    const char *folded = folded_path(out->arena, tree, module);
    put_text(out, strcmp(folded, module) != 0 ? folded : NULL);
}

/* The largest rows as they are, and the rest added up by module or, when even those are too many, by phase. */
static table *icicle_rows(const step_basis *basis)
{
    const question *question = &basis->in_steps;
    const table *rows = view_breakdown(question);
    const char **kernels = NEW_ARRAY(question->scratch, const char *, table_rows(rows));
    for (size_t row = 0; row < table_rows(rows); row++)
        kernels[row] = table_text(rows, row, "kernel");
    kernels = short_kernel_names(question->scratch, kernels, table_rows(rows));
    table *out = table_new(question->scratch, "tree");
    table_add_columns(out, rows->columns.at, rows->columns.count);
    table_add_column(out, "folded", COLUMN_TEXT);
    const module_tree *tree = build_module_tree(basis, false);
    MAP(struct rest {
        struct rest_key {
            const char *module, *phase;
        } key;
        int64_t time_ns;
    }) rests = {0};
    size_t bytes = 0;
    for (size_t row = 0; row < table_rows(rows); row++) {
        struct rest_key key = {table_text(rows, row, "module"), table_text(rows, row, "phase")};
        if (bytes >= TREE_BYTES / 2) {
            bytes += map_find(&rests, &key) == NONE ? 2 * strlen(key.module) + 100 : 0;
            key.module = bytes < TREE_BYTES || map_find(&rests, &key) != NONE ? key.module : "(other)";
            map_row(question->scratch, &rests, &key)->time_ns += table_integer(rows, row, "time_ns");
            continue;
        }
        put_text(out, key.module);
        put_text(out, key.phase);
        put_text(out, table_text(rows, row, "op"));
        put_text(out, table_has(rows, row, "kernel") ? kernels[row] : NULL);
        put_integer(out, table_integer(rows, row, "time_ns"));
        put_folded(out, tree, key.module);
        bytes += row_bytes(out, table_rows(out) - 1);
    }
    EACH(each, &rests) {
        put_text(out, each->key.module);
        put_text(out, each->key.phase);
        put_text(out, "(other)");
        put_null(out);
        put_integer(out, each->time_ns);
        put_folded(out, tree, each->key.module);
    }
    return out;
}

/* What each column of the heat map holds. Its step and its type are null unless all its collectives share them. */
static void add_wait_columns(table *to, const standings *all, int64_t width)
{
    table *out = table_add_detail(to, "columns");
    TABLE_COLUMNS(out, {"first", COLUMN_ID}, {"step", COLUMN_ID}, {"type", COLUMN_TEXT});
    for (int64_t first = 0; first < all->matched; first += width) {
        const struct matched_collective *one = &all->collectives.at[first];
        bool shares_step = one->step != UNKNOWN, shares_type = one->type != COLLECTIVE_UNKNOWN;
        for (int64_t at = first; at < MIN(first + width, all->matched); at++) {
            shares_step &= all->collectives.at[at].step == one->step;
            shares_type &= all->collectives.at[at].type == one->type;
        }
        put_integer(out, first);
        put_integer_if(out, shares_step, one->step);
        put_text(out, shares_type ? collective_names[one->type] : NULL);
    }
}

static table *wait_rows(const question *question)
{
    const standings *all = match_collectives(question);
    table *out = table_new(question->scratch, "waits");
    TABLE_COLUMNS(out, {"rank", COLUMN_ID}, {"first", COLUMN_ID}, {"last", COLUMN_ID}, {"wait_ns", COLUMN_NS});
    int64_t width = (all->matched + WAIT_COLUMNS - 1) / WAIT_COLUMNS;
    add_wait_columns(out, all, width);
    size_t ranks = 0;
    EACH(one, &all->ranks) {
        if (!one->waits.count || !number_set_has(&question->chosen.ranks, one->rank) || ++ranks > WAIT_RANKS)
            continue;
        for (size_t at = 0; at < one->waits.count;) {
            int64_t first = one->waits.at[at].collective / width * width, wait_ns = 0;
            for (; at < one->waits.count && one->waits.at[at].collective < first + width; at++)
                wait_ns = add_capped(wait_ns, one->waits.at[at].wait_ns);
            put_integer(out, one->rank);
            put_integer(out, first);
            put_integer(out, MIN(first + width, all->matched) - 1);
            put_integer(out, wait_ns);
        }
    }
    if (ranks > WAIT_RANKS)
        table_note(out, "the first %d of %zu ranks; --rank picks others", WAIT_RANKS, ranks);
    return out;
}

typedef struct {
    text *out;
    size_t curves;
    bool has_metrics, has_memory;
} curve_writer;

static void add_curve(curve_writer *writer, int64_t rank, int32_t device, const char *name, const char *unit,
                      int64_t start_ns, int64_t end_ns, const double *values)
{
    text *out = writer->out;
    if (++writer->curves > MOST_CURVES)
        return;
    text_printf(out, "%s\n{\"rank\": %" PRId64 ", \"device\": ", writer->curves > 1 ? "," : "", rank);
    text_printf(out, device < 0 ? "null" : "%d", device);
    add_member(out, "name", name);
    add_member(out, "unit", unit);
    text_printf(out, ", \"start_ns\": %" PRId64 ", \"end_ns\": %" PRId64 ", \"values\": [", start_ns, end_ns);
    for (int at = 0; at < CURVE_POINTS; at++)
        text_printf(out, "%s%.6g", at ? "," : "", isfinite(values[at]) ? values[at] : 0);
    text_add(out, "]}");
}

static void add_curves(curve_writer *writer, const names *pool, const digest *one)
{
    EACH(each, &one->metrics)
        add_curve(writer, one->header.rank, each->device, name_text(pool, each->name), each->is_percent ? "%" : "",
                  each->start_ns, each->end_ns, each->means);
    EACH(each, &one->memory_curves)
        add_curve(writer, one->header.rank, each->device, "allocated", "bytes", each->start_ns, each->end_ns,
                  each->most_bytes);
    writer->has_metrics |= one->metrics.count > 0;
    writer->has_memory |= one->memory_curves.count > 0;
}

/* Curves are large, so only the first few ranks have them. Like the metrics' table, they cover the whole capture. */
static void add_curves_and_their_tables(text *out, const question *question, table_list *tables)
{
    struct question few = *question;
    few.raw = false;
    few.chosen.ranks = (number_set){0};
    const table *summary = tables->at[0];
    for (size_t row = 0; row < table_rows(summary) && few.chosen.ranks.count < CURVE_RANKS; row++)
        vec_push(question->scratch, &few.chosen.ranks,
                 (struct number_range){table_integer(summary, row, "rank"), table_integer(summary, row, "rank")});
    const run *whole = question_run(question, NEED_METRICS | NEED_MEMORY);
    curve_writer writer = {.out = out};
    text_add(out, ", \"curves\": [");
    EACH(one, &whole->digests)
        if (few.chosen.ranks.count && selects_digest(&few.chosen, *one))
            add_curves(&writer, whole->names, *one);
    text_add_char(out, ']');
    if (writer.curves > MOST_CURVES || (writer.curves && few.chosen.ranks.count < table_rows(summary)))
        table_note(
            tables->at[0],
            "metrics and memory are shown for the first %d devices' ranks, and at most %d curves; --rank picks others",
            CURVE_RANKS, MOST_CURVES);
    const char *older = digest_made_without(question, NEED_METRICS | NEED_MEMORY);
    if (older)
        table_note(tables->at[0], "%s: an older opledger made this digest, so it has no metrics or memory", older);
    struct question all_time = few;
    all_time.by = 0;
    all_time.chosen = (selection){.ranks = few.chosen.ranks};
    if (writer.has_metrics)
        vec_push(question->scratch, tables, metrics_view.tabulate(&all_time));
    if (writer.has_memory)
        vec_push(question->scratch, tables, memory_view.tabulate(&few));
}

static void add_memory_over_time(export_target *to, const question *question)
{
    text_add(&to->out.text, ", \"memory_over_time\": ");
    add_rows(&to->out.text, view_memory_over_time(question));
}

static void export_snapshot_report(export_target *to, const question *question)
{
    table *peaks = memory_view.tabulate(question);
    explain_snapshots(peaks, question);
    add_run_notes(peaks, question);
    struct question by_stack = *question;
    by_stack.by = BY_STACK;
    table *stacks = memory_view.tabulate(&by_stack);
    stacks->command = "stacks";
    table_list tables = {0};
    vec_push(question->scratch, &tables, peaks);
    vec_push(question->scratch, &tables, stacks);
    vec_append(question->scratch, &tables, peaks->details.at, peaks->details.count);
    peaks->details.count = 0;
    begin_page(to, "snapshot", headline_text(peaks, "verdict"));
    add_memory_over_time(to, question);
    add_tables(to, &tables);
    end_page(to);
}

/* The table of a long capture's steps was never made whole, so its note cannot say how many rows there are. */
static void cut_steps(const table_list *tables)
{
    EACH(rows, tables) {
        if (strcmp((*rows)->command, steps_view.name) != 0 || table_rows(*rows) < MOST_STEPS)
            continue;
        table_keep_first(*rows, rows_that_fit(*rows));
        table_note(*rows, "the first %zu rows; `opledger steps --format csv` has them all", table_rows(*rows));
    }
}

void write_report(export_target *to, const question *question, const excerpts *kept)
{
    text *out = &to->out.text;
    if (has_only_snapshots(question, overview_needs(question) | metrics_view.needs |
                                         view_needs(&memory_view, question) | (kept ? TIMELINE_NEEDS : 0))) {
        export_snapshot_report(to, question);
        return;
    }
    /* The page divides every total by the number of steps, so they must all be of one kind. */
    const char *kind_note = typical_kind_note(question);
    struct question typical = about_typical_kind(question);
    typical.most_steps = MOST_STEPS;
    question = &typical;
    step_basis basis = find_step_basis(question);
    table_list tables = overview_tables_per_step(question, &basis);
    cut_steps(&tables);
    if (kind_note)
        table_note(tables.at[0], "%s", kind_note);
    begin_page(to, "report", headline_text(tables.at[0], "verdict"));
    add_member(out, "device", table_rows(tables.at[0]) ? table_text(tables.at[0], 0, "device_name") : "");
    add_member(out, "separator", (char[]){path_separator(question_run(question, 0)), '\0'});
    text_printf(out, ", \"steps\": %zu, \"outside_ns\": %.0f", basis.steps,
                ratio((double)basis.outside_ns, (double)basis.devices));
    text_printf(out,
                ", \"has_steps\": %s, \"by_host\": %s, \"samples\": %.0f, \"median_ns\": %" PRId64 ", \"split\": {",
                basis.has_steps ? "true" : "false", basis.by_host ? "true" : "false", basis.samples, basis.median_ns);
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        text_printf(out, "\"%s_ns\": %.0f, ", kind_names[kind], per_step(&basis, basis.sum.kind_ns[kind]));
    text_printf(out, "\"idle_ns\": %.0f}, \"tree\": ", per_step(&basis, basis.sum.idle_ns));
    add_rows(out, icicle_rows(&basis));
    text_add(out, ", \"waits\": ");
    add_rows(out, wait_rows(&basis.in_steps));
    add_curves_and_their_tables(out, question, &tables);
    add_memory_over_time(to, question);
    add_tables(to, &tables);
    text_add(out, ", \"timeline\": ");
    add_timeline(out, make_timeline(question, diagnose(question), kept, MOST_DRAWN_PROCESSES), room_for_timelines(to));
    end_page(to);
}

void write_timeline_page(export_target *to, const question *question, const excerpts *kept)
{
    question_run(question, DIAGNOSIS_NEEDS | prediction_needs(question) | (kept ? TIMELINE_NEEDS : 0));
    timeline *made = make_timeline(question, diagnose(question), kept, MOST_DRAWN_PROCESSES);
    if (made->refusal && !selection_is_empty(question))
        fail(FAIL_INPUT, "%s: there is no timeline, because %s", to->title, made->refusal);
    begin_page(to, "timeline", made->found->verdict);
    text_add(&to->out.text, ", \"timeline\": ");
    add_timeline(&to->out.text, made, room_for_timelines(to));
    end_page(to);
}
