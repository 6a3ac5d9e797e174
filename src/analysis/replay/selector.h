/* Selectors pick the work that a change is about, as in `module:*Attention*+phase:backward`. docs/replay.md lists them.
 * Each name is matched once, so testing a label costs little more than the depth of its ops or frames. */
#ifndef OPL_ANALYSIS_REPLAY_SELECTOR_H
#define OPL_ANALYSIS_REPLAY_SELECTOR_H

#include "analysis/replay/prediction.h"

typedef struct selector selector;

/* Fails with FAIL_USAGE. */
selector *parse_selector(arena *owner, const char *words);

/* What the graphs must hold for it beyond PREDICTION_NEEDS. */
unsigned selector_needs(const selector *chosen);

/* A digest keeps each label's source but not the frames around it, so `source:` picks less there. This says so. */
void note_if_frames_are_missing(table *to, const selector *chosen, const replay *model);

/* Ties it to the run's names. It comes before the calls below. */
void bind_selector(selector *chosen, const run *whole);

bool selects_label(const selector *chosen, const replay_member *member, const node_label *label);

/* Whether it selects any replayed node that has the role. */
bool selects_any(const selector *chosen, const replay *model, node_role role);

/* Fails for a selector that matches nothing, and lists the names nearest to it. */
_Noreturn void fail_unmatched(const selector *chosen, const replay *model);

#endif
