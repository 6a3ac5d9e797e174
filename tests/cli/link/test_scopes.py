"""Where module paths come from."""

import pytest

from support.cli import answer, layers, run


@pytest.fixture
def mixed(trace):
    """One kernel under a step, a user's range, Python frames and modules."""
    trace.step(1, 0, 1000)
    trace.range("encode", 10, 900)
    trace.frame("train.py(5): main", 20, 800)
    trace.module("Net_0", 30, 700)
    trace.frame("net.py(9): forward", 40, 600)
    trace.module("Linear_0", 50, 500)
    trace.op("aten::mm", 100, 200)
    trace.kernel("gemm", 1000, 1010, trace.launch(110, 120))
    return trace


def path(*args):
    ((module, _),) = layers("events", *args)
    return module


def test_modules_come_before_user_ranges(mixed):
    assert path(mixed) == path("--scopes", "modules", mixed) == "Net_0/Linear_0"


def test_module_ranges_come_before_module_frames(mixed):
    mixed.range("module:encoder", 60, 400)
    mixed.range("module:encoder.layers.0", 70, 300)
    assert path(mixed) == "encoder.layers.0"


def test_ranges_can_be_picked(mixed):
    assert path("--scopes", "ranges", mixed) == "encode"


def test_python_frames_can_be_picked(mixed):
    parts = path("--scopes", "python", mixed).split("/")
    assert [part for part in parts if ".py" in part] == ["train.py(5): main", "net.py(9): forward"]


def test_addresses_are_dropped_from_python_frames(trace):
    for start, address in ((0, "0x7f12ab34cd50"), (100, "0x7f12ab34ce90")):
        trace.frame(f"<built-in method add of Tensor object at {address}>", start, start + 50)
        trace.kernel("k", start + 60, start + 70, trace.launch(start + 10, start + 20))
    assert "0x7f" not in path("--scopes", "python", trace)


def test_user_ranges_leave_out_steps_and_nccl(trace):
    trace.step(1, 0, 1000)
    trace.range("outer", 10, 900)
    trace.range("inner", 20, 800)
    trace.range("nccl:all_reduce", 30, 700)
    trace.kernel("k", 1000, 1010, trace.launch(100, 110))
    assert path(trace) == "outer/inner"


def test_a_slash_in_a_name_is_escaped(trace):
    trace.range("a/b", 0, 100)
    trace.range("c", 10, 90)
    trace.kernel("k", 200, 210, trace.launch(20, 30))
    assert path(trace) == "a\\/b/c"


def test_step_ranges_and_those_around_them_are_not_scopes(trace):
    trace.range("epoch", 0, 1000)
    trace.range("batch 7", 10, 900)
    trace.range("encode", 20, 800)
    trace.kernel("k", 1000, 1010, trace.launch(100, 110))
    assert path(trace) == "epoch/batch 7/encode"
    assert path("--step-range", "batch *", trace) == "encode"


def test_without_scopes_the_answer_says_how_to_capture_them(trace):
    trace.op("aten::mm", 0, 100)
    trace.kernel("k", 200, 210, trace.launch(20, 30))
    assert path(trace) == "(no module)"
    assert any("with_stack" in note for note in answer("layers", trace)["notes"])
    screen = run("layers", trace)
    assert "with_stack" in screen.stdout + screen.stderr


def test_a_launch_in_no_scope_and_no_op_borrows_another_threads_ranges(trace):
    trace.range("backward", 0, 1000)
    trace.kernel("bare", 2000, 2010, trace.launch(100, 110, tid=2))
    trace.op("aten::mm", 200, 300, tid=2)
    trace.kernel("in an op", 2010, 2030, trace.launch(210, 220, tid=2))
    assert layers("device_ns", trace) == {("backward", "backward"): 10, ("(no module)", "forward"): 20}


def test_ranges_are_not_borrowed_when_two_threads_have_some(trace):
    trace.range("a", 0, 1000, tid=1)
    trace.range("b", 0, 1000, tid=3)
    trace.kernel("k", 2000, 2010, trace.launch(100, 110, tid=2))
    assert path(trace) == "(no module)"


def test_ranges_are_not_borrowed_from_another_process(trace):
    trace.range("a", 0, 1000, tid=1, pid=999)
    trace.kernel("k", 2000, 2010, trace.launch(100, 110, tid=2))
    assert path(trace) == "(no module)"


def test_modules_are_never_borrowed(trace):
    trace.module("Net_0", 0, 1000)
    trace.kernel("k", 2000, 2010, trace.launch(100, 110, tid=2))
    assert path(trace) == "(no module)"
