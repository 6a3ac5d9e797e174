/* The places in a program that wait for the device, and the change that takes one's waits away.
 *
 * A place is a source and an op. Without a source it is a module and an op. Its calls are never told apart, since an
 * op that waits in two would only wait longer in one if the other went. */
#ifndef OPL_ANALYSIS_SYNCS_H
#define OPL_ANALYSIS_SYNCS_H

#include "analysis/replay/prediction.h"

/* Frames give the sources, and activities have the ledger find them. */
#define SYNC_NEEDS (NEED_SYNCS | NEED_FRAMES | NEED_ACTIVITIES)

typedef struct {
    name_id source, library_source;
    name_id module; /* 0 where there is a source of either kind. */
    name_id op;     /* 0 outside ops. */
} place_key;

typedef struct {
    place_key key;
    int64_t count, wait_ns;
    name_id call, outer_op; /* Those in which it waits longest. */
    name_id module;         /* 0 if it is in several. */
    uint8_t phase;          /* PHASE_COUNT if it is in several. */
} sync_place;

typedef MAP(sync_place) sync_places;

/* Of the question's selection, in its scratch arena. */
sync_places find_sync_places(const question *question);

/* The change that takes away the waits at a place or, for NULL, at all. The ops and their copies stay. */
change sync_removal(const question *question, const prediction *made, const place_key *place);

typedef MAP(place_key) place_keys;

/* The places that wait for some event in the steps that are replayed. Nothing can be predicted for the others. */
place_keys replayed_sync_places(const question *question, const prediction *made);

#endif
