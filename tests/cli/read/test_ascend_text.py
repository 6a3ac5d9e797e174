"""What trace_view.json has to work out for itself, and the database states."""

import pytest

from support.ascend import MAIN, TraceView
from support.cli import select


@pytest.fixture
def view(tmp_path):
    return TraceView(tmp_path / "trace_view.json")


def without_flows(view):
    view.events = [event for event in view.events if event["ph"] not in "sf"]
    return view


def test_without_flows_a_task_is_linked_by_its_connection(view):
    op = view.op("aten::mm", 0, 30)
    view.kernel("aclnnMm_MatMul", 50, 150, view.launch(10, 15, op=op, tid=MAIN))
    assert select("unlinked_ns", "summary", without_flows(view)) == [0]
    assert select("op device_ns", "ops", view) == [("aten::mm", 100)]


def test_without_flows_the_task_queue_leads_back_to_the_op(view):
    for name, at in (("aten::mm", 0), ("aten::add", 100)):
        op = view.op(name, at, at + 30)
        view.queue(at + 10, at + 200)
        view.kernel("kernel", at + 300, at + 310 + at // 10, view.launch(at + 200, at + 201, op=op))
    assert select("op device_ns", "ops", without_flows(view)) == [("aten::add", 20), ("aten::mm", 10)]


@pytest.mark.parametrize(
    "kind", ["CAPTURE_WAIT", "MEM_WAIT_VALUE", "PLACE_HOLDER_SQE", "EVENT_WAIT", "NEXT_YEARS_TASK"]
)
def test_only_tasks_that_run_on_a_core_are_compute(view, kind):
    view.task("MatMulV2", 0, 100, kind="AI_CORE")
    view.task("Add", 100, 150, kind="AI_VECTOR_CORE")
    view.task(kind, 200, 900, kind=kind)
    assert select("events compute_ns", "summary", view) == [(2, 150)]


@pytest.mark.parametrize("element", ["FP8E4M3", "FP8E5M2", "FP8E8M0", "HIF8"])
def test_an_8_bit_float_is_one_byte(view, element):
    view.collective("hcom_allReduce_", 50, 150, view.launch(10, 15, op=view.op("HcclAllreduce", 0, 30)))
    collective = next(event for event in view.events if event["name"].startswith("hcom_"))
    collective["args"] |= {"count": 4096, "data_type": element}
    assert select("bytes", "collectives", view) == [4096]
