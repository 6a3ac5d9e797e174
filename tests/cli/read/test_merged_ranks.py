"""Ranks that were merged into one file give the rows of their own files."""

import gzip
import json
import random
import re
from decimal import Decimal

import pytest

from support.cli import anomalies, rows, run, select, shared
from support.kineto import PID, Trace
from support.packing import pack
from support.random_trace import random_trace

VIEWS = ("summary", "layers", "ops", "kernels", "steps", "idle", "copies", "collectives", "ranks", "findings")

# Each labels one record of a rank, as some merging tool does.
LABELS = {
    "sglang": lambda event, rank: event | {"pid": f"[TP{rank:02}] {event['pid']}"},
    "sglang with stages": lambda event, rank: event | {"pid": f"[TP{rank % 2:02}-PP{rank // 2:02}] {event['pid']}"},
    "rank word": lambda event, rank: event | {"pid": f"rank{rank}_{event['pid']}"},
    "rank word last": lambda event, rank: event | {"pid": f"{event['pid']} (Rank {rank})"},
    "host name": lambda event, rank: event | {"pid": f"node{rank}:{event['pid']}"},
    "argument": lambda event, rank: event | {"args": event.get("args", {}) | {"rank": rank}},
}


def results(*args):
    return {view: rows(view, *args) for view in VIEWS}


def merge(path, traces, label):
    """The merged file keeps the first rank's header, as merging tools do."""
    merged = Trace(path)
    merged.header = dict(traces[0].header)
    merged.events = [label(event, rank) for rank, trace in enumerate(traces) for event in trace.events]
    return merged


def worker(path, rank, *, pid=PID, device=0):
    """Three steps. Rank 1's product takes three times as long, and the others wait for it in the all-reduce."""
    trace = Trace(path, rank=rank)
    for step in range(3):
        at, length = 1_000_000 * (step + 1), 900_000 if rank == 1 else 300_000
        trace.step(step, at, at + 1_000_000, pid=pid)
        trace.op("aten::bmm" if rank == 1 else "aten::mm", at + 1000, at + 9000, pid=pid)
        trace.kernel(
            "gemm", at + 20_000, at + 20_000 + length, trace.launch(at + 2000, at + 3000, pid=pid), device=device
        )
        launch = trace.launch(at + 10_000, at + 11_000, pid=pid)
        trace.kernel("ncclKernel_AllReduce", at + 20_000 + length, at + 990_000, launch, stream=9, device=device)
    return trace


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "ranks").mkdir()
    return tmp_path / "ranks"


@pytest.mark.parametrize("label", LABELS)
def test_ranks_with_equal_pids_devices_and_ids_are_read_apart(tmp_path, label):
    merged = merge(tmp_path / "merged.json", [worker(None, rank) for rank in range(4)], LABELS[label])
    assert select("rank last_count wait_ns", "ranks", merged) == [
        (0, 0, 1_800_000),
        (1, 3, 0),
        (2, 0, 1_800_000),
        (3, 0, 1_800_000),
    ]
    assert (
        dict(select("op device_ns", "ops", merged)).items() >= {"aten::mm": 2_700_000, "aten::bmm": 2_700_000}.items()
    )
    assert anomalies(merged) == {"merged_ranks": 4}


@pytest.mark.parametrize("seed", range(12))
def test_merging_shuffling_copying_and_packing_change_no_result(tmp_path, folder, seed):
    rng = random.Random(seed)
    traces = [random_trace(10 * seed + rank, rank=rank) for rank in range(rng.randint(2, 4))]
    for rank, trace in enumerate(traces):
        trace.write(folder / f"rank{rank}.json")
    expected = results(folder)
    merged = merge(None, traces, LABELS[list(LABELS)[seed % len(LABELS)]])
    if seed >= len(LABELS):
        rng.shuffle(merged.events)
    path = merged.write(tmp_path / rng.choice(("merged.json", "merged.json.gz", "merged.json.zst")))
    assert results(path) == expected
    (folder / "copy.json.gz").write_bytes(pack(rng.choice(traces).text(layout="indented"), ".gz"))
    assert results(folder, path) == expected


