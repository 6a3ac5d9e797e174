"""Captures whose device side is not what happened: lost kernels, impossible durations, late clocks and stalls."""

import pytest

from support.cli import anomalies, answer, rows, select, shared, totals

US, MS = 1000, 1_000_000
DOUBTS = {"lost_kernels", "overrun_duration", "late_device_clock", "profiler_stall"}


def doubts(*paths):
    return {code: count for code, count in anomalies(*paths).items() if code in DOUBTS}


def busy_steps(trace, lost=()):
    """Four steps of 1 ms. Each launches five kernels at once, which fill it."""
    for step in range(4):
        trace.step(step, step * MS, (step + 1) * MS)
        for at in range(5):
            launch = trace.launch(step * MS + (12 * at + 3) * US, step * MS + (12 * at + 7) * US)
            if step not in lost:
                trace.kernel("gemm", step * MS + (200 * at + 20) * US, step * MS + (200 * at + 220) * US, launch)
    return trace


@pytest.mark.parametrize("lost", [(), (0,), (1, 2), (2, 3), (0, 1, 2, 3)])
def test_launches_whose_kernels_were_lost_are_counted(trace, lost):
    assert doubts(busy_steps(trace, lost)) == ({"lost_kernels": 5 * len(lost)} if lost else {})


def test_the_hole_that_lost_kernels_leave_is_not_blamed_on_the_host(trace):
    busy_steps(trace, (1, 2))
    assert totals(rows("idle", trace), "detail", "idle_ns")["lost kernels"] == 2 * MS
    assert select("wall_ns", "steps", trace) == pytest.approx([MS] * 4, rel=0.03)
    assert not {"host_work", "launch_bound"} & set(select("finding", "findings", trace))


def test_the_last_kernels_may_end_after_the_capture(trace):
    busy_steps(trace).launch(3990 * US, 3995 * US)
    assert not doubts(trace)


def test_unless_the_host_waited_for_them(trace):
    busy_steps(trace).launch(3990 * US, 3995 * US)
    trace.launch(3996 * US, 4100 * US, "cudaDeviceSynchronize")
    assert doubts(trace) == {"lost_kernels": 1}


@pytest.mark.parametrize("begins", [True, False])
def test_a_launch_into_a_graph_runs_nothing(trace, begins):
    busy_steps(trace)
    if begins:
        trace.launch(100 * US, 101 * US, "cudaStreamBeginCapture")
    trace.launch(200 * US, 205 * US, tid=300)
    trace.launch(300 * US, 301 * US, "cudaStreamEndCapture")
    assert not doubts(trace)


@pytest.mark.parametrize("claimed", [0, 1])
def test_a_runtime_call_and_its_driver_call_are_one_launch(trace, claimed):
    ids = trace.launch(100 * US, 110 * US), trace.launch(102 * US, 108 * US, "cuLaunchKernel", cat="cuda_driver")
    busy_steps(trace).kernel("other", 120 * US, 130 * US, ids[claimed], stream=8)
    assert not doubts(trace)


def queue(trace, durations, *, call="cudaLaunchKernel"):
    """Kernels that start 100 us apart on one stream."""
    for at, duration in enumerate(durations):
        start = (100 + 100 * at) * US
        trace.kernel(f"k{at}", start, start + duration * US, trace.launch(at * 5 * US, (at * 5 + 4) * US, call))
    return trace


def test_a_duration_that_overruns_its_stream_ends_where_the_next_event_starts(trace):
    queue(trace, [100, 100, 3_000_000, 100, 100, 100])
    assert doubts(trace) == {"overrun_duration": 1}
    assert select("device_ns span_ns idle_ns", "summary", trace) == [(600 * US, 600 * US, 0)]


@pytest.mark.parametrize(
    ("durations", "call"),
    [
        ([100, 100, 130, 20, 100, 100], "cudaLaunchKernel"),
        ([100, 100, 900, 100, 100, 100], "hipGraphLaunch"),
        ([900, 50, 900, 50, 900, 50], "cudaLaunchKernel"),
    ],
    ids=["a kernel starts while the one before drains", "a graph's branches", "a queue that keeps no order"],
)
def test_overlaps_that_can_be_real_stay(trace, durations, call):
    assert not doubts(queue(trace, durations, call=call))
    assert select("device_ns", "summary", trace) == [sum(durations) * US]


def launch_bound(trace, late_ns):
    for at in range(40):
        start = at * 50 * US + at % 3 * 9 * US
        begins = start + 6 * US + late_ns(at)
        trace.kernel("add", begins, begins + 5 * US, trace.launch(start, start + 4 * US))
    return trace


def test_a_late_clock_is_named_with_its_offset(trace):
    assert not doubts(launch_bound(trace, lambda at: 15 * US))
    trace.events.clear()
    assert set(doubts(launch_bound(trace, lambda at: 300 * US))) == {"late_device_clock"}
    assert any("about 300 us" in note for note in answer("summary", trace)["notes"])


def test_so_is_one_that_drifts(trace):
    assert set(doubts(launch_bound(trace, lambda at: at * 6 * US))) == {"late_device_clock"}


def test_a_steady_backlog_is_no_late_clock(trace):
    for at in range(40):
        start = at * 50 * US
        trace.kernel("gemm", start + 300 * US, start + 348 * US, trace.launch(start, start + 4 * US))
    assert not doubts(trace)


@pytest.mark.parametrize(("stall_ns", "expected"), [(500 * US, {"profiler_stall": 1}), (10 * US, {})])
def test_a_stall_of_the_profiler_is_told_if_it_can_matter(trace, stall_ns, expected):
    busy_steps(trace).span("overhead", "Activity Buffer Request", 1056 * US, 1056 * US + stall_ns, pid=-1, tid=0)
    assert doubts(trace) == expected


@pytest.mark.parametrize("folder", ["kineto", "serving", "nsys", "ascend"])
def test_real_captures_raise_no_false_alarm(folder):
    for path in shared(f"traces/{folder}").iterdir():
        assert not doubts(path), path
