/* Each step of each rank, with its totals and, for the slowest few, how they differ from a typical one.
 *
 * A capture may have a million steps, so a row here is a third of the size of a rollup's group or a table's row. */
#ifndef OPL_ANALYSIS_STEP_LIST_H
#define OPL_ANALYSIS_STEP_LIST_H

#include "analysis/basis.h"

typedef struct {
    step_identity key;
    const digest_step *range; /* The last with this number; NULL for the work outside steps. */
    int64_t host_ns;          /* Of all the ranges with this number. */
    int64_t events, device_ns, kind_ns[KIND_COUNT], idle_ns;
    int64_t time_ns; /* As find_step_times() gives it, or UNKNOWN. */
} listed_step;

enum { MOST_EXPLAINED_STEPS = 3 };

typedef struct {
    const run *run;
    const listed_step *steps;
    u32_vec order; /* The rows of `steps` that are worth listing, by rank, capture and step. */
    bool has_ranges;
    struct {
        const listed_step *step;
        const char *difference;
    } slow[MOST_EXPLAINED_STEPS];
} step_list;

/* The list lives in the question's scratch arena. */
step_list list_steps(const question *question);

#endif
