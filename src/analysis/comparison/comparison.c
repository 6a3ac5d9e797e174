/* Runs the parts of a comparison in turn, and pairs the findings of the two runs. Each run is diagnosed once, and that
 * also predicts its real step. */
#include "analysis/comparison/comparison.h"

#include <math.h>

#include "base/sort.h"

static const diagnosis *diagnose_side(const question *side)
{
    /* A step time that the user gives could be that of only one side. */
    question *own = NEW(side->scratch, question);
    *own = *side;
    own->step_time_ns = 0;
    return diagnose(own);
}

/* Findings come by falling saving, so of several with one code this is the largest. */
static double saving_change_ns(const finding_pair *pair)
{
    return fabs((pair->sides[NEW] ? pair->sides[NEW]->saved.saving_ns : 0) -
                (pair->sides[OLD] ? pair->sides[OLD]->saved.saving_ns : 0));
}

static int compare_pairs(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(saving_change_ns(b), saving_change_ns(a));
}

static void pair_findings(comparison *found)
{
    /* A run whose findings are withheld would seem to have lost them all. */
    if (found->diagnoses[OLD]->withholds_findings || found->diagnoses[NEW]->withholds_findings)
        return;
    for (int side = 0; side < SIDES; side++) {
        EACH(each, &found->diagnoses[side]->findings) {
            finding_pair pair = {{finding_in_list(&found->diagnoses[OLD]->findings, each->code),
                                  finding_in_list(&found->diagnoses[NEW]->findings, each->code)}};
            if (each == (pair.sides[OLD] ? pair.sides[OLD] : pair.sides[NEW]))
                vec_push(found->arena, &found->findings, pair);
        }
    }
    vec_sort(found->arena, &found->findings, compare_pairs, NULL);
}

static unsigned compared_by(const question *side)
{
    unsigned by = side->by ? side->by : BY_MODULE | BY_PHASE;
    /* Shapes say nothing without the op that took them. */
    return by & BY_SHAPES ? by | BY_OP : by;
}

unsigned comparison_needs(const question *side)
{
    unsigned needs = DIAGNOSIS_NEEDS;
    /* Shapes are read whatever the grouping, to tell when they differ. */
    return needs | rollup_needs(compared_by(side) | BY_SHAPES, 0) | prediction_needs(side);
}

/* A prefill is never compared with a decode step while the runs have some kind in common. */
static void narrow_to_one_kind(question sides[SIDES])
{
    size_t counts[SIDES][STEP_KIND_COUNT] = {0}, shared[STEP_KIND_COUNT];
    for (int side = 0; side < SIDES; side++)
        count_step_kinds(&sides[side], counts[side]);
    for (step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
        shared[kind] = MIN(counts[OLD][kind], counts[NEW][kind]);
    step_kind typical = typical_step_kind(shared);
    for (int side = 0; typical && side < SIDES; side++)
        for (step_kind kind = 0; kind < STEP_KIND_COUNT; kind++)
            if (kind != typical && counts[side][kind])
                sides[side].chosen.kinds = 1u << typical;
}

const comparison *compare_runs(const question *old_run, const question *new_run)
{
    question sides[SIDES] = {*old_run, *new_run};
    comparison *found = NEW(new_run->scratch, comparison);
    *found = (comparison){.arena = new_run->scratch, .names = names_new(new_run->scratch), .by = compared_by(new_run)};
    for (int side = 0; side < SIDES; side++) {
        question_run(&sides[side], comparison_needs(&sides[side]));
    }
    narrow_to_one_kind(sides);
    for (int side = 0; side < SIDES; side++) {
        found->bases[side] = find_step_basis(&sides[side]);
        found->by_host |= found->bases[side].by_host;
        found->has_steps |= found->bases[side].has_steps;
        found->diagnoses[side] = diagnose_side(&sides[side]);
    }
    if (found->by & BY_SOURCE)
        match_sources(found);
    gather_rows(found);
    if (found->by & BY_MODULE)
        fold_rows(found);
    pair_findings(found);
    find_doubts(found);
    return found;
}
