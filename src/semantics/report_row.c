/* The words are those of TVM's table and of a spreadsheet's total row. */
#include "semantics/report_row.h"

#include "semantics/rule.h"

FIRST_MATCH_RULES(report_rows, {ROW_IS_TOTAL, NAME_IS_ANY_CASE, "Total|Total:|Grand Total", "TOTAL", "total_variation"},
                  {ROW_MAY_BE_SUM, NAME_IS_ANY_CASE, "Sum|Sum:", "Sum", "fused_sum"},
                  {ROW_IS_RULE, NAME_STARTS, "---", "----------", "-"});

report_row report_row_named(slice name)
{
    return name.length ? meaning_of(&report_rows, name) : ROW_MAY_BE_SUM;
}
