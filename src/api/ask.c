/* opl_ask(): finds a view by name, checks the options against it, and has it answer. */
#include "api/question_call.h"
#include "views/hang.h"
#include "views/memory/memory.h"

/* A new view is one line here. Without a painter, its rows are drawn as a plain table. */
static const struct shown_view {
    const view *view;
    screen_painter paint;
} views[] = {
    {&summary_view, screen_summary},   {&findings_view, screen_findings},
    {&memory_view, screen_memory},     {&layers_view, screen_layers},
    {&ops_view, screen_ops},           {&kernels_view, screen_kernels},
    {&roofline_view, screen_roofline}, {&steps_view, screen_steps},
    {&idle_view, screen_idle},         {&copies_view, screen_copies},
    {&metrics_view, screen_metrics},   {&collectives_view, screen_collectives},
    {&ranks_view, screen_ranks},       {&replays_view, screen_replays},
    {&calls_view, screen_calls},       {&requests_view, screen_requests},
    {&whatif_view, screen_whatif},     {&path_view, screen_path},
    {&pipeline_view, screen_pipeline}, {&throughput_view, screen_throughput},
    {&syncs_view, screen_syncs},       {&check_view, screen_check},
    {&serving_view, screen_serving},
};

/* Memory snapshots have a first screen and findings of their own. Only reading the files shows what they are. */
static const struct shown_view *view_for_files(question_call *call, const struct shown_view *asked)
{
    static const struct shown_view memory = {&memory_view, screen_memory},
                                   findings = {&snapshot_findings_view, screen_snapshot_findings};
    if (asked->view != &summary_view && asked->view != &findings_view && asked->view != &memory_view)
        return asked;
    call->handle->question_takes_snapshots = true;
    unsigned needs = view_needs(asked->view, &call->question);
    if (!has_only_snapshots(&call->question, needs))
        return asked;
    return asked->view == &findings_view ? &findings : &memory;
}

/* Flight recorder dumps make no digests, so they pass the pipeline by. */
static void show_hang(question_call *call)
{
    const opl_query *query = &call->query;
    if (query->raw || query->by || query->critical || query->steps || selects_some_work(&call->question.chosen) ||
        query->per_step)
        fail(FAIL_USAGE,
             "flight recorder dumps have only ranks to choose from; `opledger hang --help` lists the options");
    opl_run *handle = call->handle;
    call->read_no_traces = true;
    call->answer->rows =
        tabulate_hang(&call->question, read_flight_dumps(&call->scratch, &handle->inputs, handle->first_path,
                                                         pipeline_start_progress(handle)));
    screen painted;
    if (start_screen(call, &painted)) {
        screen_hang(&painted, call->answer->rows);
        keep_screen(call, &painted);
    }
}

static void refuse_options(const opl_query *query, const view *asked)
{
    const struct {
        bool is_given, is_taken, excludes_raw;
        const char *name;
    } options[] = {
        {query->raw, asked->takes_raw, false, "raw"},
        {query->by, asked->groupings, true, "by"},
        {query->critical, asked->takes_critical, true, "critical"},
        {query->per_step, asked->undivided, true, "per-step"},
        {query->op, asked->takes_work_globs, false, "op"},
        {query->kernel, asked->takes_work_globs, false, "kernel"},
        {query->sort, asked->takes_order, false, "sort"},
    };
    for (size_t at = 0; at < COUNT_OF(options); at++) {
        bool clashes = query->raw && options[at].excludes_raw;
        if (options[at].is_given && (!options[at].is_taken || clashes))
            fail(FAIL_USAGE, "%s%s has no --%s; `opledger %s --help` lists its options", asked->name,
                 clashes ? " --raw" : "", options[at].name, asked->name);
    }
    if ((query->speedups || query->removals || query->fixes || query->graphs) && !asked->takes_changes)
        fail(FAIL_USAGE, "%s takes no changes; `opledger whatif` does", asked->name);
}

static void show_view(void *context)
{
    question_call *call = context;
    const char *name = call->argument;
    const struct shown_view *entry = views;
    while (strcmp(entry->view->name, name) != 0)
        if (++entry == views + COUNT_OF(views))
            fail(FAIL_USAGE, "there is no view named '%s'; `opledger --help` lists them", name);
    refuse_options(&call->query, entry->view);
    call->question.by = parse_grouping(&call->scratch, call->query.by, entry->view->groupings);
    entry = view_for_files(call, entry);
    call->answer->rows = answer_view(entry->view, &call->question);
    apply_order(call);
    screen painted;
    if (entry->paint && start_screen(call, &painted)) {
        entry->paint(&painted, call->answer->rows);
        keep_screen(call, &painted);
    }
}

/* Dumps are looked for only once the files have proved to hold no trace, so that a trace is still opened once. */
static void show_answer(question_call *call)
{
    failure caught;
    if (!strcmp(call->argument, "hang"))
        show_hang(call);
    else if (strcmp(call->argument, "summary") != 0)
        show_view(call);
    else if (!attempt(show_view, call, &caught)) {
        if (!pipeline_met_only_dumps(call->handle, &caught))
            fail_again(&caught);
        show_hang(call);
    }
}

opl_status opl_ask(opl_table **out, opl_run *run, const char *view, const opl_query *query, opl_error *error)
{
    return answer_question(out, &(question_call){.handle = run, .given = query, .body = show_answer, .argument = view},
                           error);
}
