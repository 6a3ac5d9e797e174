"""The module and phase of a launch: one test or more for each rule, in order of precedence."""

import pytest

from support.cli import anomalies, layers, select
from support.kineto import AUTOGRAD, MAIN

ACCUMULATE = "torch::autograd::AccumulateGrad"


@pytest.fixture
def net(trace):
    """A forward pass through two layers, whose ops have sequence numbers 1 and 2."""
    trace.module("Net_0", 0, 500)
    trace.module("Linear_0", 10, 200)
    trace.first = trace.op("aten::mm", 20, 100, seq=1)
    trace.module("Linear_1", 210, 400)
    trace.second = trace.op("aten::mm", 220, 300, seq=2)
    return trace


def charged(trace, at, tid=AUTOGRAD, kernel="k"):
    """The row that a kernel launched at this time goes to."""
    trace.kernel(kernel, 9000, 9010, trace.launch(at, at + 5, tid=tid))
    (row,) = layers("events", trace)
    return row


def test_the_ddp_reducer_is_gradient_sync(net):
    net.backward("MmBackward0", 1000, 1500, seq=1)
    net.op("torch.distributed.ddp.reducer::copy_bucket_to_grad", 1100, 1400, tid=AUTOGRAD)
    net.op("aten::copy_", 1150, 1300, tid=AUTOGRAD)
    assert charged(net, 1200) == ("(gradient sync)", "backward")


def test_a_module_inside_a_node_is_recomputed_under_its_first_path(net):
    net.backward("ReluBackward0", 1000, 1500, seq=2)
    net.module("Linear_0", 1100, 1400, tid=AUTOGRAD)
    assert charged(net, 1200) == ("Net_0/Linear_0", "recompute")


def test_a_module_seen_only_inside_a_node_keeps_its_path(net):
    net.backward("ReluBackward0", 1000, 1500, seq=2)
    net.module("Block_9", 1100, 1400, tid=AUTOGRAD)
    net.module("Linear_9", 1150, 1300, tid=AUTOGRAD)
    assert charged(net, 1200) == ("Block_9/Linear_9", "recompute")


def test_a_node_inside_a_recomputed_module_is_backward(net):
    net.backward("CheckpointFunctionBackward", 1000, 1900, seq=2)
    net.module("Linear_1", 1100, 1800, tid=AUTOGRAD)
    net.backward("MmBackward0", 1200, 1500, arrow=net.first)
    assert charged(net, 1300) == ("Net_0/Linear_0", "backward")


def test_reentrant_backward_goes_to_the_recomputed_module(net):
    net.backward("CheckpointFunctionBackward", 1000, 1900, seq=2)
    net.module("Linear_0", 1100, 1300, tid=AUTOGRAD)
    again = net.op("aten::mm", 1150, 1250, seq=50, tid=AUTOGRAD)
    net.backward("MmBackward0", 1400, 1600, seq=50, arrow=again)
    assert charged(net, 1500) == ("Net_0/Linear_0", "backward")


def test_a_user_range_inside_a_node_is_not_recompute(trace):
    trace.range("encode", 0, 200)
    trace.op("aten::mm", 20, 100, seq=1)
    trace.backward("MmBackward0", 1000, 1500, seq=1)
    trace.range("hook", 1100, 1400, tid=AUTOGRAD)
    assert charged(trace, 1200) == ("encode", "backward")


@pytest.mark.parametrize(
    ("kernel", "module"), [("add", "(gradient accumulation)"), ("ncclDevKernel_AllReduce", "(gradient sync)")]
)
def test_accumulate_grad(net, kernel, module):
    net.backward(ACCUMULATE, 1000, 1500)
    assert charged(net, 1200, kernel=kernel) == (module, "backward")
    assert layers("host_ns", net)["(gradient accumulation)", "backward"] == 500
    for selection in ((), ("--module", module)):
        statistic = select("module kernels calls events", "ops", "--by", "module,phase,kernels", *selection, net)
        assert [row for row in statistic if row[1] == kernel] == [(module, kernel, 1, 1)]


def test_backward_by_sequence_number(net):
    net.backward("MmBackward0", 1000, 1500, seq=2)
    assert charged(net, 1200) == ("Net_0/Linear_1", "backward")


def test_an_arrow_beats_the_sequence_number(net):
    net.backward("MmBackward0", 1000, 1500, seq=2, arrow=net.first)
    assert charged(net, 1200) == ("Net_0/Linear_0", "backward")


def test_the_outer_op_takes_the_inner_ones_arrow(net):
    net.backward("MmBackward0", 1000, 1100, arrow=net.second)["dur"] = 1
    assert charged(net, 1500) == ("Net_0/Linear_1", "backward")


