"""What counts as a device event, its kind, and the launch and op that own it."""

import pytest

from support.cli import anomalies, layers, rows, select, totals
from support.kineto import Raw, Trace


def op_times(trace):
    return totals(rows("ops", trace), "op", "device_ns")


@pytest.mark.parametrize(
    "cat", ["gpu_user_annotation", "cuda_sync", "cuda_event", "cuda_profiler_range", "overhead", "Trace"]
)
def test_other_things_on_device_rows_are_not_work(trace, cat):
    trace.kernel("gemm", 100, 200)
    trace.kernel("not work", 50, 900, cat=cat)
    assert select("events device_ns span_ns", "summary", trace) == [(1, 100, 100)]
    assert "unknown_category" not in anomalies(trace)


def test_a_host_op_with_a_stream_is_not_device_work(trace):
    trace.op("triton_poi_fused_0", 10, 90, args={"stream": 7, "device": 0})
    trace.kernel("fused", 100, 130, trace.launch(20, 30, "cuLaunchKernel", cat="cuda_driver"))
    assert op_times(trace) == {"triton_poi_fused_0": 30}


def test_kinds(trace):
    comm = ["ncclDevKernel_Generic", "RCCL_main", "HcclSend", "hcom_broadcast", "multimem_all_reduce_kernel"]
    comm += ["OneShotAllReduce", "all_gather_x", "AllGatherX", "reduce_scatter_x", "ReduceScatterX"]
    comm += ["vllm::cross_device_reduce_1stage"]
    compute = ["gemm", "reduce_kernel", "gather", "hcomb", "copy_kernel"]
    for index, name in enumerate(comm + compute):
        trace.kernel(name, 100 + index * 10, 105 + index * 10)
    trace.copy("HtoD", 500, 510)
    trace.fill(600, 610)
    assert dict(select("name kind", "kernels", trace)) == {
        **dict.fromkeys(comm, "comm"),
        **dict.fromkeys(compute, "compute"),
        "Memcpy HtoD": "copy",
        "Memset (Device)": "copy",
    }


def test_no_launch(trace):
    trace.module("Net_0", 0, 500)
    trace.op("aten::mm", 10, 400)
    trace.kernel("early", 100, 170)
    trace.kernel("gemm", 170, 200, trace.launch(20, 30))
    assert layers("device_ns", trace) == {("(no launch)", "unknown"): 70, ("Net_0", "forward"): 30}
    assert op_times(trace) == {"(no launch)": 70, "aten::mm": 30}
    assert select("unlinked_ns", "summary", trace) == [70]
    assert anomalies(trace)["no_launch"] == 1


def test_the_op_is_the_innermost_around_the_launch_not_around_the_kernel(trace):
    trace.op("aten::linear", 0, 100)
    trace.op("aten::addmm", 10, 50)
    trace.op("aten::relu", 200, 400)
    trace.kernel("gemm", 210, 240, trace.launch(20, 30))
    trace.kernel("bias", 250, 255, trace.launch(60, 70))
    trace.kernel("raw", 260, 262, trace.launch(150, 160))
    assert op_times(trace) == {"aten::addmm": 30, "aten::linear": 5, "(no op)": 2}


def test_an_op_on_another_thread_does_not_own_the_launch(trace):
    trace.op("aten::mm", 0, 100, tid=2)
    trace.kernel("gemm", 200, 210, trace.launch(20, 30))
    assert op_times(trace) == {"(no op)": 10}


def test_external_id_does_not_override_nesting(trace):
    trace.op("aten::mm", 0, 100, args={"External id": 5})
    trace.op("aten::relu", 200, 300, args={"External id": 9})
    launch = trace.launch(20, 30, correlation=9, args={"External id": 9})
    trace.kernel("gemm", 400, 410, launch, args={"External id": 9})
    assert op_times(trace) == {"aten::mm": 10}


@pytest.mark.parametrize("call", ["cudaGraphLaunch", "hipGraphLaunch"])
def test_graph_replay(trace, call):
    trace.module("Net_0", 0, 100)
    trace.op("aten::outer", 10, 50)
    launch = trace.launch(20, 30, call)
    trace.kernel("a", 100, 110, launch)
    trace.kernel("b", 110, 130, launch)
    assert op_times(trace) == {"(graph replay)": 30}
    assert layers("events", trace) == {("Net_0", "forward"): 2}


