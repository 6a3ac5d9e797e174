/* The changes that a user can ask for: --speedup, --remove and --graphs. */
#ifndef OPL_ANALYSIS_REPLAY_CHANGES_H
#define OPL_ANALYSIS_REPLAY_CHANGES_H

#include "analysis/replay/prediction.h"

/* What the question's changes need beyond PREDICTION_NEEDS. It fails for one that is written wrongly. */
unsigned needs_of_changes(const question *question);

/* The question's own changes. It fails for a selector that matches nothing, and notes in `to` what it assumes. */
change_list asked_changes(const question *question, const prediction *made, table *to);

/* `words` are SELECTOR=FACTOR. */
change speedup_change(const prediction *made, const char *words, table *to);
change graphs_change(void);

/* The effects themselves, for changes that pick their work in another way. */
void remove_work(const node_label *label, label_change *effect);
void put_in_graph(const node_label *label, label_change *effect);

/* candidates.c: the changes to try when the user names none. */
change_list candidate_changes(const prediction *made);

#endif
