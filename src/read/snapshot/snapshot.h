/* Reads the memory snapshots of PyTorch's caching allocator, as torch.cuda.memory._dump_snapshot() writes them. */
#ifndef OPL_READ_SNAPSHOT_SNAPSHOT_H
#define OPL_READ_SNAPSHOT_SNAPSHOT_H

#include "io/source.h"
#include "trace/snapshot.h"

/* It takes any pickle, so that one that is no snapshot is refused with its own reason. */
bool snapshot_probe(source *input);

/* Fails with FAIL_NOT_A_TRACE for a pickle of other data. */
snapshot *snapshot_read(arena *owner, source *input);

#endif
