/* It compiles only if the module's declarations agree with NVIDIA's headers. KERNEL, COPY and the others name the
 * newest struct of each kind in those headers, which is the one that their library fills. */
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <cupti_version.h>

#include "attach/cuda/cupti.h"

#define SIZE_OF(type, field) sizeof((type *)0)->field
#define FIELD(ours, field, theirs, their_field)                                                                        \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, their_field) &&                                           \
                       SIZE_OF(ours, field) == SIZE_OF(theirs, their_field),                                           \
                   #ours "." #field)
#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)

#define WORK(ours, theirs)                                                                                             \
    FIELD(ours, start, theirs, start);                                                                                 \
    FIELD(ours, end, theirs, end);                                                                                     \
    FIELD(ours, device, theirs, deviceId);                                                                             \
    FIELD(ours, context, theirs, contextId);                                                                           \
    FIELD(ours, stream, theirs, streamId)
#define IDS(ours, theirs)                                                                                              \
    FIELD(ours, correlation, theirs, correlationId);                                                                   \
    FIELD(ours, node, theirs, graphNodeId)
#define ROUTE(theirs)                                                                                                  \
    FIELD(cupti_copy, copy_kind, theirs, copyKind);                                                                    \
    FIELD(cupti_copy, from_memory, theirs, srcKind);                                                                   \
    FIELD(cupti_copy, to_memory, theirs, dstKind);                                                                     \
    FIELD(cupti_copy, bytes, theirs, bytes)

WORK(cupti_kernel, KERNEL);
IDS(cupti_kernel, KERNEL);
FIELD(cupti_kernel, kind, KERNEL, kind);
FIELD(cupti_kernel, name, KERNEL, name);
FIELD(cupti_kernel, registers, KERNEL, registersPerThread);
FIELD(cupti_kernel, grid[0], KERNEL, gridX);
FIELD(cupti_kernel, grid[1], KERNEL, gridY);
FIELD(cupti_kernel, grid[2], KERNEL, gridZ);
FIELD(cupti_kernel, block[0], KERNEL, blockX);
FIELD(cupti_kernel, block[1], KERNEL, blockY);
FIELD(cupti_kernel, block[2], KERNEL, blockZ);
FIELD(cupti_kernel, static_shared_bytes, KERNEL, staticSharedMemory);
FIELD(cupti_kernel, dynamic_shared_bytes, KERNEL, dynamicSharedMemory);

WORK(cupti_copy, MEMCPY);
IDS(cupti_copy, MEMCPY);
ROUTE(MEMCPY);
WORK(cupti_copy, MEMCPYPTOP);
IDS(cupti_peer_copy, MEMCPYPTOP);
ROUTE(MEMCPYPTOP);
WORK(cupti_copy, MEMSET);
IDS(cupti_copy, MEMSET);
FIELD(cupti_copy, bytes, MEMSET, bytes);

FIELD(cupti_call, id, API, cbid);
FIELD(cupti_call, start, API, start);
FIELD(cupti_call, end, API, end);
FIELD(cupti_call, thread, API, threadId);
FIELD(cupti_call, correlation, API, correlationId);

FIELD(cupti_event, correlation, CUDAEVENT, correlationId);
FIELD(cupti_event, context, CUDAEVENT, contextId);
FIELD(cupti_event, stream, CUDAEVENT, streamId);
FIELD(cupti_event, event, CUDAEVENT, eventId);
FIELD(cupti_sync, type, SYNCHRONIZATION, type);
FIELD(cupti_sync, correlation, SYNCHRONIZATION, correlationId);
FIELD(cupti_sync, context, SYNCHRONIZATION, contextId);
FIELD(cupti_sync, stream, SYNCHRONIZATION, streamId);
FIELD(cupti_sync, event, SYNCHRONIZATION, cudaEventId);
SAME(CUPTI_API_VERSION >= VERSION_12_8, sizeof(SYNCHRONIZATION) >= sizeof(cupti_sync));
#if CUPTI_API_VERSION >= 26
FIELD(cupti_event, sync_id, CUDAEVENT, cudaEventSyncId);
FIELD(cupti_sync, sync_id, SYNCHRONIZATION, cudaEventSyncId);
#endif

FIELD(cupti_device, memory_bytes, DEVICE, globalMemorySize);
FIELD(cupti_device, processors, DEVICE, numMultiprocessors);
FIELD(cupti_device, major, DEVICE, computeCapabilityMajor);
FIELD(cupti_device, minor, DEVICE, computeCapabilityMinor);
FIELD(cupti_device, id, DEVICE, id);
FIELD(cupti_device, name, DEVICE, name);
FIELD(cupti_device, is_visible, DEVICE, isCudaVisible);

FIELD(cupti_resource, change, CUpti_ResourceData, resourceDescriptor);
FIELD(struct cupti_graph_change, node, CUpti_GraphData, node);
FIELD(struct cupti_graph_change, original, CUpti_GraphData, originalNode);

SAME(RESULT_INVALID_KIND, CUPTI_ERROR_INVALID_KIND);
SAME(RESULT_MULTIPLE_SUBSCRIBERS, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(THREAD_ID_OF_SYSTEM, CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
SAME(ATTRIBUTE_ZEROED_BUFFERS, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
SAME(FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(DOMAIN_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API);
SAME(DOMAIN_RESOURCE, CUPTI_CB_DOMAIN_RESOURCE);
SAME(CALLBACK_NODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
SAME(CALLBACK_NODE_CLONED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
SAME(MEMORY_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
SAME(MEMORY_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
SAME(SYNC_HOST_FOR_EVENT, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE);
SAME(SYNC_STREAM_FOR_EVENT, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT);
SAME(SYNC_HOST_FOR_STREAM, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE);
SAME(SYNC_HOST_FOR_CONTEXT, CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE);
SAME(ACTIVITY_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(ACTIVITY_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(ACTIVITY_DRIVER_CALL, CUPTI_ACTIVITY_KIND_DRIVER);
SAME(ACTIVITY_RUNTIME_CALL, CUPTI_ACTIVITY_KIND_RUNTIME);
SAME(ACTIVITY_DEVICE, CUPTI_ACTIVITY_KIND_DEVICE);
SAME(ACTIVITY_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(ACTIVITY_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(ACTIVITY_EVENT, CUPTI_ACTIVITY_KIND_CUDA_EVENT);
SAME(ACTIVITY_SYNC, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
SAME(CUPTI_DRIVER_TRACE_CBID_SIZE <= (int)MOST_CALL_IDS && CUPTI_RUNTIME_TRACE_CBID_SIZE <= (int)MOST_CALL_IDS, true);

/* The order of the table of directions in records.c. */
SAME(1, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(2, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(3, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(4, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
SAME(8, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
SAME(9, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
SAME(10, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
