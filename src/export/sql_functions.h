/* The functions that `opledger sql` adds to SQLite's own: median, percentile and regexp. */
#ifndef OPL_EXPORT_SQL_FUNCTIONS_H
#define OPL_EXPORT_SQL_FUNCTIONS_H

#include <sqlite3.h>

void add_sql_functions(sqlite3 *database);

#endif
