"""`collectives`: type, group, size, exposed time and bus bandwidth, from one rank."""

import pytest

from support.cli import answer, rows, select
from support.kineto import Trace


def collective(trace, at, ns, *, op="record_param_comms", kernel="ncclDevKernel_Generic", args=None):
    trace.op(op, at, at + 50, args=args)
    trace.kernel(kernel, at + 100, at + 100 + ns, trace.launch(at + 10, at + 20), stream=20)


def described(name="allreduce", *, elements=(1000, 1000), dtype="Float", group="0", size=4):
    return {
        "Collective name": name,
        "dtype": dtype,
        "In msg nelems": elements[0],
        "Out msg nelems": elements[1],
        "Group size": size,
        "Process Group Name": group,
    }


@pytest.mark.parametrize(
    ("name", "elements", "kind", "bandwidth"),
    [
        ("allreduce", (1000, 1000), "all_reduce", 6),
        ("_allgather_base", (250, 1000), "all_gather", 3),
        ("_reduce_scatter_base", (1000, 250), "reduce_scatter", 3),
        ("all_to_allv", (1000, 1000), "all_to_all", 3),
        ("gather", (250, 1000), "gather", 3),
        ("scatter", (1000, 250), "scatter", 3),
        ("broadcast", (1000, 1000), "broadcast", 4),
        ("reduce", (1000, 1000), "reduce", 4),
        ("send", (1000, 1000), "send_recv", 4),
        ("barrier", (1000, 1000), "barrier", None),
    ],
)
def test_type_and_bus_bandwidth(trace, name, elements, kind, bandwidth):
    collective(trace, 0, 1000, args=described(name, elements=elements))
    assert select("type group group_size bytes bus_gb_per_s", "collectives", trace) == [(kind, "0", 4, 4000, bandwidth)]


@pytest.mark.parametrize(
    ("dtype", "size"), [("BFloat16", 2000), ("Long", 8000), ("Byte", 1000), ("Float8_e8m0fnu", 1000), ("Novel", None)]
)
def test_bytes_follow_the_element_type(trace, dtype, size):
    collective(trace, 0, 1000, args=described(dtype=dtype))
    assert select("bytes", "collectives", trace) == [size]


@pytest.mark.parametrize(
    ("op", "kernel", "kind"),
    [
        ("nccl:all_reduce", "ncclKernel_SendRecv_RING_SIMPLE", "all_reduce"),
        ("c10d::alltoall_base_", "ncclDevKernel_SendRecv", "all_to_all"),
        ("custom::exchange", "ncclDevKernel_AllGather_RING_LL", "all_gather"),
        ("custom::exchange", "ncclDevKernel_Generic", "unknown"),
    ],
)
def test_the_host_op_outranks_the_kernel_name(trace, op, kernel, kind):
    collective(trace, 0, 1000, op=op, kernel=kernel)
    assert select("type group bytes bus_gb_per_s", "collectives", trace) == [(kind, None, None, None)]


def test_a_kernel_without_a_launch_is_described_by_its_own_arguments(trace):
    trace.kernel("ncclDevKernel_Generic", 100, 1100, args=described())
    assert select("type bytes", "collectives", trace) == [("all_reduce", 4000)]


def test_old_traces_give_bytes_by_shape_and_the_group_by_world_size(trace):
    trace.header["distributedInfo"] = {"rank": 0, "world_size": 8}
    collective(trace, 0, 1000, op="nccl:all_reduce", args={"Input Dims": [[10, 100]], "Input type": ["float"]})
    assert select("group_size bytes bus_gb_per_s", "collectives", trace) == [(8, 4000, 7)]


def test_rows_gather_equal_collectives_and_raw_lists_each(trace):
    for at, ns in ((0, 1000), (10_000, 2000), (20_000, 6000)):
        collective(trace, at, ns, args=described())
    collective(trace, 30_000, 700, args=described(group="1"))
    collective(trace, 40_000, 500, args=described(elements=(5, 5)))
    assert select("group bytes calls device_ns median_ns", "collectives", trace) == [
        ("0", 4000, 3, 9000, 2000),
        ("1", 4000, 1, 700, 700),
        ("0", 20, 1, 500, 500),
    ]
    assert select("device_ns", "collectives", "--raw", trace) == [1000, 2000, 6000, 700, 500]


def test_exposed_time_leaves_out_what_compute_hides(trace):
    collective(trace, 0, 1000, args=described())
    trace.kernel("gemm", 200, 900, trace.launch(60, 70))
    assert select("device_ns exposed_ns", "collectives", trace) == [(1000, 300)]
    assert rows("summary", trace)[0]["comm_ns"] == 300


def test_steps_select_collectives(trace):
    for step, ns in enumerate((1000, 2000)):
        trace.step(step, step * 10_000, step * 10_000 + 9000)
        collective(trace, step * 10_000 + 1, ns, args=described())
    assert select("calls device_ns", "collectives", "--steps", 1, trace) == [(1, 2000)]


def test_no_collectives_is_an_answer(trace):
    trace.kernel("gemm", 100, 200, trace.launch(0, 10))
    found = answer("collectives", trace)
    assert found["rows"] == [] and any("no collectives" in note for note in found["notes"])


def test_a_broadcast_whose_sender_did_not_wait_shows_no_late_start(tmp_path):
    """Both ranks begin together. Rank 1 then sleeps, and finds the broadcast's data waiting for it."""
    for rank, delay in enumerate((0, 50_000)):
        trace = Trace(tmp_path / f"rank{rank}.json", rank=rank)
        trace.step(0, 0, 100_000)
        collective(trace, 1000 + delay, 40 + 10 * rank, args=described("broadcast", size=2))
        collective(trace, 2000 + delay, 60_000 - delay, args=described(size=2))
        trace.write()
    assert select("entry_skew_ns skew_count", "ranks", tmp_path) == [(0, 0), (0, 0)]
