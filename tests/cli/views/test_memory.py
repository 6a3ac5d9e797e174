"""Peaks of allocated memory, and who held it."""

from support.cli import answer, run, select
from support.kineto import AUTOGRAD, MAIN, PID, microseconds


def allocate(trace, time, address, size, total, *, device=0, tid=MAIN):
    """A negative size frees; device None is the host."""
    where = {"Device Type": 0, "Device Id": -1} if device is None else {"Device Type": 1, "Device Id": device}
    args = {"Addr": address, "Bytes": size, "Total Allocated": total, **where}
    trace.event(ph="i", cat="cpu_instant_event", name="[memory]", pid=PID, tid=tid, ts=microseconds(time), args=args)


def two_steps(trace):
    trace.step(1, 0, 1000)
    trace.step(2, 1000, 2000)
    trace.module("Linear_0", 100, 400)
    forward = trace.op("aten::mm", 110, 390, seq=1)
    trace.backward("MmBackward0", 500, 700, seq=1, arrow=forward)
    allocate(trace, 120, 1, 300, 1300)
    allocate(trace, 130, 2, 50, 1350)
    allocate(trace, 140, 2, -50, 1300)
    allocate(trace, 150, 2, 20, 1320)
    allocate(trace, 600, 3, 500, 1820, tid=200)
    allocate(trace, 650, 1, -300, 1520, tid=200)
    allocate(trace, 1500, 4, 10, 1530)


def test_what_was_live_at_the_peak_adds_up_to_it(trace):
    two_steps(trace)
    assert set(select("rank device peak_bytes peak_ns step", "memory", trace)) == {(0, 0, 1820, 600, 1)}
    assert select("module phase bytes allocations", "memory", trace) == [
        ("(before the capture)", "unknown", 1000, None),
        ("Linear_0", "backward", 500, 1),
        ("Linear_0", "forward", 320, 2),
    ]
    assert "Linear_0" in run("memory", trace).stdout


def test_the_order_of_the_file_does_not_matter(trace):
    two_steps(trace)
    before = answer("memory", trace)
    trace.events.reverse()
    assert answer("memory", trace) == before


def test_steps_pick_the_peak_and_phases_pick_its_rows(trace):
    two_steps(trace)
    assert set(select("peak_bytes step", "memory", "--steps", 2, trace)) == {(1530, 2)}
    assert select("peak_bytes bytes", "memory", "--phase", "backward", trace) == [(1820, 500)]


def test_each_device_and_the_host_have_their_own_peak(trace):
    trace.op("aten::empty", 0, 100)
    for time, (device, size) in enumerate([(0, 100), (1, 200), (None, 300)], 1):
        allocate(trace, time, 1, size, size, device=device)
    assert dict(select("device peak_bytes", "memory", trace)) == {0: 100, 1: 200, None: 300}


def test_without_allocations_it_says_how_to_record_them(trace):
    trace.op("aten::mm", 0, 100)
    found = answer("memory", trace)
    assert found["rows"] == [] and any("profile_memory=True" in note for note in found["notes"])


def test_a_trace_is_split_by_line_stack_and_category(trace, tmp_path):
    trace.step(1, 0, 1000)
    trace.frame("train.py(5): step", 10, 990)
    trace.frame("model.py(9): forward", 90, 410)
    forward = trace.op("aten::mm", 110, 390, seq=1)
    trace.backward("MmBackward0", 500, 700, seq=1, arrow=forward)
    trace.range("Optimizer.step#Adam.step", 800, 900)
    allocate(trace, 120, 1, 300, 1300)
    allocate(trace, 510, 2, 40, 1340, tid=AUTOGRAD)
    allocate(trace, 520, 3, 7, 1347, tid=AUTOGRAD)
    allocate(trace, 530, 3, -7, 1340, tid=AUTOGRAD)
    allocate(trace, 540, 1, -300, 1040, tid=AUTOGRAD)
    allocate(trace, 810, 4, 80, 1120)
    allocate(trace, 950, 2, -40, 1080)
    path, digest = trace.write(), tmp_path / "run.opld"
    run("export", "--to", "digest", "-o", digest, path)
    stack = "train.py(5): step > model.py(9): forward"
    for file in (path, digest):
        assert select("source stack category bytes", "memory", "--by", "source,stack,category", file) == [
            (None, None, "unknown", 1000),
            ("model.py(9): forward", stack, "activations", 300),
            ("model.py(9): forward", stack, "gradients", 40),
            ("model.py(9): forward", stack, "temporaries", 7),
        ]
    assert "By category, as inferred: (before the capture) 1.00 kB, activations 300 B" in run("memory", path).stdout