def test_a_merged_file_that_lost_its_header_counts_once_beside_its_ranks(folder):
    traces = [worker(folder / f"rank{rank}.json", rank) for rank in range(2)]
    for trace in traces:
        trace.header["baseTimeNanoseconds"] = 1_735_632_360_000_000_000
        trace.write()
    expected = results(folder)
    (folder / "merged.json").write_bytes(merge(None, traces, LABELS["argument"]).text(bare=True))
    assert results(folder) == expected
    assert anomalies(folder) == {"same_capture": 2}


def test_a_large_merged_file_is_divided_alike_on_any_number_of_threads(tmp_path, folder):
    traces = [random_trace(rank, folder / f"{rank}.json", rank=rank, steps=150) for rank in range(3)]
    for trace in traces:
        trace.write()
    path = merge(tmp_path / "merged.json", traces, LABELS["sglang"]).write()
    assert path.stat().st_size > 2 << 20
    expected = rows("ops", "--by", "rank,module", folder)
    assert [rows("ops", "--by", "rank,module", "--threads", threads, path) for threads in (1, 5)] == [expected] * 2


def test_a_merge_of_some_ranks_keeps_their_numbers(tmp_path):
    merged = merge(tmp_path / "m.json", [worker(None, 0), worker(None, 1)], lambda e, r: LABELS["sglang"](e, 4 + 3 * r))
    assert select("rank", "summary", merged) == [4, 7]


def test_files_put_end_to_end_are_told_apart_by_their_processes(tmp_path):
    merged = merge(tmp_path / "merged.json", [worker(None, rank, pid=500 + rank) for rank in range(2)], lambda e, _: e)
    assert select("rank last_count wait_ns", "ranks", merged) == [(0, 0, 1_800_000), (1, 3, 0)]


def test_mixed_records_without_labels_go_by_device_or_are_refused(tmp_path):
    def mixed(devices):
        traces = [worker(None, rank, pid=500 + rank, device=device) for rank, device in enumerate(devices)]
        for rank, trace in enumerate(traces):
            trace.kernel(
                "own",
                5_000_100,
                5_000_200,
                trace.launch(5_000_000, 5_000_050, pid=500 + rank, correlation=90 + rank),
                device=devices[rank],
            )
        merged = merge(tmp_path / "merged.json", traces, lambda event, _: event)
        merged.events.sort(key=lambda event: Decimal(event["ts"].decode()))
        return merged

    assert select("rank last_count", "ranks", mixed((0, 1))) == [(0, 0), (1, 3)]
    assert re.search("merged.json: it mixes 2 processes.*args.rank", run("summary", mixed((0, 0)), status=1).stderr)


def test_an_op_with_an_argument_called_rank_is_no_merge(tmp_path):
    trace = worker(tmp_path / "trace.json", 0)
    for rank in range(3):
        trace.op("lora::merge", 100 * rank, 100 * rank + 50, args={"rank": 8 << rank})
    assert select("rank events", "summary", trace) == [(0, 6)]


def test_the_workers_of_a_data_loader_are_no_ranks(tmp_path):
    trace = worker(tmp_path / "trace.json", 3)
    trace.op("aten::stack", 100, 200, pid=777, tid=777)
    assert select("rank events", "summary", trace) == [(3, 6)]


@pytest.mark.parametrize("label", ["sglang", "argument"])
def test_merging_eight_real_ranks_changes_no_row(tmp_path, label):
    folder = shared("traces/kineto/dlrm_8_ranks")
    documents = [json.loads(gzip.decompress(path.read_bytes())) for path in folder.glob("*.gz")]
    documents.sort(key=lambda document: document["distributedInfo"]["rank"])
    events = [LABELS[label](event, rank) for rank, each in enumerate(documents) for event in each["traceEvents"]]
    (tmp_path / "merged.json").write_text(json.dumps(documents[0] | {"traceEvents": events}))
    assert len(documents) == 8
    assert results(tmp_path / "merged.json") == results(folder)
