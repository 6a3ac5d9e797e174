/* The amounts that collectors and reports attach to ops, as columns. */
#ifndef OPL_ANALYSIS_COUNTS_H
#define OPL_ANALYSIS_COUNTS_H

#include "query/question.h"

typedef VEC(name_id) count_columns; /* names of measures */

/* Adds a column for each count that the rollup has, by name. */
count_columns add_count_columns(table *to, const rollup *rolled);

/* Null for a count that none of the group's calls has. */
void put_counts(table *to, const count_columns *columns, const rollup *rolled, const group *one);

#endif
