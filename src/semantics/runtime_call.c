/* One table for each vendor's interface. The first match wins, so a call's variants come before its plain name. */
#include "semantics/runtime_call.h"

#include "semantics/rule.h"
#include "semantics/xla.h"

/* These cover CUDA's runtime (cuda...), its driver (cu...) and HIP, which copies both. */
FIRST_MATCH_RULES(
    cuda_calls, {CALL_GRAPH_LAUNCH, NAME_HOLDS, "GraphLaunch", "cudaGraphLaunch_v10000", "cudaGraphInstantiate"},
    {CALL_KERNEL_LAUNCH, NAME_STARTS,
     "cudaLaunchKernel|cudaLaunchCooperativeKernel|cuLaunchKernel|cuLaunchCooperativeKernel|cuLaunchGrid|"
     "hipLaunchKernel|hipLaunchCooperativeKernel|hipLaunchByPtr|hipExtLaunch|hipModuleLaunch|hipExtModuleLaunch|"
     "hipHccModuleLaunch|hipDrvLaunchKernel",
     "cudaLaunchKernelExC_v11060", "cudaLaunchHostFunc"},
    {CALL_KERNEL_LAUNCH, NAME_FITS, "cudaLaunch|cudaLaunch_*", "cudaLaunch_v3020", "cudaLaunchHostFunc_v10000"},
    {CALL_ASYNC_COPY, NAME_FITS, "cudaMemcpy*Async*|cuMemcpy*Async*|hipMemcpy*Async*|hipDrvMemcpy*Async*",
     "cuMemcpyHtoDAsync_v2_ptsz", "cudaMemcpy_v3020"},
    {CALL_BLOCKING_COPY, NAME_STARTS, "cudaMemcpy|cuMemcpy|hipMemcpy|hipDrvMemcpy", "hipMemcpyWithStream",
     "cudaGraphAddMemcpyNode"},
    {CALL_FILL, NAME_STARTS, "cudaMemset|cuMemset|hipMemset", "cuMemsetD8Async", "cuMemSetAccess"},
    {CALL_EVENT_RECORD, NAME_STARTS, "cudaEventRecord|cuEventRecord|hipEventRecord", "cudaEventRecordWithFlags_v11010",
     "cudaGraphAddEventRecordNode"},
    {CALL_STREAM_WAITS_FOR_EVENT, NAME_STARTS, "cudaStreamWaitEvent|cuStreamWaitEvent|hipStreamWaitEvent",
     "cudaStreamWaitEvent_ptsz_v7000", "cuStreamWaitValue32"},
    {CALL_HOST_WAITS_FOR_STREAM, NAME_STARTS, "cudaStreamSynchronize|cuStreamSynchronize|hipStreamSynchronize",
     "cudaStreamSynchronize_v3020", "cudaStreamIsCapturing"},
    {CALL_HOST_WAITS_FOR_EVENT, NAME_STARTS, "cudaEventSynchronize|cuEventSynchronize|hipEventSynchronize",
     "hipEventSynchronize", "cudaEventElapsedTime"},
    {CALL_HOST_WAITS_FOR_DEVICE, NAME_STARTS,
     "cudaDeviceSynchronize|cudaThreadSynchronize|cuCtxSynchronize|hipDeviceSynchronize|hipCtxSynchronize",
     "cuCtxSynchronize", "cudaDeviceGetAttribute"},
    {CALL_EVENT_QUERY, NAME_STARTS, "cudaEventQuery|cuEventQuery|hipEventQuery", "cudaEventQuery", "cudaEventCreate"},
    {CALL_STREAM_QUERY, NAME_STARTS, "cudaStreamQuery|cuStreamQuery|hipStreamQuery", "cuStreamQuery_ptsz",
     "cudaStreamGetPriority"},
    /* A free that is ordered on a stream does not wait, so it is only the allocator's work. */
    {CALL_ALLOCATION, NAME_STARTS,
     "cudaMalloc|cudaHostAlloc|cudaHostRegister|cuMemAlloc|cuMemHostAlloc|cuMemHostRegister|cuMemCreate|cuMemMap|"
     "hipMalloc|hipExtMalloc|hipHostMalloc|hipHostAlloc|hipHostRegister|hipMemCreate|hipMemMap|"
     "cudaFreeAsync|cuMemFreeAsync|hipFreeAsync",
     "cudaMalloc_v3020", "cudaMemGetInfo"},
    {CALL_SYNCHRONISING_FREE, NAME_STARTS, "cudaFree|cuMemFree|hipFree|hipHostFree", "cuMemFree_v2",
     "cuMemAddressFree"},
    {CALL_BEGIN_CAPTURE, NAME_STARTS, "cudaStreamBeginCapture|cuStreamBeginCapture|hipStreamBeginCapture",
     "cudaStreamBeginCapture_v10000", "cudaStreamGetCaptureInfo_v2"},
    {CALL_END_CAPTURE, NAME_STARTS, "cudaStreamEndCapture|cuStreamEndCapture|hipStreamEndCapture",
     "hipStreamEndCapture", "hipStreamIsCapturing"});

