/* The first match wins. Callers keep the answer for each name. */
#include "semantics/xla.h"

#include "semantics/rule.h"
#include "semantics/xla_path.h"

FIRST_MATCH_RULES(
    host_events,
    {XLA_HOST_WAIT, NAME_FITS,
     "np.asarray(jax.Array)|*BlockUntilReady*|*BlockHostUntilReady*|$* block_until_ready|$array.py:% _value",
     "$api.py:2743 block_until_ready", "Wait for usage holds"},
    {XLA_HOST_FRAME, NAME_STARTS, "$", "$train.py:12 step", "train"},
    {XLA_HOST_WAIT_EDGE, NAME_IS, "CommonPjRtBuffer::Await", "CommonPjRtBuffer::Await", "CommonPjRtBuffer::Delete"},
    {XLA_HOST_DISPATCH, NAME_STARTS, "PjitFunction(|PmapFunction(|JaxCompiledFunction(", "PjitFunction(step)",
     "ParseArguments"},
    {XLA_HOST_OP, NAME_STARTS,
     "backend_compile|trace_to_jaxpr|lower_sharding_computation|lower_parallel_callable|shard_args|DevicePut|"
     "BatchedDevicePut|batched_device_put",
     "backend_compile_and_load", "backend"},
    {XLA_HOST_EXECUTE, NAME_HOLDS, "Executable::Execute|Executable_Execute", "TfrtTpuLoadedExecutable::Execute",
     "ThunkExecutor::Execute"},
    {XLA_HOST_CAPTURE, NAME_STARTS, "command_buffer::update|command_buffer::initialize|command_buffer::record",
     "command_buffer::update", "command_buffer::execute"},
    {XLA_HOST_ALLOCATION, NAME_IS, "MemoryAllocation", "MemoryAllocation", "MemoryDeallocation"},
    {XLA_HOST_FREE, NAME_IS, "MemoryDeallocation", "MemoryDeallocation", "MemoryAllocation"},
    {XLA_HOST_OVERHEAD, NAME_IS, "BUFFER_FLUSH|ACTIVITY_BUFFER_REQUEST|CUPTI_INSTRUMENTATION|COMMAND_BUFFER_FULL",
     "BUFFER_FLUSH", "flush"},
    {XLA_HOST_DRIVER_CALL, NAME_STARTS, "Memcpy|Memset", "MemcpyH2D", "memcpy32_post"},
    {XLA_HOST_INTERNAL, NAME_FITS,
     "*::*|end: *|Wait for * holds|<UNKNOWN>|ParseArguments|PJRT_*|PjRt*|* Dispatch|*:XLA GPU module|Eager*|TFE_*|"
     "ValidateInputTypeAndPlacement|ExecutorDoneCallback|FunctionRun|SessionRun|cpp_pjit_*|ExecuteReplicated.*|"
     "Allocate*Buffer*|Linearize*|Delinearize*|"
     "RecordUsage|tf.constant|convert_to_tensor|MeshComputation.*|UnloadedMeshExecutable.*",
     "PythonRefManager::CollectGarbage", "load batch"});

/* cuLaunchKernel is a call, where cutlass_gemm is a kernel. */
static bool is_driver_function(slice name)
{
    size_t prefix = slice_starts(name, "cuda") ? 4 : slice_starts(name, "hip") ? 3 : slice_starts(name, "cu") ? 2 : 0;
    return prefix && name.length > prefix && name.at[prefix] >= 'A' && name.at[prefix] <= 'Z';
}

xla_host_role xla_host_role_of(slice name)
{
    xla_host_role role = meaning_of(&host_events, name);
    return role                              ? role
           : is_driver_function(name)        ? XLA_HOST_DRIVER_CALL
           : tensorflow_op_type(name).length ? XLA_HOST_TENSORFLOW_OP
                                             : XLA_HOST_OTHER;
}

/* The tracer keeps only a file's name. These are the files of JAX and Python that a step passes through. */
FIRST_MATCH_RULES(
    library_files,
    {true, NAME_IS,
     "api.py|api_util.py|array.py|array_methods.py|core.py|dispatch.py|pjit.py|pxla.py|profiler.py|tree_util.py|"
     "traceback_util.py|linear_util.py|partial_eval.py|mlir.py|compiler.py|lax.py|lax_numpy.py|ufunc_api.py|dtypes.py|"
     "stages.py|sharding.py|sharding_impls.py|named_sharding.py|source_info_util.py|xla_bridge.py|util.py|config.py|"
     "prng.py|random.py|contextlib.py|functools.py|threading.py|<string>",
     "pxla.py", "train.py"});

