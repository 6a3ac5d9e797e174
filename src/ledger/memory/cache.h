/* Where the bytes that the allocator has reserved are, at one moment of a snapshot. */
#ifndef OPL_LEDGER_MEMORY_CACHE_H
#define OPL_LEDGER_MEMORY_CACHE_H

#include "link/memory/history.h"

/* The five parts add up to `reserved_bytes`. */
typedef struct {
    int64_t reserved_bytes;
    int64_t allocated_bytes;  /* As tensors asked for it. */
    int64_t rounding_bytes;   /* What their blocks hold beyond that. */
    int64_t waiting_bytes;    /* Freed, and still in use by another stream. */
    int64_t cached_bytes;     /* Free, and able to go back to the device. */
    int64_t fragmented_bytes; /* Free, in segments that a block in use holds on to. */
    int64_t largest_free_bytes;
    int64_t most_reserved_bytes; /* At any time up to this moment. */
    bool is_expandable;          /* The allocator has expandable segments. */
} cache_state;

/* After that many of the device's actions. It takes a pass over the actions, and a sort of the blocks in use. */
cache_state cache_after(arena *scratch, const snapshot_device *device, size_t actions_done);

#endif
