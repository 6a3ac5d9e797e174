/* The table of `diff`. It is no `view`, because it answers for two runs. */
#ifndef OPL_VIEWS_DIFF_H
#define OPL_VIEWS_DIFF_H

#include "analysis/comparison/comparison.h"

table *view_diff(arena *answer, const comparison *found);

/* Its parts, from diff_headline.c and diff_notes.c. */
void add_comparison_headline(table *to, const comparison *found);
void add_comparison_notes(table *out, const comparison *found);

#endif
