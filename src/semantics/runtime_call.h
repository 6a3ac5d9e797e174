/* What a call into a device's runtime or driver does, from its name. It knows CUDA, HIP, Ascend, Intel's XPU (Unified
 * Runtime and Level Zero), MTIA and OpenCL. A look-up tries every rule, so keep the answer for each name id. */
#ifndef OPL_SEMANTICS_RUNTIME_CALL_H
#define OPL_SEMANTICS_RUNTIME_CALL_H

#include "base/slice.h"

typedef enum {
    CALL_OTHER,
    CALL_KERNEL_LAUNCH,
    CALL_GRAPH_LAUNCH,
    CALL_BLOCKING_COPY, /* It waits for its stream's earlier work, and for the copy unless that stays on the device. */
    CALL_ASYNC_COPY,    /* It still blocks when the host's memory is pageable, which only its duration shows. */
    CALL_FILL,
    CALL_EVENT_RECORD,
    CALL_STREAM_WAITS_FOR_EVENT,
    CALL_HOST_WAITS_FOR_STREAM,
    CALL_HOST_WAITS_FOR_EVENT,
    CALL_HOST_WAITS_FOR_DEVICE,
    CALL_EVENT_QUERY, /* A query returns at once, though a loop of them is a wait. */
    CALL_STREAM_QUERY,
    CALL_ALLOCATION,
    CALL_SYNCHRONISING_FREE, /* The driver lets the device finish before it takes memory away. */
    CALL_BEGIN_CAPTURE,      /* Launches between these two are stored in a graph, and run nothing. */
    CALL_END_CAPTURE,
    CALL_KIND_COUNT,
} call_kind;

/* Suffixes for a version or for per-thread streams, as in cudaMemcpy_v3020 and cuMemcpyHtoD_v2_ptds, do not matter. */
call_kind call_kind_of(slice name);

/* Gives cudaLaunchKernel for cudaLaunchKernel_v7000. */
slice call_without_version(slice name);

static inline bool call_is_copy(call_kind kind)
{
    return kind == CALL_BLOCKING_COPY || kind == CALL_ASYNC_COPY;
}

/* Whether waiting for the device is all that the call is for. */
static inline bool call_is_host_wait(call_kind kind)
{
    return kind == CALL_HOST_WAITS_FOR_STREAM || kind == CALL_HOST_WAITS_FOR_EVENT ||
           kind == CALL_HOST_WAITS_FOR_DEVICE;
}

/* Whether a launch states its grid as a number of threads, where others give blocks. */
bool call_counts_grid_in_threads(slice name);

#endif
