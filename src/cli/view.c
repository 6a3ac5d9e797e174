/* The commands that show one table: a view of the library's, or the result of a query. */
#include "cli/cli.h"

typedef opl_status (*table_maker)(opl_table **out, opl_run *run, const char *what, const opl_query *query,
                                  opl_error *error);

static int show(const invocation *call, table_maker make, const char *what, size_t first_path)
{
    opl_query query;
    opl_run *run = NULL;
    opl_table *table = NULL;
    opl_error error;
    int status = build_query(&query, call);
    if (!status)
        status = open_run(&run, call, call->operands + first_path, call->operand_count - first_path);
    if (!status)
        status = exit_status_of(make(&table, run, what, &query, &error), &error);
    if (!status)
        status = print_table(call, table);
    opl_table_free(table);
    opl_run_free(run);
    return status;
}

int run_view(const invocation *call)
{
    return show(call, opl_ask, call->command->name, 0);
}

int run_sql(const invocation *call)
{
    if (call->operand_count < 2)
        return complain(EXIT_USAGE, "sql takes a query and then a path; see `opledger sql --help`");
    return show(call, opl_sql, call->operands[0], 1);
}
