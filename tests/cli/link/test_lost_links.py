"""Links that the ids alone do not give."""

import pytest

from support import nsys
from support.cli import anomalies, layers, select
from support.kineto import AUTOGRAD

US = 1000


def collectives_without_ids(trace, launches, kernels):
    for at, start in enumerate(launches):
        trace.op(f"op{at}", start * US, (start + 8) * US)
        trace.launch((start + 2) * US, (start + 6) * US, "hipExtLaunchKernel")
    for start in kernels:
        trace.kernel("ncclDevKernel_Generic", start * US, (start + 50) * US, 0)
    return select("op evidence", "kernels", "--raw", trace)


def test_kernels_without_ids_take_the_unclaimed_launches_in_order(trace):
    found = collectives_without_ids(trace, launches=[10, 20, 30], kernels=[100, 200, 300])
    assert found == [("op0", "time"), ("op1", "time"), ("op2", "time")]
    assert not anomalies(trace)


def test_a_kernel_from_before_the_capture_takes_none(trace):
    found = collectives_without_ids(trace, launches=[90], kernels=[10, 100])
    assert found == [("(no launch)", "none"), ("op0", "time")]


def test_a_kernel_that_two_launches_would_fit_takes_neither(trace):
    found = collectives_without_ids(trace, launches=[10, 20, 150], kernels=[100, 200])
    assert found == [("(no launch)", "none"), ("op2", "time")]


def test_a_node_inside_a_reentrant_checkpoint_finds_its_recomputed_op(trace):
    """The main thread has used the same sequence number, for another layer."""
    trace.module("Other_0", 0, 50)
    trace.op("aten::relu", 10, 20, seq=50)
    trace.op("CheckpointFunction", 100, 200, seq=51)
    trace.module("Block_0", 110, 190)
    trace.backward("CheckpointFunctionBackward", 1000, 2000, seq=51)
    trace.module("Block_0", 1100, 1300, tid=AUTOGRAD)
    trace.op("aten::addmm", 1150, 1250, seq=50, tid=AUTOGRAD)
    trace.backward("AddmmBackward0", 1400, 1600, seq=50)
    trace.kernel("inner", 3000, 3200, trace.launch(1450, 1460, tid=AUTOGRAD))
    trace.backward("ReluBackward0", 2100, 2200, seq=50)
    trace.kernel("outer", 3200, 3230, trace.launch(2150, 2160, tid=AUTOGRAD))
    assert layers("device_ns", trace) == {("Block_0", "backward"): 200, ("Other_0", "backward"): 30}


@pytest.mark.parametrize(("start", "tid"), [(995, 100), (900, 100), (1020, 300)])
def test_a_launch_outside_its_op_is_tied_to_it_by_external_id(trace, start, tid):
    trace.module("Linear_0", 998, 1200)
    trace.op("aten::mm", 1000, 1100, args={"External id": 7})
    trace.kernel("gemm", 2000, 2100, trace.launch(start, start + 40, tid=tid, args={"External id": 7}))
    assert select("op module", "kernels", "--raw", trace) == [("aten::mm", "Linear_0")]


def modules_of_launches(trace, *times):
    for time in times:
        trace.kernel("k", 10**7 + time, 10**7 + time + 1, trace.launch(time, time + 5))
    return select("module", "kernels", "--raw", trace)


def test_start_end_ranges_that_partly_overlap_do_not_nest(tmp_path):
    export = nsys.Export(tmp_path / "report.sqlite")
    for name, start, end in [("all", 0, 5000), ("A", 1000, 1500), ("B", 1400, 1900), ("in B", 1600, 1650)]:
        export.range(name, start, end, kind=nsys.START_END)
    export.range("pushed", 1850, 2000)
    found = modules_of_launches(export, 1100, 1610, 1700, 1950)
    assert found == ["all/A", "all/B/in B", "all/B", "all/pushed"]


def test_a_range_that_is_started_in_an_op_leaves_it_its_launches(tmp_path):
    export = nsys.Export(tmp_path / "report.sqlite")
    export.range("aten::mm", 1000, 1500)
    export.range("request", 1100, 3000, kind=nsys.START_END)
    assert modules_of_launches(export, 1200, 2000) == ["(no module)", "request"]
    assert select("op", "kernels", "--raw", export) == ["aten::mm", "(no op)"]


@pytest.mark.parametrize(("category", "name"), [("user_annotation", "gloo:send"), ("cpu_op", "mylib::isend")])
def test_an_asynchronous_op_does_not_adopt_what_follows(trace, category, name):
    trace.range("send", 0, 90 * US)
    trace.op("c10d::send", 10 * US, 80 * US)
    trace.span(category, name, 20 * US, 5000 * US)
    trace.range("compute", 100 * US, 200 * US)
    assert modules_of_launches(trace, 150 * US, 300 * US) == ["compute", "(no module)"]
    assert select("op", "kernels", "--raw", trace) == ["(no op)"] * 2


def test_nor_is_the_wait_for_the_next_launch_blamed_on_it(trace):
    trace.kernel("first", 5 * US, 100 * US, trace.launch(0, 2 * US))
    trace.range("send", 10 * US, 90 * US)
    trace.range("gloo:send", 20 * US, 5000 * US)
    trace.kernel("second", 1000 * US, 1100 * US, trace.launch(990 * US, 995 * US))
    assert layers("idle_ns", trace) == {("(no module)", "forward"): 900 * US}
