/* The questions that opledger answers. docs/commands.md describes their rows. */
#ifndef OPL_VIEWS_VIEWS_H
#define OPL_VIEWS_VIEWS_H

#include "query/question.h"

table *view_summary(const question *question);
table *view_findings(const question *question);
table *view_memory(const question *question);
table *view_layers(const question *question);
table *view_ops(const question *question);
table *view_kernels(const question *question);
table *view_steps(const question *question);
table *view_idle(const question *question);
table *view_copies(const question *question);
table *view_metrics(const question *question);
table *view_collectives(const question *question);
table *view_ranks(const question *question);
table *view_replays(const question *question);
table *view_calls(const question *question);
table *view_requests(const question *question);
table *view_check(const question *question);

#define IDLE_ROW "(idle)"

/* Rows of module, phase, op, kernel and time_ns. */
table *view_breakdown(const question *question);

/* Adds the repairs and losses that every command tells of, and says so if the selection matches nothing. */
void add_run_notes(table *to, const question *question);

/* How to capture modules, as a sentence; NULL if the run has them. */
const char *missing_modules_hint(const question *question);

/* For a run without steps, a glob that would make some; else NULL. */
const char *suggested_step_range(const question *question);

/* A device's total for the whole run, or the longest if NULL: as a report states it, or that of the steps. 0 if
 * unknown. */
int64_t stated_total_ns(const question *question, const char *device);

/* Sorts a trace's allocations by device and time, and gives each its running total. */
void settle_allocations(trace *whole);

/* "prefill", "decode" or "mixed" from the name of vLLM's range; else NULL. */
const char *step_kind(const char *range_name);

/* Where a slow step spent more than a typical one, in words. */
const char *step_difference(const question *question, int64_t rank, int64_t slow_step, int64_t typical_step);

#endif
