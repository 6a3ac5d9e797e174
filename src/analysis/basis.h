/* What "a step" means for a run, so that figures for people can be given per step. */
#ifndef OPL_ANALYSIS_BASIS_H
#define OPL_ANALYSIS_BASIS_H

#include "query/question.h"

typedef struct {
    question in_steps; /* the question, narrowed to steps where there are any; its tables are scratch */
    bool has_steps;
    bool by_host;                 /* there are no device events, so times are the ops' self time */
    size_t ranks, devices, steps; /* steps: those with work, on the rank that has most */
    double samples;               /* what totals are divided by: each step, or else the whole window, of each device */
    totals sum;                   /* of in_steps */
    int64_t outside_ns;           /* wall or host time outside steps */
    int64_t median_ns, shortest_ns, longest_ns; /* of one sample; by_host, of the step's range */
} step_basis;

step_basis find_step_basis(const question *question);

/* The time that rows are ranked by. */
static inline int64_t basis_time(const step_basis *basis, const totals *sum)
{
    return wall_or_self_ns(sum, basis->by_host);
}

static inline double per_step(const step_basis *basis, int64_t total)
{
    return (double)total / basis->samples;
}

static inline double share_of_step(const step_basis *basis, int64_t total_ns)
{
    return ratio((double)total_ns, (double)basis_time(basis, &basis->sum));
}

#endif
