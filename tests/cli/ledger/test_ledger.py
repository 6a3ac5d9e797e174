"""Who is charged for each instant of a device's window: overlaps and gaps."""

import pytest

from support.cli import layers, rows, select, totals
from support.kineto import AUTOGRAD


def launch_in(trace, module, at):
    trace.module(module, at, at + 10)
    return trace.launch(at + 2, at + 8)


def by_module(column, trace):
    return totals(rows("layers", trace), "module", column)


def causes(trace):
    return totals(rows("idle", trace), "cause", "idle_ns")


def test_compute_hides_comm_which_hides_copies(trace):
    trace.copy("HtoD", 100, 1000, stream=1)
    trace.kernel("ncclKernel", 200, 700, stream=2)
    trace.kernel("gemm", 300, 400, stream=3)
    trace.kernel("gemm", 1100, 1150, stream=3)
    columns = "events device_ns span_ns compute_ns comm_ns copy_ns idle_ns"
    assert select(columns, "summary", trace) == [(4, 1550, 1050, 150, 400, 400, 100)]


@pytest.mark.parametrize(
    ("a", "b", "exposed"),
    [
        pytest.param((100, 200, 9), (150, 300, 1), {"A": 100, "B": 100}, id="first to start"),
        pytest.param((100, 150, 1), (100, 200, 9), {"B": 100}, id="then the longer"),
        pytest.param((100, 200, 9), (100, 200, 1), {"B": 100}, id="then the lower stream"),
        pytest.param((100, 200, 2**40), (100, 200, 2**32 + 5), {"B": 100}, id="of 64 bits"),
    ],
)
def test_among_equals(trace, a, b, exposed):
    trace.kernel("a", a[0], a[1], launch_in(trace, "A", 0), stream=a[2])
    trace.kernel("b", b[0], b[1], launch_in(trace, "B", 20), stream=b[2])
    assert by_module("exposed_ns", trace) == exposed


def test_each_device_has_its_own_window(trace):
    trace.kernel("a", 100, 200, device=0)
    trace.kernel("b", 150, 180, device=1)
    trace.kernel("c", 900, 910, device=1)
    assert select("device span_ns compute_ns idle_ns", "summary", trace) == [(0, 100, 100, 0), (1, 760, 40, 720)]


@pytest.mark.parametrize(
    ("launch", "cause"), [((50, 199), "queued"), ((50, 200), "queued"), ((50, 201), "host"), (None, "unknown")]
)
def test_the_cause_of_a_gap(trace, launch, cause):
    trace.kernel("a", 100, 200, trace.launch(10, 20))
    trace.kernel("b", 260, 300, launch and trace.launch(*launch))
    assert totals(rows("idle", trace), "cause", "gaps idle_ns") == {cause: (1, 60)}


def test_touching_events_leave_no_gap(trace):
    trace.kernel("a", 100, 200)
    trace.kernel("b", 200, 300)
    assert totals(rows("idle", trace), "cause", "gaps idle_ns") == {}


def test_a_queued_gap_goes_to_the_next_event(trace):
    trace.kernel("a", 100, 200, launch_in(trace, "A", 0))
    trace.kernel("short", 260, 270, launch_in(trace, "B", 20), stream=1)
    trace.kernel("long", 260, 300, launch_in(trace, "C", 40), stream=2)
    assert by_module("idle_ns wall_ns", trace) == {"A": (0, 100), "C": (60, 100)}


def test_a_gap_before_an_unlinked_event_is_unknown_too(trace):
    trace.kernel("a", 100, 200, launch_in(trace, "A", 0))
    trace.kernel("b", 260, 300)
    assert layers("idle_ns", trace) == {("(no launch)", "unknown"): 60}


def test_a_slow_data_loader_is_blamed_rather_than_the_next_layer(trace):
    trace.kernel("a", 100, 200, launch_in(trace, "Last_0", 0))
    trace.range("enumerate(DataLoader)#next", 150, 430)
    trace.module("First_0", 500, 600)
    trace.op("aten::mm", 510, 560)
    trace.kernel("b", 600, 700, trace.launch(520, 530))
    assert causes(trace) == {"host": 400}
    assert layers("idle_ns", trace) == {
        ("(data loading)", "data"): 230,
        ("(no module)", "forward"): 70,
        ("First_0", "forward"): 100,
    }


