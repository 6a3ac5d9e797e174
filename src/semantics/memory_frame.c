/* The functions of PyTorch and its libraries that show why memory is allocated. */
#include "semantics/memory_frame.h"

#include "semantics/rule.h"

/* These are matched against a whole frame, with a slash put before it. */
FLAG_RULES(
    purposes,
    {PURPOSE_MODEL, NAME_FITS, "*/torch/nn/modules/module.py(%): *_call_impl|*): forward",
     "/torch/nn/modules/module.py(1790): _call_impl", "/torch/nn/modules/module.py(965): _apply"},
    {PURPOSE_BACKWARD, NAME_FITS,
     "*/torch/autograd/__init__.py(%): backward|*/torch/autograd/__init__.py(%): grad|"
     "*/torch/autograd/graph.py(%): _engine_run_backward|*/torch/utils/checkpoint.py(%): backward|"
     "*/torch/utils/checkpoint.py(%): unpack_hook",
     "/torch/autograd/__init__.py(347): backward", "/torch/utils/checkpoint.py(495): checkpoint"},
    /* PyTorch wraps the step() of every optimizer, the user's own too. */
    {PURPOSE_OPTIMIZER, NAME_FITS, "*/torch/optim/optimizer.py(%): wrapper|*/torch/optim/*.py(%): step",
     "/torch/optim/optimizer.py(533): wrapper", "/torch/optim/optimizer.py(990): zero_grad"},
    {PURPOSE_STATE, NAME_FITS,
     "*/torch/optim/*.py(%): _init_group|*/torch/optim/optimizer.py(%): load_state_dict|*/optim/*.py(%): init_state",
     "/torch/optim/adam.py(182): _init_group", "/torch/optim/adam.py(700): _multi_tensor_adam"},
    {PURPOSE_DATA, NAME_HOLDS, "/torch/utils/data/", "/torch/utils/data/dataloader.py(732): __next__",
     "/data/load.py(3): batch"},
    /* A model is built, moved or loaded, or FSDP gathers a layer's weights. */
    {PURPOSE_PARAMETERS, NAME_FITS,
     "*/torch/nn/modules/module.py(%): _apply|*/torch/nn/modules/*.py(%): __init__|"
     "*/torch/nn/parameter.py(*|*/modeling_*.py(%): __init__|*/modeling_utils.py(%): from_pretrained|"
     "*/core_model_loading.py(*|*/accelerate/utils/modeling.py(%): set_module_tensor_to_device|"
     "*/fsdp/*.py(%): _init_param_handle*|*/fsdp/*.py(%): _init_sharded_param|*/fsdp/*.py(%): unshard|"
     "*/fsdp/*.py(%): wait_for_unshard|*/fsdp/*.py(%): _move_states_to_device",
     "/torch/nn/modules/module.py(965): _apply", "/dataset.py(12): __init__"},
    /* DDP keeps a second copy of the gradients, in buckets. */
    {PURPOSE_GRADIENTS, NAME_FITS, "*/torch/nn/parallel/distributed.py(%): _ddp_init_helper",
     "/torch/nn/parallel/distributed.py(1221): _ddp_init_helper", "/torch/nn/parallel/distributed.py(1637): forward"},
    {PURPOSE_LOSS, NAME_FITS, "*): *cross_entropy*|*): nll_loss|*): *CausalLMLoss",
     "/torch/nn/functional.py(3504): cross_entropy", "/torch/nn/functional.py(2140): softmax"},
    {PURPOSE_START, NAME_FITS, "*): <module>|*/threading.py(%): _bootstrap|*): _run_module_as_main",
     "/train.py(211): <module>", "/torch/autograd/function.py(311): apply"});

unsigned python_frame_purposes(slice frame, text *scratch)
{
    scratch->count = 0;
    text_add_char(scratch, '/');
    for (size_t i = 0; i < frame.length; i++)
        text_add_char(scratch, frame.at[i] == '\\' ? '/' : frame.at[i]);
    return meaning_of(&purposes, text_slice(scratch));
}

FIRST_MATCH_RULES(native_files, {true, NAME_ENDS, ".c|.cc|.cpp|.cxx|.h|.hpp|.tcc|.cu|.cuh|.S|.so|??",
                                 "CUDACachingAllocator.cpp", "model.py"});

bool is_native_frame(slice file, int64_t line)
{
    return !slice_ends(file, ".py") && (line <= 0 || !file.length || meaning_of(&native_files, file));
}

bool native_frame_runs_backward(slice function)
{
    return slice_starts(function, "torch::autograd::Engine::");
}

slice native_frame_node(slice function)
{
    const char *end = slice_find(function, "::apply(");
    if (!end || !slice_starts(function, "torch::autograd::"))
        return slice_of("");
    const char *start = end;
    while (start[-1] != ':')
        start--;
    slice node = slice_between(start, end);
    return slice_find(node, "Backward") || slice_is(node, "AccumulateGrad") ? node : slice_of("");
}

slice without_installation(slice file)
{
    const char *packages = slice_find(file, "-packages/"), *python = slice_find(file, "/lib/python3");
    slice before = slice_between(file.at, packages ? packages : file.at);
    if (packages && (slice_ends(before, "/site") || slice_ends(before, "/dist")))
        return slice_from(file, before.length + strlen("-packages/"));
    if (!python)
        return file;
    slice rest = slice_from(file, (size_t)(python - file.at) + strlen("/lib/")), version;
    return slice_split(&rest, '/', &version) && rest.at ? rest : file;
}
