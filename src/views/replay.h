/* What the views that show a prediction share. */
#ifndef OPL_VIEWS_REPLAY_H
#define OPL_VIEWS_REPLAY_H

#include "analysis/replay/prediction.h"

/* The needs of a view that is about replay, and so takes every rank however many there are. */
unsigned whole_replay_needs(const question *question);

/* Adds to the headline the traced and the real step, its bounds and where it comes from, or why there is none. */
void explain_prediction(table *to, const prediction *made);

/* The two columns that --critical adds to a view of a rollup. Without that option, these do nothing. */
typedef struct critical_columns critical_columns;

unsigned critical_column_needs(const question *question);

/* Call it before the rollup is sorted. With `takes_host`, host time and waits count too, and get groups of their own
 * where there are none, so that the column adds up to the step. */
critical_columns *add_critical_columns(table *to, const question *question, rollup *rolled, unsigned by,
                                       bool takes_host);
void put_critical(table *to, critical_columns *columns, const group_key *key);

#endif
