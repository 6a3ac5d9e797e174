"""What Kineto writes for other devices and in newer releases, and what its predecessor wrote."""

import pytest

from support.cli import anomalies, rows, select
from support.kineto import Trace


def device_row(trace, cat, name, start, end, args, *, pid=0, tid=7):
    return trace.span(cat, name, start, end, pid=pid, tid=tid, args=args)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"copy kind": "HtoD", "src kind": "pageable", "dst kind": "device"}, ("h2d", 1, 0)),
        ({"copy kind": "DtoH", "src kind": "device", "dst kind": "pinned"}, ("d2h", 0, 1)),
        ({"src kind": "pinned", "dst kind": "device"}, ("h2d", 0, 1)),
        ({"copy kind": "PtoP", "src kind": "device", "dst kind": "device"}, ("peer", 0, 0)),
        ({"src kind": "managed", "dst kind": "device"}, ("unknown", 0, 0)),
    ],
)
def test_a_copy_can_state_its_direction_in_arguments(trace, args, expected):
    launch = trace.launch(0, 5, "cudaMemcpyAsync")
    trace.kernel("Memcpy", 10, 50, launch, cat="gpu_memcpy", args={"bytes": 64} | args)
    trace.kernel("Event", 50, 50, cat="graph_event_node")
    (row,) = rows("copies", trace)
    assert (row["direction"], row["pageable_events"] or 0, row["pinned_events"] or 0) == expected
    assert (row["bytes"], anomalies(trace)) == (64, {})


def test_hardware_counters_are_on_the_gpu_that_their_pid_names(trace):
    trace.kernel("gemm", 10, 100, trace.launch(0, 5), device=1)
    for gpu, value in ((0, 50), (1, 70)):
        for time in (0, 1):
            where = {"pid": f"GPU {gpu} Counters", "tid": 0, "ts": time}
            trace.event(ph="C", cat="hardware_counters", name="sm__cycles_active.avg", **where, args={"": value})
    assert select("device metric mean", "metrics", trace) == [(d, "sm__cycles_active.avg", 50 + 20 * d) for d in (0, 1)]


def test_collective_comm_on_a_device_is_communication_whatever_its_name(trace):
    trace.kernel("ring_step", 10, 110, trace.launch(0, 5), cat="collective_comm")
    assert select("comm_ns unlinked_ns", "summary", trace) == [(100, 0)]


def test_xpu(trace):
    trace.module("Linear_0", 0, 100)
    trace.op("aten::mm", 5, 40)
    kernel, copy, fill = (trace.launch(at, at + 5, "urEnqueueKernelLaunch", cat="xpu_runtime") for at in (10, 20, 30))
    trace.span("collective_comm", "xccl::allreduce", 50, 90, args={"comm id": 3})
    reduce = trace.launch(60, 65, "zeCommandListAppendLaunchKernel", cat="xpu_driver")
    place = {"device": 1, "context": 0, "sycl queue": 64, "submitted": "12.5"}
    for cat, name, start, launch, more in (
        ("kernel", "gemm_kernel", 100, kernel, {}),
        ("gpu_memcpy", "Memcpy M2D (MEMORY(Unknown) -> DEVICE)", 200, copy, {"bytes": 8}),
        ("gpu_memset", "Memset (0 -> DEVICE)", 300, fill, {"bytes": 4}),
        ("kernel", "oneccl_allreduce_small", 400, reduce, {}),
        ("gpu_user_annotation", "forward", 100, 0, {}),
        ("xpu_scope_profiler", "scope", 100, 0, {}),
    ):
        device_row(trace, cat, name, start, start + 100, place | {"correlation": launch} | more, pid=1, tid=64)
    device_row(trace, "xpu_sync", "Stream Sync", 100, 900, {"Type": "queue", "correlation": 77}, pid=-1)
    assert select("device events compute_ns copy_ns comm_ns unlinked_ns", "summary", trace) == [
        (1, 4, 100, 200, 100, 0)
    ]
    assert dict(select("op device_ns", "ops", trace)) == {"aten::mm": 300, "xccl::allreduce": 100}
    assert sorted(select("direction bytes", "copies", trace)) == [("fill", 4), ("h2d", 8)]
    assert set(select("stream module", "kernels", "--raw", trace)) == {(64, "Linear_0")}
    assert anomalies(trace) == {}