/* The text form puts a layer's name first, as in AscendCL@aclrtMemcpy. Kernels are launched by ops, not by calls. */
FIRST_MATCH_RULES(
    ascend_calls,
    {CALL_GRAPH_LAUNCH, NAME_HOLDS, "aclmdlRIExecuteAsync", "aclmdlRIExecuteAsync", "aclmdlRICaptureBegin"},
    {CALL_KERNEL_LAUNCH, NAME_HOLDS, "aclrtLaunchKernel", "AscendCL@aclrtLaunchKernel", "aclrtLaunchCallback"},
    {CALL_ASYNC_COPY, NAME_FITS, "*aclrtMemcpy*Async*", "AscendCL@aclrtMemcpyAsync", "AscendCL@aclrtMemcpy"},
    {CALL_BLOCKING_COPY, NAME_HOLDS, "aclrtMemcpy", "AscendCL@aclrtMemcpy", "acl_memcpy_host_to_device"},
    {CALL_FILL, NAME_HOLDS, "aclrtMemset", "aclrtMemsetAsync", "aclnnInplaceFillScalar"},
    {CALL_EVENT_RECORD, NAME_HOLDS, "aclrtRecordEvent", "AscendCL@aclrtRecordEvent", "aclrtResetEvent"},
    {CALL_STREAM_WAITS_FOR_EVENT, NAME_HOLDS, "aclrtStreamWaitEvent", "aclrtStreamWaitEvent", "aclrtDestroyEvent"},
    {CALL_HOST_WAITS_FOR_STREAM, NAME_HOLDS, "aclrtSynchronizeStream", "AscendCL@aclrtSynchronizeStreamWithTimeout",
     "aclrtCreateStream"},
    {CALL_HOST_WAITS_FOR_EVENT, NAME_HOLDS, "aclrtSynchronizeEvent", "aclrtSynchronizeEvent", "aclrtCreateEvent"},
    {CALL_HOST_WAITS_FOR_DEVICE, NAME_HOLDS, "aclrtSynchronizeDevice", "aclrtSynchronizeDevice", "aclrtSetDevice"},
    {CALL_EVENT_QUERY, NAME_HOLDS, "aclrtQueryEvent", "aclrtQueryEventStatus", "aclrtEventElapsedTime"},
    {CALL_STREAM_QUERY, NAME_HOLDS, "aclrtStreamQuery", "aclrtStreamQuery", "aclrtDestroyStream"},
    /* Ascend documents that aclrtFree does not wait for the device. */
    {CALL_ALLOCATION, NAME_HOLDS, "aclrtMalloc|aclrtFree", "aclrtMallocAlign32", "aclCreateDataBuffer"},
    {CALL_BEGIN_CAPTURE, NAME_HOLDS, "aclmdlRICaptureBegin", "aclmdlRICaptureBegin", "aclmdlRICaptureGetInfo"},
    {CALL_END_CAPTURE, NAME_HOLDS, "aclmdlRICaptureEnd", "aclmdlRICaptureEnd", "aclmdlRIDestroy"});

FIRST_MATCH_RULES(
    xpu_calls,
    {CALL_KERNEL_LAUNCH, NAME_STARTS,
     "urEnqueueKernelLaunch|urEnqueueCooperativeKernelLaunch|piEnqueueKernelLaunch|zeCommandListAppendLaunch",
     "urEnqueueKernelLaunch", "urKernelSetArgValue"},
    {CALL_GRAPH_LAUNCH, NAME_STARTS, "urEnqueueCommandBufferExp|urCommandBufferEnqueueExp", "urEnqueueCommandBufferExp",
     "urCommandBufferFinalizeExp"},
    {CALL_ASYNC_COPY, NAME_STARTS,
     "urEnqueueUSMMemcpy|urEnqueueMemBufferRead|urEnqueueMemBufferWrite|urEnqueueMemBufferCopy|piextUSMEnqueueMemcpy|"
     "zeCommandListAppendMemoryCopy",
     "urEnqueueUSMMemcpy", "urEnqueueUSMPrefetch"},
    {CALL_FILL, NAME_STARTS,
     "urEnqueueUSMFill|urEnqueueMemBufferFill|piextUSMEnqueueMemset|zeCommandListAppendMemoryFill", "urEnqueueUSMFill",
     "urEnqueueUSMAdvise"},
    {CALL_EVENT_RECORD, NAME_STARTS, "zeCommandListAppendSignalEvent", "zeCommandListAppendSignalEvent",
     "zeEventHostSignal"},
    {CALL_STREAM_WAITS_FOR_EVENT, NAME_STARTS, "urEnqueueEventsWait|zeCommandListAppendWaitOnEvents",
     "urEnqueueEventsWaitWithBarrier", "urEventWait"},
    {CALL_HOST_WAITS_FOR_STREAM, NAME_STARTS,
     "urQueueFinish|piQueueFinish|zeCommandQueueSynchronize|zeCommandListHostSynchronize", "urQueueFinish",
     "urQueueFlush"},
    {CALL_HOST_WAITS_FOR_EVENT, NAME_STARTS, "urEventWait|piEventsWait|zeEventHostSynchronize|zeFenceHostSynchronize",
     "zeEventHostSynchronize", "zeEventHostReset"},
    {CALL_EVENT_QUERY, NAME_STARTS, "zeEventQueryStatus", "zeEventQueryStatus", "zeEventQueryKernelTimestamp"},
    {CALL_ALLOCATION, NAME_STARTS, "urUSMDeviceAlloc|urUSMHostAlloc|urUSMSharedAlloc|urUSMFree|zeMemAlloc|zeMemFree",
     "urUSMDeviceAlloc", "zeMemGetAllocProperties"});