def test_the_innermost_span_holds_the_host_up(trace):
    trace.kernel("a", 100, 200, trace.launch(0, 10))
    trace.module("Net_0", 150, 1000)
    trace.module("Slow_0", 300, 700)
    trace.module("Next_0", 800, 900)
    trace.kernel("b", 850, 860, trace.launch(810, 820))
    assert by_module("idle_ns", trace) == {"Net_0": 200, "Net_0/Slow_0": 400, "Net_0/Next_0": 50}


def test_only_the_launching_thread_holds_the_host_up(trace):
    trace.kernel("a", 100, 200, trace.launch(0, 10))
    trace.module("Elsewhere_0", 150, 1000, tid=2)
    trace.kernel("b", 530, 540, launch_in(trace, "Next_0", 500))
    assert by_module("idle_ns", trace) == {"(no module)": 300, "Next_0": 30}


def test_bare_instants_before_a_backward_kernel_stay_with_it(trace):
    trace.module("Linear_0", 0, 50)
    trace.op("aten::mm", 10, 40, seq=1)
    trace.kernel("forward", 100, 200, trace.launch(20, 30))
    trace.backward("torch::autograd::AccumulateGrad", 300, 340)
    trace.backward("MmBackward0", 500, 600, seq=1)
    trace.kernel("backward", 600, 700, trace.launch(520, 530, tid=AUTOGRAD))
    assert layers("idle_ns", trace) == {("Linear_0", "backward"): 360, ("(gradient accumulation)", "backward"): 40}


def test_each_instant_before_a_launch_counts_in_the_step_that_holds_it(trace):
    trace.step(1, 0, 400)
    trace.step(2, 400, 800)
    trace.kernel("a", 100, 200, trace.launch(10, 20))
    trace.range("Optimizer.step#SGD.step", 250, 350)
    trace.kernel("b", 600, 610, trace.launch(500, 510))
    assert select("step wall_ns", "steps", trace) == [(1, 400), (2, 400)]
    assert layers("idle_ns", "--steps", 1, trace) == {
        ("(optimizer)", "optimizer"): 100,
        ("(no module)", "forward"): 200,
    }


def test_an_instant_between_steps_counts_in_the_next_events_step(trace):
    trace.step(1, 0, 300)
    trace.step(2, 400, 800)
    trace.kernel("a", 100, 200, trace.launch(10, 20))
    trace.kernel("b", 600, 610, trace.launch(500, 510))
    assert select("step wall_ns", "steps", trace) == [(1, 300), (2, 500)]


def test_the_window_keeps_the_first_wait_for_data_and_the_last_clean_up(trace):
    trace.step(1, 1000, 2000)
    trace.range("enumerate(DataLoader)#next", 1000, 1500)
    trace.kernel("k", 1600, 1700, trace.launch(1500, 1510))
    trace.range("Optimizer.zero_grad#SGD.zero_grad", 1800, 1950)
    assert select("cause gaps idle_ns", "idle", "--phase", "optimizer", trace) == [("host", 1, 150)]
    assert layers("wall_ns", trace) == {
        ("(data loading)", "data"): 500,
        ("(optimizer)", "optimizer"): 150,
        ("(no module)", "forward"): 350,
    }


@pytest.mark.parametrize(("delay", "span"), [(1_000_000, 1_000_030), (1_000_001, 10)])
def test_the_window_opens_with_a_first_event_that_was_held_back(trace, delay, span):
    trace.step(1, 0, 100)
    trace.kernel("k", 20 + delay, 30 + delay, trace.launch(10, 20))
    assert select("span_ns", "summary", trace) == [span]


@pytest.mark.parametrize(
    ("delay", "causes"), [(1_000_000, {"host": 1_000_405}), (463_000_000, {"host": 405, "queued": 463_000_000})]
)
def test_a_gap_that_outlasts_its_launch_is_queued_from_then_on(trace, delay, causes):
    trace.kernel("a", 50, 100, trace.launch(10, 20))
    trace.kernel("b", 505 + delay, 600 + delay, trace.launch(500, 505))
    assert totals(rows("idle", trace), "cause", "idle_ns") == causes
    assert totals(rows("idle", "--raw", trace), "cause", "idle_ns") == causes
