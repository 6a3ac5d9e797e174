/* What is kept of a memory snapshot once it is freed. It has no times to add up, so a run holds it beside its digests,
 * and it is never stored. */
#ifndef OPL_DIGEST_SNAPSHOT_DIGEST_H
#define OPL_DIGEST_SNAPSHOT_DIGEST_H

#include "digest/run.h"
#include "ledger/memory/cache.h"
#include "ledger/memory/waste.h"

typedef struct {
    int64_t count; /* Of all failures. The rest is about the last, and is 0 without any. */
    int64_t requested_bytes;
    int64_t device_free_bytes; /* It may be UNKNOWN. */
    code_source source;
    name_id stack;
    cache_state cache;
    bool was_survived; /* Further steps followed it. */
} failed_allocation;

typedef struct {
    int32_t id;
    bool has_history, has_stacks;
    int64_t capacity_bytes; /* It may be UNKNOWN. */
    cache_state at_peak, at_dump;
    failed_allocation failure;
    leak_search growth;
    memory_excess huge_temporary, activations;
} device_digest;

typedef struct snapshot_digest {
    digest *digest; /* It has a header, steps, and the sections on memory's owners. */
    VEC(device_digest) devices;
    memory_owner_vec final_owners;
    int64_t skipped;
} snapshot_digest;

/* The result lives in the snapshot's arena, and its names are in the snapshot's pool. */
snapshot_digest *digest_snapshot(snapshot *whole);

/* Copies it into the run's arena and names. */
snapshot_digest *run_adopt_snapshot(run *into, const snapshot_digest *from, names *pool);

/* Snapshots that state no rank get the lowest free ones, in order. */
void run_number_snapshots(run *whole);

#endif
