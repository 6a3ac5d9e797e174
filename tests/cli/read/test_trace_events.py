"""What every dialect of the Trace Event Format shares: begin and end records, and the refusal of other tools' files."""

import json
import random
from decimal import Decimal

import pytest

from support.cli import COMMANDS, anomalies, rows, run, select
from support.jsontext import Raw
from support.kineto import Trace
from support.random_trace import random_trace


def as_pairs(trace, rng):
    """Each interval becomes two records, in order of time. Either may carry the arguments."""
    edges, others = [], [event for event in trace.events if event["ph"] != "X"]
    for number, event in enumerate(each for each in trace.events if each["ph"] == "X"):
        start = Decimal(event["ts"].decode())
        end = start + Decimal(event["dur"].decode())
        begin = {key: value for key, value in event.items() if key != "dur"} | {"ph": "B"}
        finish = {"ph": "E", "pid": event["pid"], "tid": event["tid"], "ts": Raw(str(end).encode())}
        if event["cat"] in ("kernel", "gpu_memcpy"):
            begin["tid"] = finish["tid"] = 1000 + number  # They overlap, which pairs on one track cannot.
        if rng.random() < 0.5:
            finish["args"] = begin.pop("args")
        edges += [((start, 1, -end, number), begin), ((end, 0 if end > start else 2, -start, -number), finish)]
    trace.events = [event for _, event in sorted(edges, key=lambda edge: edge[0])] + others


@pytest.mark.parametrize("seed", range(5))
def test_pairs_give_the_rows_of_whole_intervals(tmp_path, seed):
    trace = random_trace(seed, tmp_path / "trace.json")
    expected = [rows(command, trace) for command in COMMANDS]
    as_pairs(trace, random.Random(seed))
    path = trace.write()
    assert [rows(command, path) for command in COMMANDS] == expected


def edge(trace, phase, time, name=None):
    trace.event(ph=phase, pid=1, tid=1, ts=time, **({"cat": "cpu_op", "name": name} if name else {}))


def test_pairs_that_are_out_of_order_are_matched_by_time(trace):
    for phase, time, name in (("E", 9, None), ("E", 5, None), ("B", 2, "aten::mm"), ("B", 1, "aten::linear")):
        edge(trace, phase, time, name)
    assert dict(select("op host_ns", "ops", trace)) == {"aten::linear": 8000, "aten::mm": 3000}


def test_an_end_with_a_name_closes_that_interval(trace):
    for phase, time, name in (("B", 1, "a::a"), ("B", 2, "a::b"), ("E", 4, "a::a"), ("E", 9, "a::b")):
        edge(trace, phase, time, name)
    assert dict(select("op host_ns", "ops", trace)) == {"a::a": 3000, "a::b": 7000}


def test_records_without_a_partner_are_counted(trace):
    for phase, time, name in (("E", 1, None), ("B", 2, "a::open"), ("B", 3, "a::whole"), ("E", 7, None)):
        edge(trace, phase, time, name)
    assert dict(select("op host_ns", "ops", trace)) == {"a::open": 5000, "a::whole": 4000}
    assert anomalies(trace) == {"unpaired_edge": 1, "open_range": 1}


def interval(**fields):
    return {"ph": "X", "name": "work", "pid": 2147483647, "tid": 1, "ts": 1, "dur": 5} | fields


OTHER_TOOLS = {
    "VizTracer": [interval(cat="FEE")],
    "ONNX Runtime": [interval(cat="Session", name="model_loading_uri"), interval(cat="Kernel")],
    'category "gstreamer"': [interval(cat="gstreamer"), interval(cat="kernel")],
}


@pytest.mark.parametrize("tool", OTHER_TOOLS)
def test_another_tools_json_is_refused_by_name(tmp_path, tool):
    path = tmp_path / "other.json"
    path.write_text(json.dumps({"traceEvents": OTHER_TOOLS[tool]}))
    done = run("summary", path, status=1)
    assert tool in done.stderr and "other.json" in done.stderr and not done.stdout


def test_another_tools_json_in_a_folder_is_no_rank(tmp_path):
    (tmp_path / "other.json").write_text(json.dumps(OTHER_TOOLS["VizTracer"]))
    trace = Trace(tmp_path / "trace.json")
    trace.kernel("gemm", 10, 20, trace.launch(0, 5))
    trace.write()
    assert (select("rank events", "summary", tmp_path), anomalies(tmp_path)) == ([(0, 1)], {"skipped_file": 1})
