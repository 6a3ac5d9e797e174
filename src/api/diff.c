/* opl_diff(): puts one question to two runs, and gives their comparison as a table and, if wanted, as a page. */
#include "api/question_call.h"
#include "views/views.h"

typedef struct {
    opl_run *old_run;
    opl_step_change *change;
    const char *report_path;
} diff_call;

static void report_change(const comparison *found, opl_step_change *change)
{
    double delta_ns = found->new_steps.mean - found->old_steps.mean;
    opl_step_change all = {change->size,
                           found->old_steps.mean,
                           found->new_steps.mean,
                           delta_ns - found->margin_ns,
                           delta_ns + found->margin_ns,
                           found->has_interval};
    memcpy(change, &all, MIN(change->size, sizeof all));
}

static void compare(question_call *call)
{
    const diff_call *wanted = call->argument;
    call->question.by = parse_grouping(&call->scratch, call->query.by, DIFF_GROUPINGS);
    question old_run = call->question;
    old_run.data = &wanted->old_run->provider;
    comparison found = compare_runs(&old_run, &call->question);
    call->answer->rows = found.rows;
    add_run_notes(found.rows, &old_run);
    if (wanted->change)
        report_change(&found, wanted->change);
    if (wanted->report_path) {
        add_run_notes(found.rows, &call->question);
        export_target target = start_export(call, wanted->report_path);
        target.title =
            arena_printf(&call->scratch, "%s against %s", run_title(&call->scratch, wanted->old_run), target.title);
        export_diff_report(&target, &found);
        refuse_if_input(wanted->old_run, wanted->report_path);
        finish_export(call, &target);
    }
    screen painted;
    if (start_screen(call, &painted)) {
        screen_diff(&painted, found.rows);
        keep_screen(call, &painted);
    }
}

opl_status opl_diff(opl_table **out, opl_step_change *change, opl_run *old_run, opl_run *new_run,
                    const char *report_path, const opl_query *query, opl_error *error)
{
    opl_status status = answer_question(
        out,
        &(question_call){
            .handle = new_run, .given = query, .body = compare, .argument = &(diff_call){old_run, change, report_path}},
        error);
    pipeline_end_question(old_run);
    return status;
}
