/* The questions that opledger answers. docs/commands.md describes their rows. */
#ifndef OPL_VIEWS_VIEWS_H
#define OPL_VIEWS_VIEWS_H

#include "analysis/findings/diagnosis.h"
#include "analysis/step_list.h"
#include "ledger/curve.h"
#include "views/view.h"

extern const view summary_view, findings_view, memory_view, layers_view, ops_view, kernels_view, steps_view, idle_view,
    copies_view, metrics_view, collectives_view, ranks_view, pipeline_view, throughput_view, replays_view, calls_view,
    requests_view, check_view, whatif_view, path_view, roofline_view, syncs_view, serving_view;

/* Rows of module, phase, op, kernel and time_ns. */
table *view_breakdown(const question *question);

/* Some of the rows of `steps`, for an output that cannot hold them all at once. */
table *tabulate_steps(arena *owner, const step_list *list, size_t first, size_t count);

/* Adds the repairs and losses that every command tells of, and says so if the selection matches nothing. */
void add_run_notes(table *to, const question *question);

/* The columns and rows of `findings`. */
void put_findings(table *out, const diagnosis *found);

/* Adds the verdict, the real step, the first findings' joint effect, and the detail `sources`. */
void explain_findings(table *to, const diagnosis *found);

/* Adds the headline and details of the first screen. */
void explain_summary(table *to, const question *question, const diagnosis *found);

/* Adds the block of kernels that takes most time in graph replays without labels, as the detail `largest_replay`. */
void explain_largest_replay(table *to, const question *question);

/* How to capture modules, as a sentence; NULL if the run has them. */
const char *missing_modules_hint(const question *question);

/* For a run without steps, a glob that would make some; else NULL. */
const char *suggested_step_range(const question *question);

/* A device's total for the whole run, or the longest if NULL: as a report states it, or that of the steps. 0 if
 * unknown. */
int64_t stated_total_ns(const question *question, const char *device);

#endif
