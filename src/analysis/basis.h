/* What "a step" means for a run, so that figures for people can be given per step.
 *
 * A run without steps is one step. Where a server's steps are of several kinds, a step is one of the commonest kind.
 * Without device events, the ops' self time stands for wall time. Finding the basis
 * takes a few rollups. */
#ifndef OPL_ANALYSIS_BASIS_H
#define OPL_ANALYSIS_BASIS_H

#include "query/question.h"

/* Idle time has no op or kernel. Grouped by those, it is a row of this name. */
#define IDLE_ROW "(idle)"

typedef struct {
    question in_steps; /* The question, narrowed to steps where there are any. Its tables are scratch. */
    bool has_steps;
    const char *kind;      /* Of a server's steps; else NULL. */
    const char *kind_note; /* It tells of the steps of other kinds that are left out; NULL without any. */
    bool has_work_outside; /* Something that is chosen lies outside the steps. */
    bool by_host;          /* There are no device events. */
    size_t ranks, devices;
    size_t steps;                               /* Those with work, on the device that has most. */
    double samples;                             /* What totals are divided by: the steps of all the devices. */
    totals sum;                                 /* Of `in_steps`. */
    int64_t outside_ns;                         /* Wall or host time outside steps. */
    int64_t median_ns, shortest_ns, longest_ns; /* Of the step times of all the ranks. */
} step_basis;

/* Adds the chosen steps of each kind to `counts`, taking the rank that has most. */
void count_step_kinds(const question *question, size_t counts[STEP_KIND_COUNT]);

/* The question, narrowed to one kind of step if the chosen ones are of several. */
question about_typical_kind(const question *question);

/* Says which steps that leaves out. NULL if it leaves out none. */
const char *typical_kind_note(const question *question);

step_basis find_step_basis(const question *question);

typedef struct {
    int32_t rank;
    uint32_t capture;
    int64_t step; /* UNKNOWN outside steps */
} step_identity;

/* `step` is a row of the digest's steps, or NONE. */
static inline step_identity key_of_step(const digest *one, uint32_t step)
{
    return (step_identity){(int32_t)one->header.rank, one->capture, digest_step_number(one, step)};
}

typedef MAP(struct device_sample {
    struct sample_key {
        step_identity of;
        int64_t device; /* -1 for the host */
    } key;
    int64_t time_ns;
}) sample_map;

/* The wall time or, with `by_host`, the ops' self time of each step on each device. Only samples with work are there.
 */
sample_map find_samples(const question *question, bool by_host);

typedef MAP(struct step_time {
    step_identity key;
    int64_t time_ns;
}) step_times;

/* How long each step took on each rank, keyed by rank, capture and step. A rank's devices work side by side, so that is
 * the longest wall time among them. With `by_host`, it is the duration of the step's range. */
step_times find_step_times(const question *question, bool by_host);

/* The time that rows are ranked by. */
static inline int64_t basis_time(const step_basis *basis, const totals *sum)
{
    return wall_or_self_ns(sum, basis->by_host);
}

static inline double per_step(const step_basis *basis, int64_t total)
{
    return (double)total / basis->samples;
}

static inline int64_t per_step_ns(const step_basis *basis, int64_t total_ns)
{
    return round_capped(per_step(basis, total_ns));
}

static inline double share_of_step(const step_basis *basis, int64_t total_ns)
{
    return ratio((double)total_ns, (double)basis_time(basis, &basis->sum));
}

#endif
