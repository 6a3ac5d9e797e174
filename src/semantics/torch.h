/* What the names of PyTorch's ops, ranges and frames mean. They reach us through Kineto, NVTX and Ascend's profiler
 * alike. */
#ifndef OPL_SEMANTICS_TORCH_H
#define OPL_SEMANTICS_TORCH_H

#include "base/text.h"
#include "semantics/element_type.h"

#define TORCH_MODULE_FRAME "nn.Module: "
#define TORCH_STEP_PREFIX "ProfilerStep#"
#define TORCH_NODE_WRAPPER "autograd::engine::evaluate_function: "
#define TORCH_EMBEDDING "aten::embedding"
#define MODULE_PATH_PREFIX "module:"

/* The range that DDP opens around its model's forward pass. */
#define TORCH_DDP_FORWARD "DistributedDataParallel.forward"

/* Ops that only make a view of a tensor, separated by `|`. They do so little that their time shows the profiler's. */
#define TORCH_VIEW_OPS "aten::view|aten::as_strided"

/* What linking needs to know about a span's name. A name can have several of these. */
typedef enum {
    TRAIT_NODE_WRAPPER = 1 << 0,    /* The op that autograd opens around each backward node. */
    TRAIT_NODE_NAME = 1 << 1,       /* It ends like a backward node, which is all that older files show. */
    TRAIT_ACCUMULATE_GRAD = 1 << 2, /* The node that adds a gradient to its parameter's. */
    TRAIT_REDUCER = 1 << 3,         /* DDP's work on its buckets of gradients. */
    TRAIT_OPTIMIZER = 1 << 4,
    TRAIT_DATA_LOADER = 1 << 5,
    TRAIT_PROFILER_STEP = 1 << 6,
    TRAIT_SERVER_STEP = 1 << 7,
    TRAIT_MODULE_PATH = 1 << 8, /* A range that gives its module's whole dotted path. */
    TRAIT_NCCL_RANGE = 1 << 9,  /* PyTorch opens it around a collective, so it is not one of the user's. */
    TRAIT_GRAPH_LAUNCH = 1 << 10,
    TRAIT_BACKEND_RANGE = 1 << 11, /* A communication backend's range, which may last until the transfer is done. */
    TRAIT_CLOSURE = 1 << 12,       /* A trainer's range around the model's work, which it runs inside Optimizer.step. */
    TRAIT_COMMUNICATES = 1 << 13,  /* An op whose own kernels are all communication. */
    LAST_TRAIT = TRAIT_COMMUNICATES,
} name_trait;

/* Names that are ranges whatever category a file gives them. */
#define TRAITS_OF_RANGES (TRAIT_OPTIMIZER | TRAIT_DATA_LOADER | TRAIT_PROFILER_STEP)

unsigned torch_traits(slice name);

/* The dotted path in a name that has TRAIT_MODULE_PATH. */
slice torch_module_path(slice range);

/* Whether `wrapper`, which has TRAIT_NODE_WRAPPER, is the one that autograd opens around a node of this name. */
bool torch_wraps_node(slice wrapper, slice node);

/* DDP begins its forward pass by flattening the model's buffers, broadcasting them and copying them back. */
typedef enum { BUFFER_SYNC_NONE, BUFFER_SYNC_BROADCAST, BUFFER_SYNC_COPY } buffer_sync_part;

buffer_sync_part buffer_sync_part_of(slice op);

/* A Python frame's name without the object address that differs from run to run. May use `scratch`. */
slice torch_frame_name(slice name, text *scratch);

#endif
