/* `opledger diff`, and the verdict of --fail-above. */
#include "cli/cli.h"

/* A mistyped selection must not let every change through. */
static int refuse_empty_selection(const invocation *call, const opl_query *query, const opl_step_change *change)
{
    bool selects = query->ranks || query->steps || query->kinds || query->phases || query->module || query->op ||
                   query->kernel || call->options[OPTION_WINDOW];
    if (!selects || (change->old_ns > 0 && change->new_ns > 0))
        return 0;
    return complain(EXIT_USAGE,
                    "nothing matches the selection in %s, so --fail-above has no time to compare; `opledger steps` "
                    "and `opledger layers` show what there is",
                    call->operands[change->old_ns > 0]);
}

static int judge(const opl_step_change *change, double percent, bool fail_unsure)
{
    opl_error reason;
    int status = (int)opl_gate(change, percent, fail_unsure, &reason);
    return *reason.message ? complain(status, "%s", reason.message) : status;
}

int run_diff(const invocation *call)
{
    if (call->operand_count != 2)
        return complain(EXIT_USAGE, "diff takes two paths, OLD and NEW; a folder can hold the ranks of each");
    if (call->options[OPTION_FAIL_UNSURE] && !call->options[OPTION_FAIL_ABOVE])
        return complain(EXIT_USAGE, "--fail-unsure needs a limit to be sure of, as in --fail-above 2%%");
    opl_query query;
    opl_run *old_run = NULL, *new_run = NULL;
    opl_table *table = NULL;
    opl_step_change change = {.size = sizeof change};
    opl_error error;
    double percent = 0;
    int status = build_query(&query, call);
    if (!status)
        status = option_real(call, OPTION_FAIL_ABOVE, true, &percent);
    if (!status)
        status = open_run(&old_run, call, call->operands, 1);
    if (!status)
        status = open_run(&new_run, call, call->operands + 1, 1);
    if (!status)
        status = exit_status_of(
            opl_diff(&table, &change, old_run, new_run, call->options[OPTION_OUTPUT], &query, &error), &error);
    if (!status && call->options[OPTION_FAIL_ABOVE])
        status = refuse_empty_selection(call, &query, &change);
    if (!status && is_standard_output(call->options[OPTION_OUTPUT]))
        print_notes(table); /* the page has taken the table's place */
    else if (!status)
        status = print_table(call, table);
    if (!status && call->options[OPTION_FAIL_ABOVE])
        status = judge(&change, percent, call->options[OPTION_FAIL_UNSURE] != NULL);
    opl_table_free(table);
    opl_run_free(new_run);
    opl_run_free(old_run);
    return status;
}
