"""A forward pass that runs inside Optimizer.step, as in every Lightning program."""

import pytest

from support.cli import layers, shared
from support.kineto import AUTOGRAD

TRAINING_STEP = "[pl][profile][Strategy]SingleDeviceStrategy.training_step"


def launch(trace, at, took, **where):
    trace.kernel("k", 10_000 + at, 10_000 + at + took, trace.launch(at, at + 5, **where))


def closure(trace):
    """A product of 30 ns at time 200, its backward pass of 60, and an update of 10."""
    trace.range("Optimizer.step#Adam.step", 0, 2000)
    trace.op("aten::addmm", 190, 250, seq=1)
    launch(trace, 200, 30)
    trace.backward("AddmmBackward0", 1000, 1100, seq=1)
    launch(trace, 1050, 60, tid=AUTOGRAD)
    launch(trace, 1800, 10)


def expected(module):
    return {(module, "forward"): 30, (module, "backward"): 60, ("(optimizer)", "optimizer"): 10}


def test_a_module_inside_the_optimizers_step_keeps_its_work(trace):
    closure(trace)
    trace.module("Net_0", 100, 500)
    trace.module("Linear_0", 150, 300)
    assert layers("device_ns", trace) == expected("Net_0/Linear_0")


@pytest.mark.parametrize("with_stack", [False, True])
def test_lightnings_ranges_are_modules(trace, with_stack):
    closure(trace)
    trace.range("[pl][module]models.Net: net", 100, 500)
    trace.range("[pl][module]torch.nn.modules.linear.Linear: net.fc", 150, 300)
    if with_stack:
        trace.module("Linear_0", 140, 310)
    assert layers("device_ns", trace) == expected("net.fc")


def test_a_loss_in_lightnings_training_step_is_not_the_optimizers(trace):
    closure(trace)
    trace.range(TRAINING_STEP, 50, 900)
    trace.module("Net_0", 60, 100)
    assert layers("device_ns", trace) == expected("(no module)")
    by_ranges = layers("device_ns", "--scopes", "ranges", trace)
    assert by_ranges == expected(f"Optimizer.step#Adam.step/{TRAINING_STEP}")


def test_a_step_that_begins_inside_the_optimizer_does_not_carry_it_on(trace):
    """Lightning turns the profiler's step over in the middle of the closure."""
    trace.step(0, 0, 1000)
    trace.range("Optimizer.step#Adam.step", 500, 1500)
    trace.step(1, 1000, 3000)
    launch(trace, 1200, 10)
    launch(trace, 2000, 30)
    assert layers("device_ns", trace) == {("(optimizer)", "optimizer"): 10, ("(no module)", "forward"): 30}


def test_a_real_lightning_trace_has_its_layers():
    found = layers("device_ns", shared("traces/h200/lightning_resnet18.json.xz"))
    assert {("net.layer1.0.conv1", "forward"), ("net.layer1.0.conv1", "backward")} <= set(found)
    assert sum(time for (module, _), time in found.items() if module == "(optimizer)") < 0.05 * sum(found.values())
