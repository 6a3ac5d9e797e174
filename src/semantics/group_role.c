/* A DeviceMesh describes a group as mesh_ and its dimension's name. Megatron uses the name of its own variable. */
#include "semantics/group_role.h"

#include "semantics/rule.h"

const char *const group_role_names[GROUP_ROLE_COUNT] = {NULL, "data", "tensor", "pipeline", "expert", "context"};

FIRST_MATCH_RULES(group_descriptions,
                  {GROUP_DATA, NAME_HOLDS_ANY_CASE, "data_parallel|mesh_dp|mesh_ddp|fsdp|mesh_shard|mesh_replicate",
                   "EXPERT_DATA_PARALLEL_GROUP", "default_pg"},
                  {GROUP_TENSOR, NAME_HOLDS_ANY_CASE, "tensor_model_parallel|tensor_parallel|mesh_tp|mesh_etp",
                   "mesh_tp", "MODEL_PARALLEL_GROUP"},
                  {GROUP_PIPELINE, NAME_HOLDS_ANY_CASE, "pipeline_model_parallel|pipeline_parallel|mesh_pp",
                   "PIPELINE_MODEL_PARALLEL_GROUP", "EMBEDDING_GROUP"},
                  {GROUP_EXPERT, NAME_HOLDS_ANY_CASE, "expert_model_parallel|expert_parallel|mesh_ep",
                   "EXPERT_MODEL_PARALLEL_GROUP", "undefined"},
                  {GROUP_CONTEXT, NAME_HOLDS_ANY_CASE, "context_parallel|mesh_cp", "mesh_cp", "mesh_dim_0"});

group_role role_described_as(slice description)
{
    return meaning_of(&group_descriptions, description);
}

/* Only what asks for the collective itself counts: a range around a whole pass also holds other groups' collectives. */
FIRST_MATCH_RULES(group_users,
                  {GROUP_DATA, NAME_STARTS,
                   "FSDP::|FullyShardedDataParallel._|torch.distributed.ddp.reducer::|"
                   "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad",
                   "FSDP::all_gather (layers.0)", "FullyShardedDataParallel.forward"},
                  {GROUP_DATA, NAME_ENDS, "DeepSpeedEngine.allreduce_gradients|.fetch_sub_module",
                   "DeepSpeedEngine.allreduce_gradients", "DeepSpeedEngine.forward"},
                  {GROUP_TENSOR, NAME_HOLDS,
                   "ModelParallelRegion|SequenceParallelRegion|LinearWithGradAccumulationAndAsyncCommunication",
                   "_ReduceFromModelParallelRegion", "ParallelMLP"},
                  {GROUP_PIPELINE, NAME_FITS, "PP:%SEND_*|PP:%RECV_*|*megatron.*recv_*ward|*megatron.*send_*ward",
                   "PP:0SEND_F3", "PP:0F3"},
                  {GROUP_EXPERT, NAME_HOLDS, "deep_ep::", "void deep_ep::internode::dispatch<false, 8>",
                   "deep_gemm::fp8_gemm_kernel"});

group_role role_shown_by(slice name)
{
    return meaning_of(&group_users, name);
}
