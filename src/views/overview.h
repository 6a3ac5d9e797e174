/* The views that together describe a run, for outputs that hold them all. */
#ifndef OPL_VIEWS_OVERVIEW_H
#define OPL_VIEWS_OVERVIEW_H

#include "analysis/basis.h"

typedef VEC(table *) table_list;

/* The needs of all those views, joined. */
unsigned overview_needs(const question *question);

/* Every aggregate view that applies, from one reading of the files. `summary` is first, and has the run's notes.
 * The ops by shapes are last. */
table_list overview_tables(const question *question);

/* The same as `--per-step` gives them. */
table_list overview_tables_per_step(const question *question, const step_basis *basis);

#endif
