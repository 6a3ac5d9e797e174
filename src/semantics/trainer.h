/* The ranges of frameworks for parallel training: FSDP 1 and 2, PyTorch's pipelines, Megatron and DeepSpeed. */
#ifndef OPL_SEMANTICS_TRAINER_H
#define OPL_SEMANTICS_TRAINER_H

#include <stdint.h>

#include "base/slice.h"

/* Every forward pass of a sharded model has one of these ranges. */
#define FSDP1_FORWARD "FullyShardedDataParallel.forward"
#define FSDP2_ROOT_FORWARD "FSDP::root_pre_forward"

typedef enum {
    FSDP_NONE,
    FSDP2_PRE_FORWARD, /* A layer's forward pass lies between this range and the next. */
    FSDP2_POST_FORWARD,
    FSDP2_GATHER, /* It runs in either pass, and a prefetch runs it for another layer than the one at work. */
    FSDP2_BACKWARD,
    FSDP1_UNIT, /* The whole forward pass of one wrapped module. FSDP 1 names no layer. */
    FSDP1_PRE_FORWARD,
    FSDP1_FORWARD_PREFETCH,
    FSDP1_PRE_BACKWARD,
    FSDP1_POST_BACKWARD,
    FSDP1_BACKWARD_PREFETCH,
} fsdp_range;

fsdp_range fsdp_range_of(slice name);

/* The dotted path in a range of FSDP 2. It is empty for the root. */
slice fsdp_layer_of(slice name);

typedef enum {
    TRAINER_SILENT, /* The range is no trainer's. */
    TRAINER_FORWARD,
    TRAINER_BACKWARD,
    TRAINER_OPTIMIZER,
    TRAINER_BOTH_PASSES, /* It holds forward and backward work in turn. */
    TRAINER_ANY_PHASE,   /* It runs in several phases, whatever words its name holds. */
} trainer_phase;

trainer_phase trainer_phase_of(slice name);

typedef enum { ACTION_NONE, ACTION_FORWARD, ACTION_BACKWARD, ACTION_TRANSFER } pipeline_action;

/* What a range of torch.distributed.pipelining does for one micro-batch. */
typedef struct {
    pipeline_action action;
    int32_t stage; /* -1 where a rank has only one, which the range does not number. */
    int32_t micro_batch;
} pipeline_mark;

pipeline_mark pipeline_mark_of(slice name);

#endif