slice xla_frame_name(slice name, text *scratch)
{
    slice function = slice_from(name, 1), place = {"", 0};
    slice_split(&function, ' ', &place);
    const char *colon = place.length ? memrchr(place.at, ':', place.length) : NULL;
    scratch->count = 0;
    if (!colon) {
        text_add(scratch, "<built-in function ");
        text_add_slice(scratch, function.length ? function : place);
        text_add(scratch, ">");
        return text_slice(scratch);
    }
    slice file = slice_between(place.at, colon);
    text_add(scratch, meaning_of(&library_files, file) ? "jax/" : "");
    text_add_slice(scratch, file);
    text_add(scratch, "(");
    text_add_slice(scratch, slice_between(colon + 1, place.at + place.length));
    text_add(scratch, "): ");
    text_add_slice(scratch, function);
    return text_slice(scratch);
}

slice xla_function_name(slice name, text *scratch)
{
    const char *bracket = name.length ? memrchr(name.at, '(', name.length) : NULL;
    if (bracket && meaning_of(&host_events, name) == XLA_HOST_DISPATCH) {
        name = slice_between(bracket, name.at + name.length);
    } else {
        name = bracket ? slice_between(name.at, bracket) : name;
        name = slice_from(name, slice_starts(name, "jit_")                                   ? strlen("jit_")
                                : slice_starts(name, "pmap_") || slice_starts(name, "pjit_") ? strlen("pmap_")
                                                                                             : 0);
    }
    /* XLA replaces all else in a name, as in jit__lambda_ for <lambda>. */
    scratch->count = 0;
    for (size_t i = 0; i < name.length; i++)
        if (is_letter(name.at[i]) || is_digit(name.at[i]))
            text_add_char(scratch, name.at[i]);
    return text_slice(scratch);
}

FIRST_MATCH_RULES(
    hlo_classes,
    {CLASS_COMMUNICATION, NAME_STARTS,
     "all-reduce|all-gather|all-to-all|ragged-all-to-all|reduce-scatter|collective-permute|collective-broadcast",
     "all-reduce-start", "reduce-window"},
    {CLASS_ATTENTION, NAME_HOLDS, "$fmha|fused_attn", "__cudnn$fmhaSoftmax", "__cudnn$norm"},
    {CLASS_MATRIX, NAME_FITS, "dot|ragged-dot|scaled-dot|__cublas$gemm|__cublas$lt$matmul*|__onednn$matmul",
     "__cublas$lt$matmul", "__cublas$triangularSolve"},
    {CLASS_CONVOLUTION, NAME_STARTS, "convolution|__cudnn$conv|__onednn$conv", "convolution fusion", "convert"},
    {CLASS_NORMALISATION, NAME_STARTS, "batch-norm|__cudnn$norm", "batch-norm-training", "bitcast"},
    {CLASS_REDUCTION, NAME_IS, "reduce|reduce-window|select-and-scatter|sort|topk|input fusion", "reduce",
     "reduce-precision"},
    {CLASS_COPY, NAME_FITS, "copy-*|async-copy|slice-start|slice-done|infeed|outfeed|host send*|host recv*",
     "copy-done", "copy"},
    {CLASS_LAYOUT, NAME_IS, "transpose|copy|data formatting", "transpose", "tanh"},
    {CLASS_ELEMENTWISE, NAME_IS,
     "add|subtract|multiply|divide|maximum|minimum|negate|abs|power|exponential|log|tanh|logistic|erf|sqrt|rsqrt|sine|"
     "cosine|select|compare|clamp|convert|and|or|xor|not|loop fusion|non-fusion elementwise",
     "multiply", "tuple"});

kernel_class class_of_hlo(slice word)
{
    return meaning_of(&hlo_classes, word);
}

FIRST_MATCH_RULES(normalising_scopes, {true, NAME_HOLDS_ANY_CASE, "norm/|norm_|norm1|norm2|softmax",
                                       "Block_0/LayerNorm_0/reduce_sum", "jit(_normal)/mul"});

kernel_class class_in_scope(kernel_class own, slice path)
{
    /* A TPU runs every matrix product as a convolution. */
    if (own == CLASS_CONVOLUTION && holds_any(path, "dot_general|matmul|einsum"))
        return CLASS_MATRIX;
    bool is_plain = own == CLASS_REDUCTION || own == CLASS_ELEMENTWISE;
    return is_plain && meaning_of(&normalising_scopes, path) ? CLASS_NORMALISATION : own;
}

FIRST_MATCH_RULES(asynchronous_ops, {true, NAME_HOLDS, "-start|-done|async-", "copy-start.3", "dynamic-slice"});

bool is_asynchronous_hlo(slice word)
{
    return meaning_of(&asynchronous_ops, word);
}
