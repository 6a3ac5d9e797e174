/* The names of libraries, launchers and wrappers. Callers keep the answer for each name. */
#include "semantics/frame.h"

#include "base/number.h"
#include "semantics/rule.h"

/* These are matched against a whole frame, with a slash put before it so that `/torch/` also finds a relative name. */
FIRST_MATCH_RULES(
    plumbing,
    /* Every call of a module, an op or a custom function goes through these, so they tell no call from another. */
    {true, NAME_FITS,
     "*/torch/nn/modules/module.py(%): *_call_impl|*/torch/nn/modules/module.py(%): inner|"
     "*/torch/nn/modules/module.py(%): __getattr__|*/torch/_ops.py(*|*/torch/autograd/function.py(%): apply*|"
     "*/torch/_library/*|*/torch/_jit_internal.py(%): fn|*/torch/overrides.py(*|*/torch/_compile.py(*|"
     "*/torch/_dynamo/eval_frame.py(*|*/torch/_dynamo/external_utils.py(*|*/torch/utils/_device.py(*",
     "/torch/nn/modules/module.py(1782): _call_impl", "/torch/nn/modules/linear.py(130): forward"},
    /* Decorators and context managers set a mode around the function that does the work. */
    {true, NAME_FITS,
     "*/torch/utils/_contextlib.py(*|*/torch/amp/autocast_mode.py(%): decorate_*|/contextlib.py(*|/functools.py(*|"
     "*/torch/optim/optimizer.py(%): wrapper|*/torch/optim/optimizer.py(%): _use_grad|"
     "*/torch/optim/optimizer.py(%): maybe_fallback|*/torch/optim/lr_scheduler.py(%): wrapper|"
     "*/torch/_tensor.py(%): wrapped|*/transformers/utils/*.py(%): wrap*|"
     "*/transformers/modeling_layers.py(%): __call__|*/accelerate/hooks.py(%): new_forward",
     "/torch/utils/_contextlib.py(120): decorate_context", "/torch/optim/adam.py(214): step"},
    /* These start a program, a process or a thread, and so lie around everything in it. */
    {true, NAME_FITS,
     "/runpy.py(*|/<frozen runpy>(*|/threading.py(%): _bootstrap*|/threading.py(%): run|/multiprocessing/spawn.py(*|"
     "/multiprocessing/process.py(*|/multiprocessing/popen_*|/multiprocessing/context.py(%): "
     "_Popen|*/torch/multiprocessing/spawn.py(*|"
     "*/torch/distributed/run.py(*|*/torch/distributed/launch*|*/torch/distributed/elastic/*|*.exe/__main__.py(*",
     "/<frozen runpy>(88): _run_code", "/threading.py(323): wait"},
    /* Code that was made from a string has no file to look at. */
    {true, NAME_STARTS, "/<string>(", "/<string>(2): __init__", "/<stdin>(1): step"});

/* A package's name between slashes. Each is distinctive enough that a folder of the user's would not have it, since
 * that folder would hide the package from `import`. */
FIRST_MATCH_RULES(
    packages,
    /* Inference servers and libraries of kernels are given names and tensors, not functions to call. */
    {FRAME_SELF_CONTAINED, NAME_HOLDS,
     "/vllm/|/vllm_ascend/|/sglang/|/tensorrt_llm/|/lmdeploy/|/text_generation_server/|/aiter/|/flashinfer/|"
     "/sgl_kernel/|/flash_attn/|/flash_attn_3/|/deep_gemm/|/deep_ep/",
     "/vllm/v1/worker/gpu_model_runner.py", "/my_vllm/serve.py"},
    {FRAME_LIBRARY, NAME_HOLDS,
     "/torch/|/torch_npu/|/torch_xla/|/functorch/|/torchvision/|/torchaudio/|/torchtext/|/torchdata/|/torchrec/|"
     "/torchao/|/torchtune/|/torchmetrics/|/torch_geometric/|/torch_scatter/|/torch_sparse/|/torch_tensorrt/|"
     "/tensordict/|/torchrl/|/fbgemm_gpu/|/intel_extension_for_pytorch/|/habana_frameworks/|/triton/",
     "/opt/pytorch/torch/functional.py", "/home/pytorch/train.py"},
    {FRAME_LIBRARY, NAME_HOLDS,
     "/transformers/|/diffusers/|/huggingface_hub/|/sentence_transformers/|/timm/|/peft/|/trl/|/accelerate/|"
     "/safetensors/|/lightning/|/pytorch_lightning/|/lightning_fabric/|/lightning_utilities/|/deepspeed/|/megatron/|"
     "/fairscale/|/colossalai/|/horovod/|/apex/|/transformer_engine/|/xformers/|/bitsandbytes/|/liger_kernel/|"
     "/mamba_ssm/|/causal_conv1d/|/unsloth/|/einops/|/opt_einsum/|/mmengine/|/mmcv/|/detectron2/|/ultralytics/|"
     "/open_clip/|/kornia/|/monai/|/numpy/|/scipy/|/sklearn/|/pandas/|/sympy/|/cupy/|/numba/|/opledger/",
     "/transformers/models/llama/modeling_llama.py", "/my_transformers/model.py"});

