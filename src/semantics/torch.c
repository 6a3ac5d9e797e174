/* The names that PyTorch and Lightning give their ops, ranges and frames. Linking asks once for each distinct name. */
#include "semantics/torch.h"

#include <assert.h>

#include "semantics/collective.h"
#include "semantics/rule.h"
#include "semantics/serving.h"

/* A number with more digits may not fit in 64 bits. */
enum { MOST_STEP_DIGITS = 18 };

FLAG_RULES(torch_spans,
           {TRAIT_NODE_WRAPPER, NAME_STARTS, TORCH_NODE_WRAPPER, "autograd::engine::evaluate_function: MmBackward0",
            "autograd::grad"},
           {TRAIT_NODE_NAME, NAME_FITS, "*Backward|*Backward%", "AddmmBackward0", "BackwardHookFunction"},
           {TRAIT_NODE_NAME | TRAIT_ACCUMULATE_GRAD, NAME_ENDS, "AccumulateGrad", "torch::autograd::AccumulateGrad",
            "AccumulateGradHook"},
           {TRAIT_REDUCER, NAME_STARTS, "torch.distributed.ddp.reducer::",
            "torch.distributed.ddp.reducer::copy_bucket_to_grad", "torch::distributed::reducer::mul_out"},
           {TRAIT_OPTIMIZER, NAME_STARTS, "Optimizer.", "Optimizer.step#AdamW.step", "OptimizerState"},
           {TRAIT_DATA_LOADER, NAME_STARTS, "enumerate(DataLoader)",
            "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "enumerate(layers)"},
           {TRAIT_PROFILER_STEP, NAME_FITS, TORCH_STEP_PREFIX "%", "ProfilerStep#12", "ProfilerStep#last"},
           {TRAIT_MODULE_PATH, NAME_STARTS, MODULE_PATH_PREFIX, "module:encoder.layers.0", "module loading"},
           {TRAIT_MODULE_PATH, NAME_FITS, "[pl][module]*: *", "[pl][module]torch.nn.modules.linear.Linear: net.fc",
            "[pl][profile]run_training_batch"},
           {TRAIT_MODULE_PATH, NAME_STARTS, "{'Module': '|{\"Module\": \"",
            "{'Module': 'model.layers.0', 'Inputs': []}", "{'Modules': 3}"},
           {TRAIT_CLOSURE, NAME_FITS, "[pl][profile][Strategy]*.training_step|[pl][profile][Strategy]*.backward",
            "[pl][profile][Strategy]DDPStrategy.training_step", "[pl][profile][LightningModule]Net.optimizer_step"},
           {TRAIT_BACKEND_RANGE, NAME_STARTS, "gloo:|mpi:|ucc:|nccl:|xccl:|hccl:|rpc_async|rpc_remote", "gloo:send",
            "c10d::send"},
           {TRAIT_NCCL_RANGE, NAME_STARTS, "nccl", "nccl:all_reduce", "wait for nccl"},
           {TRAIT_GRAPH_LAUNCH, NAME_HOLDS, "GraphLaunch|XLA program launch", "hipGraphLaunch",
            "cudaGraphInstantiate"});

unsigned torch_traits(slice name)
{
    unsigned traits = meaning_of(&torch_spans, name) | (is_server_step(name) ? TRAIT_SERVER_STEP : 0) |
                      (op_only_communicates(name) ? TRAIT_COMMUNICATES : 0);
    return name.length > strlen(TORCH_STEP_PREFIX) + MOST_STEP_DIGITS ? traits & ~TRAIT_PROFILER_STEP : traits;
}

slice torch_module_path(slice range)
{
    if (slice_starts(range, MODULE_PATH_PREFIX))
        return slice_from(range, strlen(MODULE_PATH_PREFIX));
    /* vLLM and SGLang write a Python dict whose first value is the path. */
    if (slice_starts(range, "{")) {
        slice rest = slice_from(range, strlen("{'Module': '")), path = rest;
        slice_split(&rest, range.at[1], &path);
        return path;
    }
    /* Lightning puts the module's type first. */
    const char *colon = slice_find(range, ": ");
    assert(colon);
    return slice_between(colon + 2, range.at + range.length);
}

bool torch_wraps_node(slice wrapper, slice node)
{
    assert(slice_starts(wrapper, TORCH_NODE_WRAPPER));
    slice wrapped = slice_from(wrapper, strlen(TORCH_NODE_WRAPPER));
    return wrapped.length == node.length && !memcmp(wrapped.at, node.at, node.length);
}

FIRST_MATCH_RULES(ddp_buffer_sync,
                  {BUFFER_SYNC_BROADCAST, NAME_HOLDS_ANY_CASE, "broadcast", "c10d::broadcast_", "c10d::allreduce_"},
                  {BUFFER_SYNC_COPY, NAME_HOLDS_ANY_CASE,
                   "flatten_dense_tensors|record_param_comms|aten::copy_|aten::to", "aten::unflatten_dense_tensors",
                   "aten::flatten"});

buffer_sync_part buffer_sync_part_of(slice op)
{
    return meaning_of(&ddp_buffer_sync, op);
}

slice torch_frame_name(slice name, text *scratch)
{
    const char *address = slice_ends(name, ">") ? slice_find(name, " at 0x") : NULL;
    if (!address)
        return name;
    scratch->count = 0;
    text_add_slice(scratch, slice_between(name.at, address));
    text_add_char(scratch, '>');
    return text_slice(scratch);
}