FIRST_MATCH_RULES(mtia_calls,
                  {CALL_KERNEL_LAUNCH, NAME_STARTS, "runFunction", "runFunction - job_prep_and_submit", "loadFunction"},
                  {CALL_ASYNC_COPY, NAME_STARTS, "enqueueCommand memcpy", "enqueueCommand memcpyHtoDAsync",
                   "enqueueCommand"},
                  {CALL_HOST_WAITS_FOR_STREAM, NAME_STARTS, "synchronizeStream", "synchronizeStream", "createStream"});

/* Whether a read or a write blocks is an argument of the call, which its name does not show. */
FIRST_MATCH_RULES(
    opencl_calls,
    {CALL_KERNEL_LAUNCH, NAME_STARTS, "clEnqueueNDRangeKernel|clEnqueueTask", "clEnqueueNDRangeKernel",
     "clCreateKernel"},
    {CALL_GRAPH_LAUNCH, NAME_STARTS, "clEnqueueCommandBuffer", "clEnqueueCommandBufferKHR", "clCreateCommandBufferKHR"},
    {CALL_ASYNC_COPY, NAME_STARTS, "clEnqueueRead|clEnqueueWrite|clEnqueueCopy|clEnqueueMap|clEnqueueSVMMemcpy",
     "clEnqueueReadBuffer", "clEnqueueMarker"},
    {CALL_FILL, NAME_STARTS, "clEnqueueFill|clEnqueueSVMMemFill", "clEnqueueFillBuffer", "clEnqueueSVMFree"},
    {CALL_EVENT_RECORD, NAME_STARTS, "clEnqueueMarker", "clEnqueueMarkerWithWaitList", "clCreateUserEvent"},
    {CALL_STREAM_WAITS_FOR_EVENT, NAME_STARTS, "clEnqueueBarrier|clEnqueueWaitForEvents",
     "clEnqueueBarrierWithWaitList", "clWaitForEvents"},
    {CALL_HOST_WAITS_FOR_STREAM, NAME_STARTS, "clFinish", "clFinish", "clFlush"},
    {CALL_HOST_WAITS_FOR_EVENT, NAME_STARTS, "clWaitForEvents", "clWaitForEvents", "clRetainEvent"},
    {CALL_EVENT_QUERY, NAME_STARTS, "clGetEventInfo", "clGetEventInfo", "clGetEventProfilingInfo"},
    {CALL_ALLOCATION, NAME_STARTS, "clCreateBuffer|clCreateImage|clSVMAlloc", "clCreateBuffer", "clCreateSubBuffer"});

/* A wait for an array ends when that array is ready, whatever else is queued. */
FIRST_MATCH_RULES(xla_calls, {CALL_KERNEL_LAUNCH, NAME_IS, XLA_KERNEL_LAUNCH, XLA_KERNEL_LAUNCH, XLA_PROGRAM_LAUNCH},
                  {CALL_GRAPH_LAUNCH, NAME_IS, XLA_PROGRAM_LAUNCH, XLA_PROGRAM_LAUNCH, XLA_KERNEL_LAUNCH},
                  {CALL_ASYNC_COPY, NAME_IS, "MemcpyH2D|MemcpyD2H|MemcpyD2D|MemcpyP2P", "MemcpyH2D", "Memcpy"},
                  {CALL_FILL, NAME_IS, "Memset", "Memset", "MemsetNode"},
                  {CALL_HOST_WAITS_FOR_STREAM, NAME_IS, XLA_WAIT "|np.asarray(jax.Array)", XLA_WAIT, "np.asarray"});

call_kind call_kind_of(slice name)
{
    static const rule_table *const vendors[] = {&cuda_calls, &ascend_calls, &xpu_calls,
                                                &mtia_calls, &opencl_calls, &xla_calls};
    call_kind kind = CALL_OTHER;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the array does hold pointers. */
    for (size_t i = 0; i < COUNT_OF(vendors) && !kind; i++)
        kind = meaning_of(vendors[i], name);
    return kind;
}

slice call_without_version(slice name)
{
    slice stem = name;
    while (stem.length && is_digit(stem.at[stem.length - 1]))
        stem.length--;
    return stem.length < name.length && slice_ends(stem, "_v") ? (slice){stem.at, stem.length - 2} : name;
}

FIRST_MATCH_RULES(grids_in_threads, {true, NAME_IS, "hipExtModuleLaunchKernel|hipHccModuleLaunchKernel",
                                     "hipExtModuleLaunchKernel", "hipModuleLaunchKernel"});

bool call_counts_grid_in_threads(slice name)
{
    return meaning_of(&grids_in_threads, name);
}
