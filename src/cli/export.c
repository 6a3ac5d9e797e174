/* `export`, `report` and `digest`: the commands that write a run to a file. The library does the writing. */
#include <string.h>

#include "cli/cli.h"

static bool is_binary(const char *format)
{
    return !strcmp(format, "perfetto") || !strcmp(format, "sqlite") || !strcmp(format, "xlsx") ||
           !strcmp(format, "digest");
}

int export_as(const invocation *call, const char *format, const char *path)
{
    opl_query query;
    opl_run *run = NULL;
    opl_table *notes = NULL;
    opl_error error;
    int status =
        path ? build_query(&query, call) : complain(EXIT_USAGE, "%s needs an output: add -o FILE", call->command->name);
    if (!status && is_binary(format))
        status = keep_off_terminal(path);
    if (!status)
        status = open_run(&run, call, call->operands, call->operand_count);
    if (!status)
        status = exit_status_of(opl_export(&notes, run, format, path, &query, &error), &error);
    if (!status)
        print_notes(notes);
    opl_table_free(notes);
    opl_run_free(run);
    return status;
}

int run_export(const invocation *call)
{
    if (!call->options[OPTION_TO])
        return complain(EXIT_USAGE, "export needs a format: add --to FORMAT; see `opledger export --help`");
    return export_as(call, call->options[OPTION_TO], call->options[OPTION_OUTPUT]);
}

int run_report(const invocation *call)
{
    return export_as(call, "html", call->options[OPTION_OUTPUT]);
}

int run_digest(const invocation *call)
{
    return export_as(call, "digest", call->options[OPTION_OUTPUT]);
}
