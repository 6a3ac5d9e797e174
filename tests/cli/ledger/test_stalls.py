"""Time in which a thread was held up by the driver's full queue or by the profiler, and not by the program."""

import pytest

from support.cli import rows, select, totals
from support.kineto import Trace

US, MS = 1000, 1_000_000


def overhead(trace, name, start, end):
    trace.span("overhead", name, start, end, pid=-1, tid=0)


def device_bound(trace, kernel_ns, launch_ns, *, behind=5, stated=False, per_step=10):
    """The device runs back to back, `behind` kernels after the host. Two kernels in five are all-reduces."""
    for at in range(3 * per_step):
        start = at * kernel_ns
        if at % per_step == 0:
            trace.step(at // per_step, start, start + per_step * kernel_ns)
        trace.op("aten::x", start, start + launch_ns + 2 * US)
        launch = trace.launch(start + US, start + US + launch_ns)
        if stated:
            overhead(trace, "Command Buffer Full", start + 3 * US, start + launch_ns)
        name = "ncclDevKernel_AllReduce" if at % 5 >= 3 else "gemm"
        trace.kernel(name, start + behind * kernel_ns, start + (behind + 1) * kernel_ns, launch)
    return trace


def communication_saving(trace):
    return dict(select("finding saving_ns", "findings", trace)).get("exposed_communication", 0)


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("kernel_ns", [10 * MS, 200 * US])
def test_a_launch_that_waits_for_the_queue_does_not_hide_communication(trace, kernel_ns, stated):
    device_bound(trace, kernel_ns, kernel_ns - 10 * US, stated=stated)
    assert communication_saving(trace) == pytest.approx(4 * kernel_ns, rel=0.03)


def test_a_stated_wait_counts_however_short(trace):
    assert communication_saving(device_bound(trace, 40 * US, 35 * US, stated=True)) == 4 * 40 * US


def test_a_slow_launch_that_the_device_waits_for_is_the_hosts_time(trace):
    assert communication_saving(device_bound(trace, 10 * MS, 10 * MS - 10 * US, behind=1)) < 10 * MS


@pytest.mark.parametrize(("behind", "is_wait"), [(1000, True), (100, False)])
def test_a_lone_slow_launch_is_a_wait_only_behind_a_full_queue(tmp_path, behind, is_wait):
    """The driver makes room for several launches at once: one in ten takes 900 us, and the others 5."""
    trace = Trace(tmp_path / "trace.json")
    for at in range(6000):
        group, place = divmod(at, 10)
        start = group * MS + place * 10 * US
        if at % 2000 == 0:
            trace.step(at // 2000, start, start + 200 * MS)
        launch = trace.launch(start, start + (900 if place == 9 else 5) * US)
        name = "ncclDevKernel_AllReduce" if at % 5 >= 3 else "gemm"
        trace.kernel(name, (at + behind) * 100 * US, (at + behind + 1) * 100 * US, launch)
    assert communication_saving(trace) == (80 * MS if is_wait else 0)


def stalled(trace, launch, stall):
    """The device is idle from 1000 to 6010 us."""
    trace.kernel("first", 10 * US, 1000 * US, trace.launch(0, 5 * US))
    trace.op("aten::mm", 990 * US, 6008 * US)
    trace.kernel("second", 6010 * US, 7000 * US, trace.launch(launch[0] * US, launch[1] * US))
    overhead(trace, "Activity Buffer Request", stall[0] * US, stall[1] * US)
    return trace


def details(trace):
    return totals(rows("idle", trace), "detail", "idle_ns")


@pytest.mark.parametrize("launch", [(995, 6005), (6002, 6006)], ids=["inside the call", "just before the call"])
def test_a_stall_of_the_profiler_is_not_the_ops(trace, launch):
    stalled(trace, launch, (1000, 6000))
    assert details(trace) == {"profiler": 5000 * US, "inside ops": 10 * US}
    assert "host_work" not in select("finding", "findings", trace)


def test_a_stall_goes_to_the_launching_thread_and_not_to_one_that_waits_around_it(trace):
    stalled(trace, (995, 6005), (1000, 6000))
    trace.launch(500 * US, 7001 * US, "cudaStreamSynchronize", tid=300)
    assert details(trace)["profiler"] == 5000 * US


def test_a_thread_that_works_on_through_an_overhead_was_not_stalled(trace):
    stalled(trace, (6002, 6006), (1000, 6000))
    trace.op("aten::empty", 3000 * US, 3001 * US)
    assert "profiler" not in details(trace)
