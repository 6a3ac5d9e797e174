/* opl_diff(): puts one question to two runs, and gives their comparison as a table and, if wanted, as a page. */
#include "views/diff.h"
#include "api/excerpts.h"
#include "api/question_call.h"
#include "report/report.h"
#include "views/memory/memory.h"
#include "views/views.h"

typedef struct {
    opl_run *old_run;
    opl_step_change *change;
    const char *report_path;
} diff_call;

static void report_change(const comparison *found, arena *answer, opl_step_change *change)
{
    opl_step_change all = {.size = change->size,
                           .old_ns = found->steps[OLD].mean,
                           .new_ns = found->steps[NEW].mean,
                           .low_ns = step_delta_ns(found) - found->margin_ns,
                           .high_ns = step_delta_ns(found) + found->margin_ns,
                           .has_interval = found->has_interval,
                           .doubt = describe_doubts(answer, found)};
    memcpy(change, &all, MIN(change->size, sizeof all));
}

/* Whether both runs are memory snapshots. Fails if only one is. This is what reads the files. */
static bool compares_snapshots(const question_call *call, const question *old_run, const excerpts *const kept[SIDES])
{
    const diff_call *wanted = call->argument;
    wanted->old_run->question_takes_snapshots = call->handle->question_takes_snapshots = true;
    bool is_old_snapshot = has_only_snapshots(old_run, comparison_needs(old_run) | (kept[OLD] ? TIMELINE_NEEDS : 0));
    if (is_old_snapshot !=
        has_only_snapshots(&call->question, comparison_needs(&call->question) | (kept[NEW] ? TIMELINE_NEEDS : 0)))
        fail(FAIL_INPUT, "%s: a memory snapshot can be compared only with another; give two snapshots or two traces",
             (is_old_snapshot ? wanted->old_run : call->handle)->first_path);
    return is_old_snapshot;
}

static void report_no_times(opl_step_change *change)
{
    opl_step_change all = {.size = change->size, .doubt = "memory snapshots have no times"};
    memcpy(change, &all, MIN(change->size, sizeof all));
}

static void compare(question_call *call)
{
    const diff_call *wanted = call->argument;
    call->question.by = parse_grouping(&call->scratch, call->query.by, DIFF_GROUPINGS);
    question old_run = call->question;
    old_run.data = &wanted->old_run->provider;
    const excerpts *kept[SIDES] = {0};
    if (wanted->report_path) {
        kept[OLD] = keep_excerpts_of(wanted->old_run, &old_run);
        kept[NEW] = wanted->old_run == call->handle ? kept[OLD] : keep_excerpts_of(call->handle, &call->question);
    }
    const comparison *found = compares_snapshots(call, &old_run, kept) ? NULL : compare_runs(&old_run, &call->question);
    table *rows = call->answer->rows =
        found ? view_diff(call->question.answer, found) : view_snapshot_diff(&old_run, &call->question);
    apply_order(call);
    add_run_notes(rows, &old_run);
    if (wanted->change && found)
        report_change(found, call->question.answer, wanted->change);
    else if (wanted->change)
        report_no_times(wanted->change);
    if (wanted->report_path) {
        add_run_notes(rows, &call->question);
        export_target target = start_export(call, wanted->report_path);
        target.title =
            arena_printf(&call->scratch, "%s against %s", run_title(&call->scratch, wanted->old_run), target.title);
        if (found)
            write_diff_report(&target, rows, found, kept);
        else
            write_snapshot_diff_report(&target, rows);
        refuse_if_input(wanted->old_run, wanted->report_path);
        finish_export(call, &target);
    }
    screen painted;
    if (start_screen(call, &painted)) {
        (found ? screen_diff : screen_snapshot_diff)(&painted, rows);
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