/* These are matched against the start of a relative name, since their words are common deeper in a path. */
FIRST_MATCH_RULES(
    top_packages,
    /* What programs load data, log and start with. */
    {FRAME_LIBRARY, NAME_STARTS,
     "PIL/|cv2/|albumentations/|webdataset/|pyarrow/|h5py/|fsspec/|tiktoken/|sentencepiece/|librosa/|nvidia/|cuda/|"
     "cutlass/|nvtx/|dgl/|jax/|flax/|keras/|tensorflow/|onnxruntime/|tensorrt/|tqdm/|rich/|loguru/|wandb/|mlflow/|"
     "tensorboard/|tensorboardX/|matplotlib/|psutil/|yaml/|omegaconf/|hydra/|click/|typer/|fire/|absl/|ray/|"
     "submitit/|joblib/|zmq/|msgspec/|pydantic/|fastapi/|starlette/|uvicorn/|uvloop/|anyio/|requests/|urllib3/|"
     "google/protobuf/|grpc/|packaging/|filelock/|jinja2/|networkx/|wrapt/|IPython/|ipykernel/|ipykernel_launcher.py|"
     "tornado/|traitlets/|_pytest/|pytest/|pluggy/|debugpy/|_pydev|pydevd|typing_extensions.py",
     "tqdm/std.py", "raytracer/render.py"},
    /* Many projects have a folder called `datasets` or `tokenizers`, so the libraries go by their own files. */
    {FRAME_LIBRARY, NAME_STARTS,
     "datasets/arrow_|datasets/iterable_dataset.py|datasets/dataset_dict.py|datasets/formatting/|datasets/features/|"
     "datasets/table.py|datasets/fingerprint.py|datasets/utils/py_utils.py|tokenizers/implementations/",
     "datasets/arrow_dataset.py", "datasets/coco.py"},
    /* The standard library's packages and modules that a program may be running. Python or PyTorch imports nearly all
     * of these, and would break if the user had a module of the same name. Names such as `profile`, `trace`, `code` and
     * `test` are left out, since users do give them to their own files. */
    {FRAME_LIBRARY, NAME_STARTS,
     "asyncio/|collections/|concurrent/futures/|ctypes/|email/|encodings/|http/|importlib/|json/|logging/|"
     "multiprocessing/|pathlib/|re/|sqlite3/|unittest/|urllib/|xml/|zipfile/",
     "logging/__init__.py", "loggers/csv.py"},
    {FRAME_LIKELY_LIBRARY, NAME_IS,
     "_collections_abc.py|_weakrefset.py|_compression.py|_strptime.py|abc.py|argparse.py|ast.py|base64.py|bdb.py|"
     "bisect.py|cProfile.py|codecs.py|copy.py|copyreg.py|csv.py|dataclasses.py|datetime.py|dis.py|enum.py|fnmatch.py|"
     "fractions.py|genericpath.py|glob.py|gzip.py|hashlib.py|heapq.py|hmac.py|inspect.py|linecache.py|locale.py|"
     "ntpath.py|numbers.py|operator.py|os.py|pathlib.py|pdb.py|pickle.py|pkgutil.py|platform.py|posixpath.py|"
     "pprint.py|queue.py|random.py|re.py|reprlib.py|selectors.py|shutil.py|signal.py|socket.py|socketserver.py|"
     "sre_compile.py|sre_parse.py|ssl.py|statistics.py|string.py|subprocess.py|tarfile.py|tempfile.py|textwrap.py|"
     "threading.py|timeit.py|tokenize.py|traceback.py|types.py|typing.py|uuid.py|warnings.py|weakref.py|zipfile.py",
     "random.py", "profile.py"});

FIRST_MATCH_RULES(
    places,
    /* What is typed at a prompt or in a notebook's cell is the user's, though it has no file of its own. */
    {FRAME_USER, NAME_FITS, "/<stdin>|/<python-input-*|/<ipython-input-*|*/ipykernel_%/*|/<command-*|/<console>",
     "//tmp/ipykernel_812/3391.py", "/ipykernel/kernelbase.py"},
    {FRAME_LIBRARY, NAME_STARTS, "/<", "/<eval_with_key>.3", "/train.py"},
    /* Installers put nothing of the user's in these. They show where a prefix was not cut. */
    {FRAME_LIBRARY, NAME_FITS,
     "*/site-packages/*|*/dist-packages/*|*/lib/python%.%/*|*/lib64/python%.%/*|*/Python%/Lib/*",
     "//usr/lib/python3.11/queue.py", "//home/me/lib/python/train.py"},
    /* Compilers and model hubs write code into caches, where nobody edits it. */
    {FRAME_LIBRARY, NAME_HOLDS, "/torchinductor_|/torch_compile_cache/|/transformers_modules/|/.cache/",
     "//tmp/torchinductor_root/l4/cl4h.py", "/cache/store.py"});

