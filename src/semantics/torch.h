/* What PyTorch's names mean. They reach us through Kineto, NVTX and Ascend's profiler alike. */
#ifndef OPL_SEMANTICS_TORCH_H
#define OPL_SEMANTICS_TORCH_H

#include "base/text.h"

#define TORCH_MODULE_FRAME "nn.Module: "
#define TORCH_STEP_PREFIX "ProfilerStep#"
#define TORCH_NODE_WRAPPER "autograd::engine::evaluate_function: "
#define MODULE_PATH_PREFIX "module:"

typedef enum {
    TRAIT_NODE_WRAPPER = 1 << 0, /* autograd::engine::evaluate_function: ... */
    TRAIT_NODE_NAME = 1 << 1,    /* ends like a backward node, for files without wrappers */
    TRAIT_ACCUMULATE_GRAD = 1 << 2,
    TRAIT_REDUCER = 1 << 3,
    TRAIT_OPTIMIZER = 1 << 4,
    TRAIT_DATA_LOADER = 1 << 5,
    TRAIT_PROFILER_STEP = 1 << 6,
    TRAIT_VLLM_STEP = 1 << 7,
    TRAIT_MODULE_PATH = 1 << 8, /* module:PATH */
    TRAIT_NCCL_RANGE = 1 << 9,
    TRAIT_GRAPH_LAUNCH = 1 << 10,
} name_trait;

/* Names that are ranges whatever category a file gives them. */
#define TRAITS_OF_RANGES (TRAIT_OPTIMIZER | TRAIT_DATA_LOADER | TRAIT_PROFILER_STEP)

unsigned torch_traits(slice name);

/* A Python frame's name without the object address that differs from run to run. May use `scratch`. */
slice torch_frame_name(slice name, text *scratch);

/* The usual name of an element type (float32) from any vendor's spelling (Float, DT_FLOAT); NULL if it is none. */
const char *element_type_name(slice spelling);

/* Bytes of one element, or 0 if the type is unknown. */
unsigned element_type_bytes(slice spelling);

#endif