def test_a_kernel_that_starts_before_its_launch_keeps_it(trace):
    trace.op("aten::mm", 100, 200)
    trace.kernel("gemm", 50, 60, trace.launch(120, 130))
    assert op_times(trace) == {"aten::mm": 10}


def test_correlation_zero_or_absent_means_none(trace):
    trace.op("aten::mm", 0, 100)
    trace.kernel("zero", 100, 110, trace.launch(20, 30, correlation=0))
    del trace.kernel("absent", 110, 130)["args"]["correlation"]
    assert op_times(trace) == {"(no launch)": 30}


def test_a_repeated_correlation_takes_the_latest_launch_before_the_kernel(trace):
    for name, start in (("aten::c", 2000), ("aten::a", 0), ("aten::b", 1000)):
        trace.op(name, start, start + 100)
        trace.launch(start + 10, start + 20, correlation=5)
    trace.kernel("first", 500, 510, 5)
    trace.kernel("second", 1500, 1520, 5)
    assert op_times(trace) == {"aten::a": 10, "aten::b": 20}


def test_old_rocm_links_by_external_id(trace):
    trace.op("aten::mm", 0, 100)
    trace.span("cuda_runtime", "hipLaunchKernel", 20, 30, args={"External id": 8})
    trace.span("kernel", "gemm", 200, 210, pid=0, tid=1, args={"device": 0, "stream": 1, "External id": 8})
    assert op_times(trace) == {"aten::mm": 10}


def test_the_2021_dialect(trace, tmp_path):
    trace.span("Operator", "ProfilerStep#4", 0, 9000, tid="25738")
    trace.span("Operator", "aten::mm", 1000, 5000, tid="25738")
    for number, cat in enumerate(("Kernel", "Memcpy", "Memset"), 1):
        start = 1000 * number
        trace.launch(start, start + 1000, cat="Runtime", correlation=number, tid=25738)
        trace.kernel(cat, start + 5000, start + 6000, number, cat=cat)["tid"] = "stream 7"
    path = trace.write(tmp_path / "old.json", bare=True)
    assert op_times(path) == {"aten::mm": 3000}
    assert select("compute_ns copy_ns", "summary", path) == [(1000, 2000)]
    assert select("step events", "steps", path) == [(4, 3)]


def test_an_unknown_category_is_counted_and_named(trace):
    trace.kernel("gemm", 100, 200)
    trace.span("quantum_op", "a", 0, 10)
    trace.span("quantum_op", "b", 20, 30)
    (row,) = (row for row in rows("check", trace) if row["code"] == "unknown_category")
    assert row["count"] == 2
    assert "quantum_op" in row["message"]


def test_epoch_times_keep_every_nanosecond(tmp_path):
    trace = Trace(tmp_path / "trace.json", origin=1_712_195_495_505_582_988)
    trace.kernel("a", 0, 3)
    trace.kernel("b", 4, 11)
    assert select("device_ns idle_ns span_ns", "summary", trace) == [(10, 1, 11)]


@pytest.mark.parametrize(
    ("text", "ns"),
    [(b"2", 2000), (b"2.25", 2250), (b"2.5", 2500), (b"0.001", 1), (b'"2.125"', 2125), (b"2.5e3", 2_500_000)],
)
def test_spellings_of_a_time(trace, text, ns):
    trace.kernel("a", 1000, 1000)["dur"] = Raw(text)
    assert select("device_ns", "summary", trace) == [ns]


def test_copies_by_direction(trace):
    for index, direction in enumerate(("HtoD", "DtoH", "DtoD", "HtoH", "PtoP", "???")):
        trace.copy(direction, 1000 * (index + 1), 1000 * (index + 1) + 70 - 10 * index, size=index + 1)
    trace.copy("HtoD", 8000, 8005, size=2**33)
    trace.fill(9000, 9010, size=64)
    assert select("direction events bytes device_ns", "copies", trace) == [
        ("h2d", 2, 2**33 + 1, 75),
        ("d2h", 1, 2, 60),
        ("d2d", 1, 3, 50),
        ("h2h", 1, 4, 40),
        ("peer", 1, 5, 30),
        ("unknown", 1, 6, 20),
        ("fill", 1, 64, 10),
    ]
