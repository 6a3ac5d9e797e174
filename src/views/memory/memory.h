/* The questions about memory, beside `memory_view` itself. docs/memory.md describes their rows. */
#ifndef OPL_VIEWS_MEMORY_MEMORY_H
#define OPL_VIEWS_MEMORY_MEMORY_H

#include "digest/snapshot_digest.h"
#include "views/view.h"

extern const view snapshot_findings_view;

/* Whether every file is a memory snapshot. `needs` are those that the question has if not. */
static inline bool has_only_snapshots(const question *question, unsigned needs)
{
    return !question_run(question, needs)->digests.count;
}

typedef VEC(const digest *) digest_list;

/* The chosen digests that `memory` is about: those of traces if any has allocations, else those of snapshots. */
digest_list memory_digests(const question *question);

/* The owners at the highest peak in the chosen steps, for each device in turn. With `is_split` they have sources and
 * categories, and are none for a digest that an older opledger made. */
memory_owner_vec owners_at_peaks(const question *question, const digest *one, bool is_split);

/* Adds the details `cache`, `failures` and `findings`, and notes on what the snapshots lack. */
void explain_snapshots(table *to, const question *question);
void note_about_snapshots(table *to, const question *question);

/* For the report: each device's memory over time, with a column for each category and each of the detail `lines`. */
table *view_memory_over_time(const question *question);

table *view_snapshot_diff(const question *old_run, const question *new_run);

#endif
