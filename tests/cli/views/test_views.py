"""Grouping, ordering and filtering of rows."""

import pytest

from support.cli import answer, layers, rows, select, totals
from support.kineto import AUTOGRAD


@pytest.fixture
def training(trace):
    """Steps 3 to 6. Each runs Linear_0 for 100 ns, Norm_0 for 20 (half hidden), and Linear_0's backward for 200."""
    for step in range(3, 7):
        t = step * 1000
        trace.step(step, t, t + 1000)
        trace.module("Linear_0", t, t + 40)
        trace.op("aten::mm", t + 5, t + 35, seq=step, shapes=[[step % 2 + 1, 8], []])
        trace.kernel("gemm", t + 100, t + 200, trace.launch(t + 10, t + 20))
        trace.module("Norm_0", t + 50, t + 90)
        trace.op("aten::layer_norm", t + 55, t + 85)
        trace.kernel("norm", t + 190, t + 210, trace.launch(t + 60, t + 70), stream=8)
        trace.backward("MmBackward0", t + 100, t + 200, seq=step)
        trace.op("aten::mm", t + 110, t + 150, tid=AUTOGRAD, shapes=[[8, 8], []])
        trace.kernel("gemm_t", t + 250, t + 450, trace.launch(t + 120, t + 130, tid=AUTOGRAD))
    return trace


def test_layers(training):
    assert select("module phase events device_ns exposed_ns idle_ns wall_ns host_ns", "layers", training) == [
        ("(no module)", "forward", 0, 0, 0, 2200, 2200, 0),
        ("Linear_0", "backward", 4, 800, 800, 160, 960, 400),
        ("Linear_0", "forward", 4, 400, 400, 400, 800, 120),
        ("Norm_0", "forward", 4, 80, 40, 0, 40, 120),
    ]


def test_ops(training):
    table = rows("ops", training)
    assert totals(table, "op", "calls host_ns host_self_ns events device_ns") == {
        "aten::mm": (8, 280, 280, 8, 1200),
        "aten::layer_norm": (4, 120, 120, 4, 80),
        "autograd::engine::evaluate_function: MmBackward0": (4, 400, 8, 0, 0),
        "MmBackward0": (4, 392, 232, 0, 0),
    }


def test_ops_split_by_module_and_phase(training):
    assert totals(rows("ops", "--by", "module,phase", training), "op module phase", "device_ns") == {
        ("aten::mm", "Linear_0", "backward"): 800,
        ("aten::mm", "Linear_0", "forward"): 400,
        ("aten::layer_norm", "Norm_0", "forward"): 80,
    }


def test_ops_split_by_kernel(training):
    assert totals(rows("ops", "--by", "kernel", training), "op kernel", "device_ns") == {
        ("aten::mm", "gemm_t"): 800,
        ("aten::mm", "gemm"): 400,
        ("aten::layer_norm", "norm"): 80,
    }


def test_ops_split_by_shapes(training):
    table = [row for row in rows("ops", "--by", "shapes", training) if row["op"] == "aten::mm"]
    assert {row["shapes"].replace(" ", ""): (row["calls"], row["device_ns"]) for row in table} == {
        "[8,8]": (4, 800),
        "[1,8]": (2, 200),
        "[2,8]": (2, 200),
    }


@pytest.mark.parametrize(
    ("durations", "stats"),
    [
        ([7], (7, 7, 7)),
        ([90, 1, 5], (1, 5, 90)),
        ([1, 2], (1, 1, 2)),
        ([9, 4, 4, 70], (4, 6, 70)),
        ([0, 0, 3], (0, 0, 3)),
    ],
)
def test_kernel_medians_round_down(trace, durations, stats):
    for index, duration in enumerate(durations, 1):
        trace.kernel("k", 100 * index, 100 * index + duration)
    assert select("min_ns median_ns max_ns", "kernels", trace) == [stats]


def test_equal_rows_come_by_name(trace):
    for index, (name, duration) in enumerate((("b", 10), ("c", 20), ("a", 10)), 1):
        trace.kernel(name, 100 * index, 100 * index + duration)
    assert select("name", "kernels", trace) == ["c", "a", "b"]


