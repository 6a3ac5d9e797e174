/* The names are those of PyTorch 2, Megatron Core and DeepSpeed. The last two name a range after its Python function.
 */
#include "semantics/trainer.h"

#include "semantics/rule.h"

#define FSDP1 "FullyShardedDataParallel."

FIRST_MATCH_RULES(
    fsdp_ranges, {FSDP2_PRE_FORWARD, NAME_STARTS, "FSDP::pre_forward", "FSDP::pre_forward (a.0)", FSDP2_ROOT_FORWARD},
    {FSDP2_POST_FORWARD, NAME_STARTS, "FSDP::post_forward", "FSDP::post_forward", "FSDP::post_backward_reduce"},
    {FSDP2_GATHER, NAME_STARTS, "FSDP::all_gather", "FSDP::all_gather_copy_out (a.0)", "nccl:all_gather"},
    {FSDP2_BACKWARD, NAME_STARTS, "FSDP::pre_backward|FSDP::post_backward", "FSDP::post_backward_reduce (a.0)",
     "FSDP::root_post_backward_callback"},
    {FSDP1_UNIT, NAME_IS, FSDP1_FORWARD, FSDP1_FORWARD, "DistributedDataParallel.forward"},
    {FSDP1_PRE_FORWARD, NAME_IS, FSDP1 "_pre_forward", FSDP1 "_pre_forward", FSDP1 "_root_pre_forward"},
    {FSDP1_FORWARD_PREFETCH, NAME_IS, FSDP1 "_pre_forward_prefetch", FSDP1 "_pre_forward_prefetch", FSDP1 "_to_kwargs"},
    {FSDP1_PRE_BACKWARD, NAME_IS, FSDP1 "_pre_backward_hook", FSDP1 "_pre_backward_hook", FSDP1 "rate_limiter"},
    {FSDP1_POST_BACKWARD, NAME_STARTS, FSDP1 "_post_backward_hook", FSDP1 "_post_backward_hook", FSDP1 "_post_forward"},
    {FSDP1_BACKWARD_PREFETCH, NAME_FITS, FSDP1 "_*_backward_prefetch", FSDP1 "_pre_backward_prefetch",
     "FSDP::backward_prefetch for a.0"});

fsdp_range fsdp_range_of(slice name)
{
    return meaning_of(&fsdp_ranges, name);
}

slice fsdp_layer_of(slice name)
{
    const char *opening = slice_find(name, " (");
    slice rest = opening ? slice_between(opening + 2, name.at + name.length) : slice_of("");
    const char *closing = slice_find(rest, ")");
    return closing ? slice_between(rest.at, closing) : slice_of("");
}

FIRST_MATCH_RULES(
    trainer_phases, {TRAINER_FORWARD, NAME_FITS, "PP:%F%|PP:%SEND_F%|PP:%RECV_F%", "PP:2F1", "PP:2B1"},
    {TRAINER_BACKWARD, NAME_FITS, "PP:%B%|PP:%I%|PP:%W%|PP:%SEND_B%|PP:%RECV_B%|PP:%REDUCE_GRAD", "PP:0SEND_B3",
     "PP:0UNSHARD"},
    /* Megatron's schedules are called forward_backward_..., and an exchange is named after both of its halves. The pass
     * that it waits for is the one that it receives. */
    {TRAINER_BOTH_PASSES, NAME_FITS, "*megatron.*.steady", "megatron.core.schedules.forward_backward.steady",
     "train.steady"},
    {TRAINER_BACKWARD, NAME_FITS,
     "*megatron.*.cooldown|*megatron.*recv_backward|*megatron.*.send_backward|*megatron.*.backward*|"
     "*megatron.*.custom_backward|*megatron.*finalize_model_grads*|*megatron.*_grad_sync",
     "megatron.core.p2p_communication.send_forward_recv_backward", "megatron.core.schedules.forward_backward.warmup"},
    {TRAINER_FORWARD, NAME_FITS,
     "*megatron.*.warmup|*megatron.*recv_forward|*megatron.*.send_forward|*megatron.*.forward_step*",
     "megatron.core.p2p_communication.send_backward_recv_forward", "megatron.core.mlp.forward.linear_fc1"},
    {TRAINER_OPTIMIZER, NAME_FITS, "*megatron.*.optimizer.*", "megatron.core.optimizer.optimizer.step",
     "megatron.core.mlp.forward.activation"},
    {TRAINER_BOTH_PASSES, NAME_FITS, "*megatron.*.forward_backward*",
     "megatron.core.schedules.forward_backward_no_pipelining", "forward_backward"},
    /* ZeRO's optimizer class also reduces the gradients, during the backward pass. */
    {TRAINER_FORWARD, NAME_ENDS, "DeepSpeedEngine.forward", "DeepSpeedEngine.forward", "DeepSpeedEngine.backward"},
    {TRAINER_OPTIMIZER, NAME_FITS, "*DeepSpeed*.step", "DeepSpeedZeroOptimizer_Stage3.step", "Scheduler.step"},
    {TRAINER_BACKWARD, NAME_FITS,
     "*DeepSpeed*.*backward*|*DeepSpeed*.allreduce_gradients|*DeepSpeed*.*reduce_*grads*|*DeepSpeed*.*ipg*|"
     "*DeepSpeed*.partition_grads|*DeepSpeed*.*avg_scatter*",
     "DeepSpeedEngine.allreduce_gradients", "DeepSpeedEngine.eval"},
    {TRAINER_ANY_PHASE, NAME_HOLDS, "DeepSpeedZeroOptimizer", "DeepSpeedZeroOptimizer_Stage3.has_overflow",
     "DeepSpeedEngine.eval"});

trainer_phase trainer_phase_of(slice name)
{
    return meaning_of(&trainer_phases, name);
}

FIRST_MATCH_RULES(pipeline_actions, {ACTION_FORWARD, NAME_FITS, "PP:%F%|Forward %", "Forward 3", "Forward pass"},
                  {ACTION_BACKWARD, NAME_FITS, "PP:%B%|PP:%I%|PP:%W%|Backward %", "PP:1W0", "PP:1RESHARD"},
                  {ACTION_TRANSFER, NAME_FITS, "PP:%SEND_F%|PP:%SEND_B%|PP:%RECV_F%|PP:%RECV_B%", "PP:0SEND_F3",
                   "PP:0REDUCE_GRAD"});

/* Takes the next run of digits from *rest. It is -1 if that is too large for a stage or a micro-batch. */
static int32_t take_number(slice *rest)
{
    while (rest->length && !is_digit(*rest->at))
        *rest = slice_from(*rest, 1);
    int64_t number = 0;
    for (; rest->length && is_digit(*rest->at); *rest = slice_from(*rest, 1))
        number = number > INT32_MAX ? number : 10 * number + (*rest->at - '0');
    return number > INT32_MAX ? -1 : (int32_t)number;
}

pipeline_mark pipeline_mark_of(slice name)
{
    pipeline_mark mark = {meaning_of(&pipeline_actions, name), -1, -1};
    if (!mark.action)
        return mark;
    mark.stage = slice_starts(name, "PP:") ? take_number(&name) : -1;
    mark.micro_batch = take_number(&name);
    mark.action = mark.micro_batch < 0 ? ACTION_NONE : mark.action;
    return mark;
}