FIRST_MATCH_RULES(backward_calls,
                  {true, NAME_FITS,
                   "*torch*autograd*__init__.py(%): backward|*torch*autograd*__init__.py(%): grad|"
                   "<built-in method run_backward of *",
                   "<built-in method run_backward of torch._C._EngineBase object>", "model.py(40): backward"});

/* Empty for a frame that names no file. A folder's name may hold brackets too, so the last place that fits counts. */
static slice file_of(slice frame)
{
    for (size_t end = frame.length; end--;) {
        if (!slice_starts(slice_from(frame, end), "): "))
            continue;
        size_t digits = end;
        while (digits && (is_digit(frame.at[digits - 1]) || frame.at[digits - 1] == '-'))
            digits--;
        if (digits && digits < end && frame.at[digits - 1] == '(')
            return (slice){frame.at, digits - 1};
    }
    return (slice){frame.at, 0};
}

frame_parts split_frame(slice frame)
{
    frame_parts parts = {.file = file_of(frame)};
    if (!parts.file.length)
        return parts;
    slice rest = slice_from(frame, parts.file.length + strlen("("));
    slice digits = slice_between(rest.at, slice_find(rest, "): "));
    parts.function = slice_from(rest, digits.length + strlen("): "));
    if (!parse_integer(digits, &parts.line))
        parts.line = 0;
    return parts;
}

/* The frame after a slash, with Windows' separators turned into slashes. */
static slice with_slashes(slice frame, text *scratch)
{
    scratch->count = 0;
    text_add_char(scratch, '/');
    for (size_t i = 0; i < frame.length; i++)
        text_add_char(scratch, frame.at[i] == '\\' ? '/' : frame.at[i]);
    return text_slice(scratch);
}

static bool is_absolute(slice file)
{
    return slice_starts(file, "/") || slice_starts(file, "../") || slice_starts(slice_from(file, 1), ":/");
}

static slice base_name(slice file)
{
    const char *slash = memrchr(file.at, '/', file.length);
    return slash ? slice_between(slash + 1, file.at + file.length) : file;
}

/* Wherever Inductor's cache is, it names a file by `c` and a hash of 51 digits in base 32. */
static bool is_named_by_hash(slice file)
{
    enum { HASHED_NAME_LENGTH = 52 };
    slice name = base_name(file);
    if (name.length != HASHED_NAME_LENGTH + strlen(".py") || name.at[0] != 'c')
        return false;
    for (size_t i = 0; i < HASHED_NAME_LENGTH; i++)
        if (!is_digit(name.at[i]) && (name.at[i] < 'a' || name.at[i] > 'z'))
            return false;
    return true;
}

bool is_top_level_frame(slice frame)
{
    return slice_ends(frame, "): <module>");
}

frame_kind frame_kind_of(slice frame, text *scratch)
{
    size_t length = file_of(frame).length;
    if (!length)
        return FRAME_BUILT_IN;
    slice whole = with_slashes(frame, scratch), rooted = {whole.at, length + 1}, file = slice_from(rooted, 1);
    /* An installer gives a command such as `torchrun` a script without an extension, which only calls the package. */
    if (meaning_of(&plumbing, whole) ||
        (is_top_level_frame(frame) && file.at[0] != '<' && !slice_find(base_name(file), ".")))
        return FRAME_PLUMBING;
    frame_kind by_place = is_named_by_hash(file) ? FRAME_LIBRARY : meaning_of(&places, rooted);
    if (by_place == FRAME_USER)
        return FRAME_USER;
    /* A package's name counts anywhere in a path that was not cut, as that of an editable install is not. */
    const char *slash = is_absolute(file) ? NULL : memchr(file.at, '/', file.length);
    frame_kind by_package = meaning_of(&packages, slash && !by_place ? slice_between(rooted.at, slash + 1) : rooted);
    if (by_package == FRAME_SELF_CONTAINED && (by_place || !is_absolute(file) || !is_top_level_frame(frame)))
        return by_package;
    if (by_place || by_package)
        return by_place || !is_absolute(file) ? FRAME_LIBRARY : FRAME_LIKELY_LIBRARY;
    frame_kind by_start = meaning_of(&top_packages, file);
    return by_start ? by_start : FRAME_USER;
}

slice frame_package(slice frame, text *scratch)
{
    slice file = slice_from(with_slashes(file_of(frame), scratch), 1);
    const char *slash = (is_absolute(file) ? memrchr : memchr)(file.at, '/', file.length);
    return slash ? slice_between(file.at, slash + 1) : file;
}

bool frame_runs_backward(slice frame)
{
    return meaning_of(&backward_calls, frame);
}
