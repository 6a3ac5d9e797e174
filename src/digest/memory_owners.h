/* Reduces a history of memory to a digest's rows, for traces and snapshots alike. */
#ifndef OPL_DIGEST_MEMORY_OWNERS_H
#define OPL_DIGEST_MEMORY_OWNERS_H

#include "digest/digest.h"
#include "link/memory/history.h"

/* Adds the owners at each step's peak, and memory over time. */
void reduce_memory_history(arena *owner, digest *out, const memory_history *history);

/* Adds the owners after the last event. */
void reduce_final_owners(arena *owner, memory_owner_vec *out, const memory_history *history);

#endif
