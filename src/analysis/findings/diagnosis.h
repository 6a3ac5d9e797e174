/* Why a step is slow, and what fixing each cause is worth. Every rule reads the figures gathered here. */
#ifndef OPL_ANALYSIS_FINDINGS_DIAGNOSIS_H
#define OPL_ANALYSIS_FINDINGS_DIAGNOSIS_H

#include "analysis/basis.h"
#include "analysis/findings/work.h"
#include "analysis/pipeline.h"
#include "analysis/replay/critical.h"
#include "base/units.h"
#include "semantics/kernel_class.h"

#define DIAGNOSIS_NEEDS (NEED_OPS | NEED_COSTS | NEED_SOURCES | PREDICTION_NEEDS)

typedef struct {
    /* A rule gives these. */
    const char *code, *title, *evidence, *remedy, *command;
    const picked_work *picked; /* The work that the remedy changes, and how. It may be NULL. */
    double idle_ns;            /* The device's idle time that it causes, which is its price where there is no replay. */
    double once_ns;            /* What it costs once, outside the steps that are diagnosed. */
    bool is_guess;             /* The price rests on a rule of thumb, or on times that cannot be trusted. */
    bool is_bound;             /* The price is the most that the remedy could save. */
    bool is_general;    /* The remedy would also cover what specific ones fix, so it leaves their work to them. */
    bool is_doubtful;   /* The evidence is too weak to show it, unless the verdict calls for it. */
    bool is_certain;    /* The evidence alone is worth telling, however little the fix would save today. */
    bool keeps_work;    /* The remedy only moves work about, so other findings may still fix that work. */
    double least_share; /* Of the step, which it must save to be shown, if that is more than any finding must. */
    work_places sources;

    /* Pricing adds these. */
    saving saved; /* Its bounds are NaN without a replay. */
    bool is_replayed;
    bool is_rare;   /* It spares the typical step, so the saving is a mean over all steps. */
    double rank_ns; /* What findings are ordered by. */
} finding;

typedef VEC(finding) finding_list;

/* The first steps, if they are slow for work that is done only once. */
typedef struct {
    size_t count;
    int64_t first_warm; /* A step's number. */
    double excess_ns, warm_ns;
    const char *cause;
    name_id source;
} cold_steps;

/* Remedies name a framework's options only to its users. */
typedef enum { PROGRAM_OTHER, PROGRAM_TORCH, PROGRAM_TORCH_ON_ASCEND, PROGRAM_JAX } program_kind;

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
    critical path;       /* Of the real step. It holds only if that could be predicted. */
    double mean_step_ns; /* Of the real steps; 0 until a price needs it. */
    step_work work;
    cold_steps cold;
    program_kind program;
    const standings *standings;     /* NULL without communication. */
    const rank_standing *slow_rank; /* If waiting for it is most of the exposed communication. */
    pipeline pipeline;

    const char *verdict_code, *verdict;
    finding_list findings;       /* In the order in which they are shown. */
    finding_list minor_findings; /* Those that save too little, or rest on too little. */
    size_t joint_count;          /* How many of the first findings the next is for; 0 if it is not known. */
    saving joint;
} diagnosis;

diagnosis *diagnose(const question *question);

/* The same, for a question that has stated further needs of the graphs. */
diagnosis *diagnose_with(const question *question, unsigned graph_needs);

static inline double of_step(const diagnosis *found, double time_ns)
{
    return ratio(time_ns, found->wall_ns);
}

/* "12.0 ms (62%)" */
const char *time_and_share(const diagnosis *found, double time_ns);

/* The same for work that is as long without the profiler, as a share of the real step. */
const char *time_and_real_share(const diagnosis *found, double time_ns);

static inline const char *for_program(const diagnosis *found, const char *with_torch, const char *otherwise)
{
    return found->program == PROGRAM_OTHER || found->program == PROGRAM_JAX ? otherwise : with_torch;
}

/* NULL if the finding does not apply to a program that XLA has compiled. */
const char *remedy_for_jax(const finding *general);

/* Whether the job is a pipeline whose sends and receives are mostly waits, and not transfers. */
static inline bool has_bubble(const diagnosis *found)
{
    return found->pipeline.bubble_ns > found->pipeline.transfer_ns;
}

/* For each item of the work, whether it is a send or a receive. */
bool *find_transfer_items(const diagnosis *found);

/* price.c */

/* The step that savings are a part of: the real one, or else the traced one. */
double priced_step_ns(const diagnosis *found);
bool is_worth_telling(const diagnosis *found, double saving_ns);

/* Prices the finding. If it is worth a reader's time, it is shown, and claims its work. */
void add_finding(diagnosis *found, finding added);

/* NULL if the list has no finding with that code. */
const finding *finding_in_list(const finding_list *list, const char *code);

/* Follows reach_verdict(). */
void rank_findings(diagnosis *found);

/* The finding, whether it is shown or not; or NULL. */
const finding *finding_by_code(const diagnosis *found, const char *code);

/* The change that prices a finding, for --fix. It fails if the run has no such finding, and notes in `to` if that
 * finding has no replay. */
change fix_of_finding(const diagnosis *found, const char *code, table *to);

/* The longest selected gaps that the digests kept. */
typedef struct {
    const digest *digest;
    const worst_gap *gap;
    const site *site;
} kept_gap;

typedef VEC(kept_gap) kept_gaps;
kept_gaps longest_gaps(const question *question);

void judge_capture(diagnosis *found);
cold_steps find_cold_steps(const prediction *made);

/* The rules, in the order in which they claim work. */
void find_cold_start(diagnosis *found);
void find_straggler(diagnosis *found);
void find_pipeline_causes(diagnosis *found);
void find_host_causes(diagnosis *found);
void find_copy_causes(diagnosis *found);
void find_synchronisation(diagnosis *found);
void find_product_causes(diagnosis *found);
void find_device_causes(diagnosis *found);
void find_exposed_communication(diagnosis *found);
void find_fusable(diagnosis *found);
void find_slow_host(diagnosis *found);

void reach_verdict(diagnosis *found);

/* Evidence that the capture misleads, or NULL; *count is what it rests on. */
const char *missing_kernels_evidence(const question *question, int64_t *count);
const char *inflated_host_evidence(const question *question, int64_t *count);

#endif
