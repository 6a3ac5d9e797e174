/* The names of loaders, compilers, collectors, allocators, waits and overheads. Callers keep the answer for each
 * name. */
#include "semantics/activity.h"

#include "semantics/rule.h"
#include "semantics/runtime_call.h"

FIRST_MATCH_RULES(
    activities,
    {ACTIVITY_DATA, NAME_HOLDS_ANY_CASE, "enumerate(dataloader)|utils/data/dataloader.py",
     "torch/utils/data/dataloader.py(701): __next__", "torch/utils/data/dataset.py(420): __getitems__"},
    {ACTIVITY_COMPILING, NAME_HOLDS_ANY_CASE, "(dynamo_timed)|_compile.compile_inner",
     "_compile.compile_inner (dynamo_timed)", "TorchDynamo Cache Lookup"},
    /* The compilers' files also hold the code that runs what they made, so only their entry points count. */
    {ACTIVITY_COMPILING, NAME_FITS,
     "*_dynamo/convert_frame.py(%): _compile*|*_dynamo/convert_frame.py(%): compile_*|"
     "*_inductor/compile_fx.py(%): *compile*",
     "torch/_inductor/compile_fx.py(1620): compile_fx", "torch/_inductor/compile_fx.py(1870): run"},
    {ACTIVITY_COMPILING, NAME_FITS, "*triton/compiler/compiler.py(%): compile|*triton/compiler/code_generator.py(*",
     "triton/compiler/compiler.py(226): compile", "triton/compiler/compiler.py(487): launch_metadata"},
    {ACTIVITY_COMPILING, NAME_HOLDS_ANY_CASE,
     "opcompile|nvrtccompile|cumoduleload|culibraryload|hipmoduleload|module loading|clbuildprogram",
     "AscendCL@aclopCompileAndExecute", "hipModuleLaunchKernel"},
    {ACTIVITY_COMPILING, NAME_STARTS,
     "backend_compile|trace_to_jaxpr|lower_sharding_computation|lower_parallel_callable", "backend_compile",
     "PjitFunction(compile)"},
    {ACTIVITY_DATA, NAME_STARTS, "IteratorGetNext", "IteratorGetNextAsOptional", "IteratorV2"},
    {ACTIVITY_COLLECTING, NAME_HOLDS_ANY_CASE, "python gc|garbage collect|gc.collect|<built-in function collect>",
     "Python GC", "collect_results"},
    {ACTIVITY_ALLOCATING, NAME_HOLDS_ANY_CASE,
     "cudamalloc|cudafree|cudahostalloc|cudahostregister|cumemalloc|cumemfree|cumemcreate|cumemmap|hipmalloc|"
     "hipfree|hiphostmalloc|aclrtmalloc|aclrtfree|runtime::allocate",
     "cudaMalloc_v3020", "cudaMemGetInfo"});

activity activity_of(slice name)
{
    return meaning_of(&activities, name);
}

/* These are CUPTI's names. Its other overheads, such as loading a module, would be there without a profiler too. */
FIRST_MATCH_RULES(overheads,
                  {ACTIVITY_QUEUE_FULL, NAME_HOLDS_ANY_CASE, "command buffer full|command_buffer_full",
                   "Command Buffer Full", "Buffer Flush"},
                  {ACTIVITY_PROFILER, NAME_HOLDS_ANY_CASE,
                   "buffer request|buffer_request|buffer flush|buffer_flush|instrumentation|cupti",
                   "Activity Buffer Request", "Lazy Function Loading"},
                  {ACTIVITY_PROFILER, NAME_IS, "Resource", "Resource", "Runtime Triggered Module Loading"});

activity overhead_activity(slice name)
{
    return meaning_of(&overheads, name);
}

FIRST_MATCH_RULES(blocking_calls,
                  {BLOCKS_ALWAYS, NAME_HOLDS_ANY_CASE, "synchronize", "Runtime@StreamSynchronize",
                   "cudaStreamWaitEvent"},
                  {BLOCKS_IF_LONG, NAME_HOLDS_ANY_CASE, "memcpy", "cudaMemcpyAsync", "cudaMemsetAsync"});

call_blocking call_blocking_of(slice call)
{
    call_kind kind = call_kind_of(call);
    /* The words also find the calls of a vendor's lower layers, which have no table of their own. */
    return call_is_host_wait(kind) ? BLOCKS_ALWAYS : meaning_of(&blocking_calls, call);
}