def test_mtia(trace):
    trace.op("aten::linear", 0, 50)
    launch = trace.launch(10, 20, "runFunction - job_prep_and_submit_for_execution", cat="mtia_runtime")
    copy = trace.launch(30, 40, "enqueueCommand memcpyHtoDAsync", cat="mtia_runtime")
    for name, start, end, args in (
        ("dma_request", 100, 150, {"correlation": copy, "direction": "host_to_device", "size": 4096}),
        ("event_wait", 100, 900, {"correlation": launch, "wait_on_stream": 2}),
        ("fc-dtype_Float", 150, 350, {"correlation": launch}),
        ("pe_exe", 350, 450, {"correlation": launch, "row": 0, "column": 1}),
        ("event_record", 450, 900, {"correlation": launch}),
    ):
        device_row(trace, "mtia_ccp_events", name, start, end, {"stream": 1} | args)
    device_row(trace, "mtia_insight", "insight", 100, 900, {})
    assert select("events compute_ns copy_ns unlinked_ns", "summary", trace) == [(3, 300, 50, 0)]
    assert select("direction bytes", "copies", trace) == [("h2d", 4096)]
    assert anomalies(trace) == {}


def doubling_name(levels):
    """Each template argument refers twice to the one before it."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "_Z1f1PIiiE" + "".join(f"S_IS{digits[level]}_S{digits[level]}_E" for level in range(levels))


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("_ZN5aiter7rmsnormIfLi256EEEvPT_i", "void aiter::rmsnorm<float, 256>(float*, int)"),
        ("_Z1500" + "k" * 1500 + "v", "k" * 1500 + "()"),
        ("_Zebra", "_Zebra"),
        (doubling_name(35), doubling_name(35)),
    ],
    ids=["template", "long", "not mangled", "endless"],
)
def test_mangled_names(trace, name, shown):
    trace.kernel(name, 10, 20, trace.launch(0, 5))
    assert select("name", "kernels", trace) == [shown]


def legacy(path, *ops):
    """Each op is its name, its times on the host and its times on the device."""
    trace = Trace(path)
    for number, (name, host, device) in enumerate(ops):
        for pid, tid, (start, end), phase in (("CPU functions", 1, host, "s"), ("CUDA functions", 0, device, "f")):
            where = {"name": name, "pid": pid, "tid": tid, "ts": start, "args": {}}
            trace.event(ph="X", dur=end - start, **where)
            trace.event(ph=phase, cat="cpu_to_cuda", id=number, **where)
    path.write_bytes(trace.text(bare=True))
    return path


def test_the_legacy_exporters_device_rows_are_linked_and_count_once(tmp_path):
    path = legacy(tmp_path / "old.json", ("aten::linear", (90, 130), (100, 650)), ("aten::mm", (100, 120), (110, 610)))
    assert select("op events device_ns", "ops", path) == [("aten::mm", 1, 500_000), ("aten::linear", 2, 50_000)]
    assert select("device_ns unlinked_ns", "summary", path) == [(550_000, 0)]
    assert anomalies(path) == {"timed_around_ops": 2}


@pytest.mark.parametrize(
    ("collective", "dtype", "size"),
    [("gather", "Float", 8000), ("scatter", "Float4_e2m1fn_x2", 2000), ("all_gather", "Float8_e8m0fnu", 2000)],
)
def test_newer_collectives_and_types_have_a_size_and_a_bandwidth(trace, collective, dtype, size):
    args = {"Collective name": collective, "In msg nelems": 1000, "Out msg nelems": 2000, "dtype": dtype}
    trace.kernel("ncclDevKernel_SendRecv", 1000, 2000, trace.launch(0, 5), args=args | {"Group size": 2})
    assert select("type bytes bus_gb_per_s", "collectives", trace) == [(collective, size, size / 2000)]
