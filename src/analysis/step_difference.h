/* What set a slow step apart from a typical one. */
#ifndef OPL_ANALYSIS_STEP_DIFFERENCE_H
#define OPL_ANALYSIS_STEP_DIFFERENCE_H

#include "analysis/basis.h"

/* Where a slow step spent more than a typical one of the same rank, in words. */
const char *step_difference(const question *question, const step_identity *slow_step,
                            const step_identity *typical_step);

#endif