def test_the_outer_op_takes_the_inner_ones_number(net):
    net.backward("MmBackward0", 1000, 1100, seq=2).update(dur=1, args={})
    assert charged(net, 1500) == ("Net_0/Linear_1", "backward")


def test_a_shared_number_means_the_last_op_to_start_before_the_node(net):
    net.op("aten::view", 310, 320, seq=1)
    net.backward("MmBackward0", 1000, 1500, seq=1)
    net.module("Later_0", 2000, 2500)
    net.op("aten::mm", 2100, 2200, seq=1)
    assert charged(net, 1200) == ("Net_0/Linear_1", "backward")


def test_ops_inside_nodes_are_not_found_by_number(net):
    net.backward("ReluBackward0", 600, 900, seq=2)
    net.op("aten::mm", 700, 800, seq=1, tid=AUTOGRAD)
    net.backward("MmBackward0", 1000, 1500, seq=1)
    assert charged(net, 1200) == ("Net_0/Linear_0", "backward")


def test_forward_not_recorded(net):
    net.backward("MmBackward0", 1000, 1500, seq=99)
    assert charged(net, 1200) == ("(forward not recorded)", "backward")
    assert anomalies(net)["forward_not_recorded"] == 1


@pytest.mark.parametrize(
    ("name", "module"),
    [("MmBackward", "Net_0/Linear_0"), ("MmBackward0", "Net_0/Linear_0"), (ACCUMULATE, "(gradient accumulation)")],
)
def test_old_traces_have_only_the_inner_op(net, name, module):
    net.op(name, 1000, 1500, tid=AUTOGRAD, args={"Sequence number": 1, "Fwd thread id": 1})
    assert charged(net, 1200) == (module, "backward")


def test_beside_real_nodes_a_name_alone_makes_none(net):
    net.backward("MmBackward0", 600, 900, seq=1)
    net.op("MyBackward", 1000, 1500, tid=AUTOGRAD)
    assert charged(net, 1200) == ("(no module)", "forward")


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("Optimizer.step#AdamW.step", ("(optimizer)", "optimizer")),
        ("Optimizer.zero_grad#AdamW.zero_grad", ("(optimizer)", "optimizer")),
        ("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", ("(data loading)", "data")),
    ],
)
def test_optimizer_and_data_loading_win_over_modules_around_them(net, name, row):
    net.module("Trainer_0", 900, 1600)
    net.range(name, 1000, 1500)
    assert charged(net, 1200, MAIN) == row


def test_data_loading_also_wins_over_a_module_inside_it(net):
    net.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 1000, 1500)
    net.module("Transform_0", 1100, 1400)
    assert charged(net, 1200, MAIN) == ("(data loading)", "data")


@pytest.mark.parametrize(
    ("outer", "phase"),
    [
        ("## Backward ##", "backward"),
        ("OPTIMIZER step", "optimizer"),
        ("optimizer in backward", "backward"),
        ("loss", "forward"),
    ],
)
def test_user_ranges_name_their_phase(trace, outer, phase):
    trace.range(outer, 0, 500)
    trace.range("inner", 100, 400)
    assert charged(trace, 200, MAIN) == (f"{outer}/inner", phase)


def test_a_module_name_does_not_name_a_phase(trace):
    trace.module("BackwardWarp_0", 0, 500)
    assert charged(trace, 200, MAIN) == ("BackwardWarp_0", "forward")


def test_anything_else_is_forward(net):
    assert charged(net, 450, MAIN) == ("Net_0", "forward")


def test_each_event_keeps_its_evidence(net):
    net.backward("MmBackward0", 1000, 1100, seq=2, arrow=net.second)
    net.backward("MmBackward0", 1200, 1300, seq=1)
    net.kernel("a", 2000, 2010, net.launch(30, 40))
    net.kernel("b", 2010, 2020, net.launch(1010, 1020, tid=AUTOGRAD))
    net.kernel("c", 2020, 2030, net.launch(1210, 1220, tid=AUTOGRAD))
    net.kernel("d", 2030, 2040)
    assert sorted(select("name op evidence", "kernels", "--raw", net)) == [
        ("a", "aten::mm", "correlation"),
        ("b", "MmBackward0", "arrow"),
        ("c", "MmBackward0", "sequence"),
        ("d", "(no launch)", "none"),
    ]


def test_borrowed_ranges_are_evidence_by_time(trace):
    trace.range("backward", 0, 500)
    trace.kernel("k", 1000, 1010, trace.launch(100, 110, tid=AUTOGRAD))
    assert select("evidence", "kernels", "--raw", trace) == ["time"]
