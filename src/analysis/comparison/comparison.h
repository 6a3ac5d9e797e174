/* Two runs side by side, with their steps as samples: what changed, how sure that is, and what speaks against
 * believing it. docs/comparing.md has the method. */
#ifndef OPL_ANALYSIS_COMPARISON_COMPARISON_H
#define OPL_ANALYSIS_COMPARISON_COMPARISON_H

#include "analysis/findings/diagnosis.h"
#include "base/statistics.h"

#define DIFF_GROUPINGS (BY_MODULE | BY_PHASE | BY_SOURCE | BY_OP | BY_SHAPES | BY_KERNEL | BY_CLASS)

/* The chance that an interval misses. A list divides it among its rows, so that all their intervals hold together. */
#define COMPARISON_RISK 0.05

enum { OLD, NEW, SIDES };

static inline const char *side_name(int side)
{
    return side == OLD ? "old" : "new";
}

/* What rows are told apart by, in the order of their columns. */
enum {
    LABEL_MODULE,
    LABEL_PHASE,
    LABEL_SOURCE,
    LABEL_LIBRARY_SOURCE,
    LABEL_OP,
    LABEL_SHAPES,
    LABEL_KERNEL,
    LABEL_CLASS,
    LABEL_COUNT
};
extern const unsigned label_groupings[LABEL_COUNT];

/* Names in the comparison's own pool, which both runs share. A label that is not grouped by is 0. */
typedef struct {
    name_id labels[LABEL_COUNT];
} row_key;

typedef struct {
    uint32_t step; /* Counted from 0 among the run's chosen steps. */
    double time_ns;
} row_sample;

/* One run's part of a row. */
typedef struct {
    size_t members; /* How many modules it adds up: 0 if the run lacks the row, and over 1 only in a folded row. */
    VEC(row_sample) samples; /* Those that are not 0. A row that adds up others keeps none. */
    sample_summary summary;
    int64_t mean_ns;  /* Rounded so that the rows add up to the step. */
    double device_ns; /* Its events' whole durations in a step, whatever ran beside them. */
} row_side;

typedef struct {
    row_key key;
    row_side sides[SIDES];
    double margin_ns; /* Half the width of the change's interval; 0 with too few steps. */
} compared_row;

typedef VEC(compared_row) compared_rows;

/* A repeated layer that changed unlike the siblings that it is folded with. Its times include its children's. */
typedef struct {
    compared_row row;
    const char *name; /* The last numbered part of its path, and what follows that. */
    size_t siblings;
    double typical_delta_ns, excess_ns;
} changed_alone;

/* A finding of either run. It is NULL on the side that does not have it. */
typedef struct {
    const finding *sides[SIDES];
} finding_pair;

/* A reason why the traced change may not be the real one. */
typedef struct {
    const char *code, *evidence, *remedy;
} comparison_doubt;

typedef struct {
    arena *arena;
    names *names;
    unsigned by;
    step_basis bases[SIDES];
    bool by_host, has_steps;
    bool has_interval; /* Each side has at least two steps. */
    /* Whether that run alone recorded no modules, so that its rows cannot line up with the other's. */
    bool lacks_modules[SIDES];

    /* What a run's Python frames are called in the rows, where the other run has them under another name. */
    MAP(struct { name_id key, name; }) renamed_sources[SIDES];

    sample_summary steps[SIDES]; /* Of all the chosen work in a step. */
    double margin_ns;            /* Of the change of that. */

    /* Rows come by the falling size of their change. There are no folded ones if nothing folds, or with --all. */
    compared_rows rows, folded;
    VEC(changed_alone) outliers; /* The largest excess first. */

    const diagnosis *diagnoses[SIDES];
    VEC(finding_pair) findings; /* By the falling size of the change in their saving. */
    VEC(comparison_doubt) doubts;
} comparison;

/* The two questions differ only in their data. The result lives in the scratch arena of `new_run`. */
const comparison *compare_runs(const question *old_run, const question *new_run);

/* What compare_runs() reads of each side. */
unsigned comparison_needs(const question *side);

static inline double row_delta_ns(const compared_row *row)
{
    return row->sides[NEW].summary.mean - row->sides[OLD].summary.mean;
}

static inline double step_delta_ns(const comparison *found)
{
    return found->steps[NEW].mean - found->steps[OLD].mean;
}

/* All the doubts in one clause, or NULL. */
const char *describe_doubts(arena *owner, const comparison *found);

/* The parts of compare_runs(), each in a file of its own. */
void match_sources(comparison *found);
void gather_rows(comparison *found);
void fold_rows(comparison *found);
void find_doubts(comparison *found);

/* Gives each row its interval, and sorts them. */
void bound_and_sort(const comparison *found, compared_rows *rows);

#endif
