/* Digests as a file: small, versioned and compressed. docs/many-ranks.md describes it. */
#ifndef OPL_DIGEST_DIGEST_FILE_H
#define OPL_DIGEST_DIGEST_FILE_H

#include "digest/run.h"
#include "io/source.h"

/* What a stored digest holds: all that aggregate views need, but for each call's list of kernels. */
#define STORED_NEEDS                                                                                                   \
    (NEED_OPS | NEED_DURATIONS | NEED_STREAMS | NEED_SHAPES | NEED_FRAMES | NEED_COSTS | NEED_ACTIVITIES |             \
     NEED_COLLECTIVES | NEED_REPLAYS | NEED_METRICS | NEED_MEMORY | NEED_GRAPH | NEED_GRAPH_RANKS | NEED_SOURCES |     \
     NEED_GEOMETRY | NEED_SYNCS)

typedef VEC(const lone_digest *) lone_digests;

bool digest_file_recognise(source *input);

/* Checks every number that a view would use as an index or add up. */
lone_digests digest_file_read(source *input, unsigned needs);

/* Notes something about a digest that was read from a file. */
void digest_add_anomaly(arena *owner, digest *to, anomaly_code code, name_id subject);

/* The bytes of a file with these digests of the run. */
slice digest_file_make(arena *owner, const run *whole, const digest *const *digests, size_t count);

#endif
