/* Why a step is slow, and what fixing each cause is worth. Every rule reads the figures gathered here. */
#ifndef OPL_ANALYSIS_FINDINGS_DIAGNOSIS_H
#define OPL_ANALYSIS_FINDINGS_DIAGNOSIS_H

#include "analysis/basis.h"
#include "analysis/replay/critical.h"
#include "base/units.h"
#include "semantics/kernel_class.h"

#define DIAGNOSIS_NEEDS (NEED_OPS | NEED_ACTIVITIES | NEED_FRAMES | NEED_COSTS | NEED_COLLECTIVES | PREDICTION_NEEDS)

typedef struct {
    const char *code, *title, *evidence, *remedy, *command;
    double saving_ns; /* the most that it could save in a step */
    bool is_guess;
} finding;

/* Times are per step and device, or for the whole window without steps. */
typedef struct {
    step_basis basis;
    arena *arena;
    double wall_ns, busy_ns, kind_ns[KIND_COUNT];
    double idle_ns; /* It leaves out the profiler's stalls and the holes of lost kernels, and so does `cause_ns`. */
    double class_ns[CLASS_COUNT], class_events[CLASS_COUNT]; /* exposed time */
    double cause_ns[CAUSE_COUNT], detail_ns[DETAIL_COUNT];
    double short_host_ns, short_host_gaps, long_host_ns; /* host gaps with no cause but Python and ops */
    double host_busy_ns, lead_ns;                        /* lead_ns is negative if unknown */
    double slack_ns;                                     /* what the device can gain before the host is the limit */
    double loading_ns, loading_calls, compiling_ns, compiling_calls, broadcast_ns;
    const char *compiler;
    const char *peer_wait; /* in words, if a wait for one peer is most of the communication */

    /* What judge_capture() holds against the capture. Each text is evidence in words, or NULL. */
    const char *inflated_host, *late_clock, *lost_kernels;
    const char *incomplete;   /* So many kernels are missing that this is the verdict. */
    bool withholds_findings;  /* Any finding might be an artefact of the missing kernels. */
    VEC(const char *) doubts; /* All that the verdict must warn of. */

    const prediction *real;
    critical path; /* Of the real step. It holds only if that could be predicted. */

    const char *verdict_code, *verdict;
    VEC(finding) findings; /* by falling saving */
} diagnosis;

diagnosis *diagnose(const question *question);

static inline double of_step(const diagnosis *found, double time_ns)
{
    return ratio(time_ns, found->wall_ns);
}

/* "12.0 ms (62%)" */
const char *time_and_share(const diagnosis *found, double time_ns);

bool is_worth_telling(const diagnosis *found, double saving_ns);

/* Keeps the finding if it is worth a reader's time. A device-side saving is first capped by the slack. */
void add_finding(diagnosis *found, finding added);
void add_device_finding(diagnosis *found, finding added);

/* The longest selected gaps that the digests kept. */
typedef struct {
    const digest *digest;
    const worst_gap *gap;
    const site *site;
} kept_gap;

typedef VEC(kept_gap) kept_gaps;
kept_gaps longest_gaps(const question *question);

void judge_capture(diagnosis *found);
void find_host_causes(diagnosis *found);
void find_rank_causes(diagnosis *found);
void find_device_causes(diagnosis *found);
void reach_verdict(diagnosis *found);

/* Evidence that the capture misleads, or NULL; *count is what it rests on. */
const char *missing_kernels_evidence(const question *question, int64_t *count);
const char *inflated_host_evidence(const question *question, int64_t *count);

#endif
