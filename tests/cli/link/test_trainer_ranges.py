"""Layers from FSDP's own ranges, and phases from those of Megatron and DeepSpeed."""

import pytest

from support.cli import select
from support.kineto import AUTOGRAD

FSDP1 = "FullyShardedDataParallel."


def kernel(trace, at, name, **where):
    trace.kernel(name, at + 1000, at + 1001, trace.launch(at + 2, at + 3, **where))


def hook(trace, name, at, launched=None, **where):
    trace.range(name, at, at + 8, **where)
    if launched:
        kernel(trace, at, launched, **where)


def owners(trace, *options):
    return select("name module phase", "kernels", "--raw", *options, trace)


@pytest.mark.parametrize("has_stacks", [False, True])
def test_fsdp2_gives_each_collective_to_the_layer_that_it_serves(trace, has_stacks):
    hook(trace, "FSDP::root_pre_forward", 0)
    for layer, at in enumerate((100, 200)):
        trace.range(f"FSDP::pre_forward (layers.{layer})", at, at + 20)
        hook(trace, f"FSDP::all_gather (layers.{layer})", at + 5, "ncclAllGather")
        kernel(trace, at + 40, "gemm")
        hook(trace, f"FSDP::post_forward (layers.{layer})", at + 60)
        if has_stacks:
            trace.module(f"Block_{layer}", at - 1, at + 70)
    trace.range("FSDP::pre_backward (layers.1)", 300, 350, tid=AUTOGRAD)
    hook(trace, "FSDP::all_gather (layers.0)", 310, "ncclAllGather", tid=AUTOGRAD)
    hook(trace, "FSDP::post_backward_reduce (layers.1) [pg=2]", 400, "ncclReduceScatter", tid=AUTOGRAD)
    first, second = ("Block_0", "Block_1") if has_stacks else ("layers.0", "layers.1")
    assert owners(trace) == [
        ("ncclAllGather", first, "forward"),
        ("gemm", first, "forward"),
        ("ncclAllGather", second, "forward"),
        ("gemm", second, "forward"),
        ("ncclAllGather", first, "backward"),
        ("ncclReduceScatter", second, "backward"),
    ]
    assert set(select("role", "collectives", trace)) == {"data"}
    assert owners(trace, "--scopes", "ranges")[1][1] == "(no module)"


@pytest.mark.parametrize("is_whole", [True, False])
def test_fsdp1_units_are_told_by_order_if_every_hook_is_there(trace, is_whole):
    trace.range(FSDP1 + "forward", 0, 300)
    for at in (100, 200):
        trace.range(FSDP1 + "forward", at, at + 50)
        hook(trace, FSDP1 + "_pre_forward", at + 5, "ncclAllGather")
    if is_whole:
        hook(trace, FSDP1 + "_pre_backward_hook", 400)
    trace.range(FSDP1 + "_pre_backward_hook", 500, 540)
    hook(trace, FSDP1 + "_pre_backward_prefetch", 510, "ncclAllGather")
    hook(trace, FSDP1 + "_post_backward_hook", 550, "ncclReduceScatter")
    hook(trace, FSDP1 + "_pre_backward_hook", 600)
    for at in (650, 700):
        hook(trace, FSDP1 + "_post_backward_hook", at, "ncclReduceScatter")
    backward = ["unit.0", "unit.1", "unit.0", "(root)"] if is_whole else ["(no module)"] * 4
    assert [module for _, module, _ in owners(trace)] == ["unit.0", "unit.1", *backward]


SCHEDULE = "megatron.core.pipeline_parallel.schedules.forward_backward_pipelining_with_interleaving"
P2P = "megatron.core.pipeline_parallel.p2p_communication."


@pytest.mark.parametrize(
    ("ranges", "phase"),
    [
        ([SCHEDULE + ".warmup"], "forward"),
        ([SCHEDULE + ".steady", "megatron.core.transformer.mlp.forward.linear_fc1"], "forward"),
        ([SCHEDULE + ".cooldown"], "backward"),
        ([SCHEDULE + ".steady", P2P + "send_backward_recv_forward"], "forward"),
        ([SCHEDULE + ".steady", P2P + "send_forward_recv_backward"], "backward"),
        (["DeepSpeedEngine.forward", "PartitionedParameterCoordinator.fetch_sub_module"], "forward"),
        (["DeepSpeedEngine.allreduce_gradients"], "backward"),
        (["DeepSpeedZeroOptimizer_Stage3.reduce_ready_partitions_and_remove_grads"], "backward"),
        (["DeepSpeedZeroOptimizer_Stage3.step"], "optimizer"),
        (["PP:1SEND_B0"], "backward"),
    ],
)
def test_a_trainers_ranges_give_the_phase(trace, ranges, phase):
    for depth, name in enumerate(ranges):
        trace.range(name, depth, 100 - depth)
    kernel(trace, 10, "gemm")
    assert owners(trace)[0][2] == phase


def test_autograds_launches_in_megatrons_steady_state_are_backward(trace):
    trace.range(SCHEDULE + ".steady", 0, 100)
    kernel(trace, 10, "gemm")
    kernel(trace, 50, "gemm", tid=AUTOGRAD)
    assert [phase for _, _, phase in owners(trace)] == ["forward", "backward"]
