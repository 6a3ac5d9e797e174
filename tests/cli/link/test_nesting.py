"""Which span is inside which, and the host times that follow."""

import pytest

from support.cli import layers, rows, select, totals


def owner(trace):
    (op,) = totals(rows("ops", trace), "op", "events")
    return op


def host_times(trace):
    return totals(rows("ops", trace), "op", "calls host_ns host_self_ns")


def test_of_equal_starts_the_longer_is_outside(trace):
    trace.op("aten::short", 100, 150)
    trace.op("aten::long", 100, 200)
    trace.kernel("k", 300, 310, trace.launch(100, 120))
    assert owner(trace) == "aten::short"


def test_a_full_tie_nests_range_module_op_launch(trace):
    trace.kernel("k", 300, 310, trace.launch(100, 200))
    trace.op("aten::mm", 100, 200)
    trace.module("Linear_0", 100, 200)
    trace.range("region", 100, 200)
    assert owner(trace) == "aten::mm"
    assert layers("events", trace) == {("Linear_0", "forward"): 1}
    assert layers("events", "--scopes", "ranges", trace) == {("region", "forward"): 1}


@pytest.mark.parametrize("names", [("aten::a", "aten::b"), ("aten::b", "aten::a")])
def test_a_full_tie_of_one_kind_nests_in_file_order(trace, names):
    for name in names:
        trace.op(name, 100, 200)
    trace.kernel("k", 300, 310, trace.launch(120, 130))
    assert owner(trace) == names[1]


@pytest.mark.parametrize(
    ("start", "end", "op"),
    [
        (200, 200, "aten::mm"),
        (200, 201, "(no op)"),
        (201, 201, "(no op)"),
        (199, 250, "aten::mm"),
        (99, 150, "(no op)"),
    ],
)
def test_a_launch_at_the_edge_of_an_op(trace, start, end, op):
    trace.op("aten::mm", 100, 200)
    trace.kernel("k", 300, 310, trace.launch(start, end))
    assert owner(trace) == op


def test_self_time_subtracts_direct_children_but_not_launches(trace):
    trace.op("aten::outer", 0, 1000)
    trace.op("aten::inner", 100, 300)
    trace.op("aten::leaf", 150, 170)
    trace.range("region", 400, 450)
    trace.module("Net_0", 500, 507)
    trace.kernel("k", 2000, 2010, trace.launch(600, 900))
    trace.op("aten::leaf", 1100, 1103)
    assert host_times(trace) == {
        "aten::outer": (1, 1000, 743),
        "aten::inner": (1, 200, 180),
        "aten::leaf": (2, 23, 23),
    }


def test_a_child_that_outlasts_its_parent_is_clipped_only_for_self_time(trace):
    trace.op("aten::parent", 0, 100)
    trace.op("aten::child", 60, 150)
    assert host_times(trace) == {"aten::parent": (1, 100, 60), "aten::child": (1, 90, 90)}


def test_threads_and_processes_nest_apart(trace):
    trace.op("aten::a", 0, 100, tid=1)
    trace.op("aten::b", 10, 50, tid=2)
    trace.op("aten::c", 20, 30, tid=1, pid=999)
    assert host_times(trace) == {"aten::a": (1, 100, 100), "aten::b": (1, 40, 40), "aten::c": (1, 10, 10)}


def test_a_layer_has_the_self_time_of_its_own_ops(trace):
    trace.module("Net_0", 0, 1000)
    trace.op("aten::add", 10, 40)
    trace.module("Linear_0", 100, 500)
    trace.op("aten::linear", 110, 310)
    trace.op("aten::mm", 120, 300)
    assert select("module phase host_ns", "layers", trace) == [
        ("Net_0/Linear_0", "forward", 200),
        ("Net_0", "forward", 30),
    ]


def test_without_device_events_host_time_ranks_the_rows(trace):
    trace.step(1, 0, 1000)
    trace.op("aten::add", 10, 40)
    trace.op("aten::mm", 100, 300)
    assert select("op host_ns", "ops", trace) == [("aten::mm", 200), ("aten::add", 30)]
    assert select("step host_ns events wall_ns", "steps", trace) == [(1, 1000, 0, 0)]
    (summary,) = rows("summary", trace)
    assert summary["device"] is None
    assert summary["host_ns"] > 0
    assert [summary[column] for column in ("events", "device_ns", "span_ns", "idle_ns")] == [0, 0, 0, 0]
    assert rows("kernels", trace) == []


@pytest.mark.parametrize("name", ["ProfilerStep#1", "Optimizer.step#SGD.step", "enumerate(DataLoader)#next"])
def test_some_names_are_ranges_whatever_their_category(trace, name):
    trace.op(name, 0, 100)
    trace.kernel("k", 200, 210, trace.launch(10, 20))
    assert select("op", "ops", trace) == ["(no op)"]
