/* What set a slow step apart from a typical one. */
#ifndef OPL_ANALYSIS_STEP_DIFFERENCE_H
#define OPL_ANALYSIS_STEP_DIFFERENCE_H

#include "query/question.h"

/* Where a slow step spent more than a typical one of the same rank, in words. The keys give rank, capture and step. */
const char *step_difference(const question *question, const group_key *slow_step, const group_key *typical_step);

#endif
