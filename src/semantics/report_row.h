/* The rows of a table of calls that are not calls. TVM prints them under its own table, and spreadsheets add them. */
#ifndef OPL_SEMANTICS_REPORT_ROW_H
#define OPL_SEMANTICS_REPORT_ROW_H

#include "base/slice.h"

typedef enum {
    ROW_IS_CALL,
    ROW_IS_TOTAL,
    ROW_MAY_BE_SUM, /* An op can be called "sum" too, so the row's other cells must tell. */
    ROW_IS_RULE,    /* A line of dashes. */
} report_row;

report_row report_row_named(slice name);

#endif
