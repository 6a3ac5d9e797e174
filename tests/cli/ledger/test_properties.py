"""What holds for any trace: the books balance, and how the file is written or read never changes a result."""

import random
from itertools import pairwise

import pytest

from support.cli import rows
from support.jsontext import LAYOUTS
from support.random_trace import random_trace

KINDS = ("compute", "comm", "copy")
PHASES = ("forward", "backward", "recompute", "optimizer", "data", "unknown")
QUESTIONS = (("layers",), ("ops", "--by", "module,phase,shapes,kernel"), ("steps",), ("idle",), ("check",))


def total(table, column):
    return sum(row[column] or 0 for row in table)


def results(path, *options, env=None):
    tables = {question[0]: rows(*question, *options, path, env=env) for question in QUESTIONS}
    # Messages may name the file or a byte offset.
    return tables | {"check": [(row["code"], row["count"]) for row in tables["check"]]}


def window_edges(trace, device):
    """Where the steps of the device's first and last events begin and end. No launch here is 1 ms before its event."""
    in_order = sorted(
        ((start, KINDS.index(kind), -end, stream), end, step)
        for (where, kind, start, end), stream, step in zip(trace.work, trace.streams, trace.step_ranges, strict=True)
        if where == device
    )
    (first_start, *_), _, first_step = in_order[0]
    _, last_end, last_step = max(reversed(in_order), key=lambda event: event[1])
    return {min(first_start, *first_step or [first_start]), max(last_end, *last_step or [last_end])}


def charge_by_brute_force(trace, device):
    events = [(kind, start, end) for where, kind, start, end in trace.work if where == device]
    edges = sorted({time for _, start, end in events for time in (start, end)} | window_edges(trace, device))
    row = dict.fromkeys(("compute_ns", "comm_ns", "copy_ns", "idle_ns"), 0)
    for left, right in pairwise(edges):
        running = {kind for kind, start, end in events if start <= left < end}
        row[next((kind for kind in KINDS if kind in running), "idle") + "_ns"] += right - left
    busy = sum(end - start for _, start, end in events)
    return row | {"device": device, "events": len(events), "device_ns": busy, "span_ns": edges[-1] - edges[0]}


@pytest.mark.parametrize("seed", range(10))
def test_the_ledger_balances_in_every_grouping(tmp_path, seed):
    trace = random_trace(seed)
    path = trace.write(tmp_path / "trace.json")
    expected = [charge_by_brute_force(trace, device) for device in sorted({event[0] for event in trace.work})]
    assert [{column: row[column] for column in expected[0]} for row in rows("summary", path)] == expected
    events, busy, span, idle = (total(expected, column) for column in ("events", "device_ns", "span_ns", "idle_ns"))

    groupings = [("layers", "--scopes", "python"), ("layers", "--scopes", "ranges"), ("layers",), ("steps",)]
    groupings += [("kernels",), ("ops",), *(("ops", "--by", by) for by in ("module", "phase,shapes", "kernel"))]
    for grouping in groupings:
        table = rows(*grouping, path)
        assert (total(table, "events"), total(table, "device_ns")) == (events, busy), grouping
        if "wall_ns" in table[0]:
            assert total(table, "wall_ns") == span, grouping
        if grouping[0] == "layers":
            assert (total(table, "exposed_ns"), total(table, "idle_ns")) == (span - idle, idle), grouping
            assert all(row["wall_ns"] == row["exposed_ns"] + row["idle_ns"] for row in table)
    assert total(rows("idle", path), "idle_ns") == idle
    assert total(rows("copies", path), "bytes") == sum(b - a for _, kind, a, b in trace.work if kind == "copy")
    assert sum(total(rows("summary", "--phase", phase, path), "span_ns") for phase in PHASES) == span
    assert total(rows("layers", path), "host_ns") == total(rows("ops", path), "host_self_ns")


@pytest.mark.parametrize("seed", range(10, 16))
def test_event_order_changes_nothing(tmp_path, seed):
    trace = random_trace(seed, tmp_path / "trace.json")
    expected = results(trace.write())
    trace.events.reverse()
    assert results(trace.write()) == expected
    random.Random(seed).shuffle(trace.events)
    assert results(trace.write()) == expected


@pytest.mark.parametrize("seed", range(20, 23))
def test_layout_key_order_and_compression_change_nothing(tmp_path, seed):
    trace = random_trace(seed, tmp_path / "trace.json")
    expected = results(trace.write())
    for layout, name in zip(LAYOUTS, ("a.gz", "b.zst", "c.json"), strict=True):
        assert results(trace.write(tmp_path / name, layout=layout)) == expected, layout
    assert results(trace.write(shuffle=random.Random(seed))) == expected


@pytest.mark.parametrize("simd", [{}, {"OPLEDGER_SIMD": "portable"}], ids=["default", "portable"])
@pytest.mark.parametrize(
    ("name", "layout"),
    [("a.json", "lines"), ("a.json", "compact"), ("a.gz", "indented"), ("a.zst", "compact"), ("a.json", "mixed")],
)
def test_blocks_and_threads_change_nothing(tmp_path, simd, name, layout):
    rng = random.Random(f"{simd} {name} {layout}")
    trace = random_trace(rng.random(), tmp_path / name)
    path = trace.write(shuffle=rng) if layout == "mixed" else trace.write(layout=layout)
    expected = results(path, "--threads", 1)
    for block, threads in ((16, 1), (rng.randrange(17, 200), 2), (rng.randrange(200, 3000), 5)):
        env = simd | {"OPLEDGER_BLOCK_BYTES": str(block)}
        assert results(path, "--threads", threads, env=env) == expected, (block, threads)


@pytest.mark.parametrize("block", [16, 61, 256, 1000])
def test_blocks_and_threads_change_no_repair(tmp_path, block):
    text = random_trace(30).text()
    text = text.replace(b'"aten::add"', b'"{"a": "b"}(1): add"').replace(b'"aten::copy_"', b'"C:\\Users\ncopy\xff"')
    path = tmp_path / "trace.json"
    path.write_bytes(text.replace(b'"bytes":', b'"a": , "b": N/A, "bytes":')[:-30])
    env = {"OPLEDGER_BLOCK_BYTES": str(block)}
    assert results(path, "--threads", 3, env=env) == results(path, "--threads", 1)


def test_ranks_add_up_on_any_number_of_threads(tmp_path):
    paths = [random_trace(40 + rank, rank=rank).write(tmp_path / f"{rank}.json.gz") for rank in range(5)]
    expected = results(tmp_path, "--threads", 1)
    assert results(tmp_path, "--threads", 2) == results(tmp_path, "--threads", 8) == expected
    assert expected["steps"] == [row for path in paths for row in rows("steps", path)]
    assert total(expected["layers"], "wall_ns") == total(expected["steps"], "wall_ns")
