/* Two runs side by side, with steps as samples. */
#ifndef OPL_VIEWS_DIFF_H
#define OPL_VIEWS_DIFF_H

#include "base/statistics.h"
#include "query/question.h"

#define DIFF_GROUPINGS (BY_MODULE | BY_PHASE | BY_OP | BY_KERNEL | BY_CLASS)

typedef struct {
    table *rows;
    sample_summary old_steps, new_steps; /* of whole steps */
    bool has_interval, has_steps, by_host;
    double margin_ns; /* of the whole step's change, at 95% */
} comparison;

/* The two questions differ only in their data. The table is made in the answer arena of `new_run`. */
comparison compare_runs(const question *old_run, const question *new_run);

#endif