def test_kernel_names_are_kept_in_full(trace):
    name = "void at::native::kernel<" + ", ".join(f"Type{n}<float>" for n in range(500)) + ">(int)"
    trace.kernel(name, 100, 200)
    assert select("name", "kernels", trace) == [name]


@pytest.mark.parametrize(("choice", "steps"), [("4", [4]), ("3-5", [3, 4, 5]), ("3,5-6", [3, 5, 6])])
def test_steps_filter(training, choice, steps):
    assert select("step", "steps", "--steps", choice, training) == steps
    assert select("events", "kernels", "--steps", choice, training) == [len(steps)] * 3


def test_phase_filter(training):
    assert select("module wall_ns", "layers", "--phase", "backward", training) == [("Linear_0", 960)]
    assert select("name", "kernels", "--phase", "backward", training) == ["gemm_t"]
    assert rows("layers", "--phase", "forward,backward", training) == rows("layers", training)


def test_module_filter(training):
    assert layers("device_ns", "--module", "Lin*", training) == {
        ("Linear_0", "backward"): 800,
        ("Linear_0", "forward"): 400,
    }


def test_filters_never_charge_again(training):
    columns = "events device_ns compute_ns idle_ns span_ns"
    assert select(columns, "summary", "--module", "Norm_0", training) == [(4, 80, 40, 0, 40)]
    assert select(columns, "summary", "--steps", 4, training) == [(3, 320, 310, 690, 1000)]
    assert select(columns, "summary", "--steps", 4, "--phase", "backward", training) == [(1, 200, 200, 40, 240)]


def test_a_filter_that_matches_nothing_gives_no_rows(training):
    assert rows("layers", "--module", "Conv*", training) == []


@pytest.mark.parametrize(
    ("name", "modules"),
    [
        ("Block_*", {"Block_0", "Block_0/Linear_0", "Block_1", "Block_1/Linear_1"}),
        ("Block_* x2", {"Block_0", "Block_0/Linear_0", "Block_1", "Block_1/Linear_1"}),
        ("Block_1", {"Block_1", "Block_1/Linear_1"}),
        ("…Block_*/Linear_* x2", {"Block_0/Linear_0", "Block_1/Linear_1"}),
        ("Net_0/Block_1", {"Block_1"}),
        ("*Block_1", {"Block_1"}),
        ("lock_1", set()),
    ],
)
def test_module_takes_a_name_as_a_screen_shows_it(trace, name, modules):
    trace.module("Net_0", 0, 1000)
    for number in range(2):
        at = 100 + 300 * number
        trace.module(f"Block_{number}", at, at + 200)
        trace.module(f"Linear_{number}", at + 100, at + 190)
        trace.op("aten::add", at + 10, at + 50)
        trace.op("aten::mm", at + 110, at + 150)
    assert set(select("module", "layers", "--module", name, trace)) == {f"Net_0/{path}" for path in modules}


def test_calls_give_no_shares_of_a_total_that_does_not_hold_them(trace):
    trace.op("aten::warm_up", 0, 5000)
    trace.step(0, 6000, 7000)
    trace.op("aten::mm", 6100, 6600)
    document = answer("calls", trace)
    assert [row["share"] for row in document["rows"]] == [None, 0.5] and "no share" in document["notes"][0]
    assert [row["share"] for row in answer("calls", "--steps", 0, trace)["rows"]] == [0.5]


def test_a_verdict_says_when_its_mean_step_is_far_from_the_median(trace):
    for step, (start, end) in enumerate(((0, 1000), (1000, 2000), (2000, 9000))):
        trace.step(step, start * 1000, end * 1000)
        trace.kernel("gemm", start * 1000 + 30, end * 1000, trace.launch(start * 1000 + 10, start * 1000 + 20))
    assert "of the 3.00 ms mean step (the median is 1.00 ms)" in answer("summary", trace)["headline"]["verdict"]
    assert "of the 1.00 ms step" in answer("summary", "--steps", "0-1", trace)["headline"]["verdict"]
