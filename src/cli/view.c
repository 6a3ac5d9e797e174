/* The commands that show one of the library's views. */
#include "cli.h"

int run_view(const invocation *call)
{
    opl_query query;
    opl_run *run = NULL;
    opl_table *table = NULL;
    opl_error error;
    int status = build_query(&query, call);
    if (!status)
        status = open_run(&run, call, call->operands, call->operand_count);
    if (!status)
        status = exit_status_of(opl_ask(&table, run, call->command->name, &query, &error), &error);
    if (!status)
        status = print_table(call, table);
    opl_table_free(table);
    opl_run_free(run);
    return status;
}
