"""Real Ascend captures, against the vendor's own totals and the results of its tools."""

import csv
import sqlite3
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import closing
from decimal import Decimal

import pytest

from support.ascend import RAW_EPOCH, raw_folder, tagged
from support.cli import COMMANDS, assert_ledger, layers, recorded_rows, rows, run, select, shared, totals

OUTPUT = "ASCEND_PROFILER_OUTPUT"
RANK0, CONSTRUCTED = "alexnet_db/rank0_ascend_pt", "constructed_module_ranges/rank0_ascend_pt"
TEXTS = ["alexnet_text/rank0_ascend_pt", "alexnet_text/rank1_ascend_pt"]
WARNINGS = {
    "missing_R": "copy_missing_receive",
    "missing_S": "copy_missing_start",
    "missing_E": "copy_missing_end",
    "unknown": "copy_unknown_tag",
} | dict.fromkeys(("repeat_R", "repeat_S", "repeat_E"), "copy_repeated_tag")


def sample(name):
    return shared(f"traces/ascend/{name}")


def read_csv(path, **dialect):
    return list(csv.DictReader(path.read_text().splitlines(), **dialect))


def expected(name, **dialect):
    return read_csv(shared(f"expected/ascend/{name}"), **dialect)


def nanoseconds(*micros):
    return tuple(round(Decimal(str(value)) * 1000) for value in micros)


@pytest.mark.parametrize(
    "name", [RANK0, "alexnet_db/rank1_ascend_pt", "alexnet_db_level0/rank0_ascend_pt", CONSTRUCTED]
)
def test_databases_have_the_vendor_s_totals(name):
    address = f"{(sample(name) / OUTPUT / 'analysis.db').as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        vendor = database.execute("SELECT computing, communication_not_overlapped FROM StepTraceTime").fetchone()
    assert select("compute_ns comm_ns", "summary", sample(name)) == [nanoseconds(*vendor)]


@pytest.mark.parametrize(
    ("name", "file"),
    [(name, file) for name in TEXTS for file in ("trace_view.json", "kernel_details.csv")]
    + [("qwen3_csv/rank_0_ascend_pt", "kernel_details.csv")],
)
def test_text_exports_have_the_vendor_s_totals(name, file):
    (vendor,) = read_csv(sample(name) / OUTPUT / "step_trace_time.csv")
    (ours,) = select("compute_ns comm_ns", "summary", sample(name) / OUTPUT / file)
    assert ours == pytest.approx(nanoseconds(vendor["Computing"], vendor["Communication(Not Overlapped)"]), abs=100)


def test_the_ledger():
    assert_ledger("ascend_alexnet_db_rank0")


@pytest.mark.parametrize("name", ["alexnet_db", "alexnet_text"])
def test_a_folder_of_ranks_reads_each_once(name):
    each = [row for rank in (0, 1) for row in recorded_rows("summary", sample(f"{name}/rank{rank}_ascend_pt"))]
    assert recorded_rows("summary", sample(name)) == each
    assert [row["rank"] for row in each] == [0, 1]


@pytest.mark.parametrize("name", ["alexnet_db", "alexnet_text", "qwen3_csv", "trace_view_2024.json"])
def test_every_command_answers_and_the_books_balance(name):
    for command in COMMANDS:
        assert run(command, sample(name)).stdout
    assert sum(layers("wall_ns", sample(name)).values()) == sum(select("span_ns", "summary", sample(name))) > 0


@pytest.mark.parametrize("name", TEXTS)
def test_trace_view_and_csv_list_the_same_kernels(name):
    view, table = (
        {row["name"]: row["events"] for row in rows("kernels", sample(name) / OUTPUT / file) if row["kind"] != "copy"}
        for file in ("trace_view.json", "kernel_details.csv")
    )
    assert view == table


def test_kernels_have_the_vendor_s_ops():
    events = [row for row in rows("kernels", "--raw", sample(RANK0)) if row["kind"] != "copy"]
    columns = ("name", "start_ns", "end_ns", "op", "op_start_ns", "op_end_ns")
    ours = [tuple(str(row[column]) for column in columns) for row in events]
    assert sorted(ours) == sorted(tuple(row.values()) for row in expected("op_to_kernel_level1_rank0.csv"))


def test_backward_kernels_have_the_vendor_s_forward_ops():
    pairs, ours, vendor = expected("fwd_bwd_level1_rank0.csv"), [], []
    for event in rows("kernels", "--raw", sample(RANK0)):
        for pair in pairs:
            if int(pair["bwd_ts"]) <= (event["op_start_ns"] or 0) <= int(pair["bwd_end"]):
                ours.append((event["forward_op"], event["forward_op_start_ns"], event["forward_op_end_ns"]))
                vendor.append((pair["fwd_name"], int(pair["fwd_ts"]), int(pair["fwd_end"])))
    assert ours == vendor
    assert len(set(vendor)) > 20  # The other pairs launch nothing.


def test_forward_modules_match_the_vendor_s_statistic():
    vendor = defaultdict(lambda: (0, 0))
    for row in expected("module_statistic_derived_level1.csv"):
        if row["rankID"] == "0" and not row["module"].startswith("[Backward]"):
            key = f"{row['parentModule']}/{row['module']}".lstrip("/"), row["opName"], row["kernelList"]
            calls, ns = vendor[key]
            vendor[key] = calls + int(row["opCount"]), ns + int(float(row["totalKernelDuration(ns)"]))
    table = rows("ops", "--by", "module,phase,kernels", "--phase", "forward", sample(CONSTRUCTED))
    in_modules = [row for row in table if row["device_ns"] and row["module"] != "(no module)"]
    assert totals(in_modules, "module op kernels", "calls device_ns") == vendor


@pytest.mark.parametrize("name", [RANK0, CONSTRUCTED, TEXTS[0]])
def test_the_statistic_drops_nothing(name):
    table = rows("ops", "--by", "module,phase,kernels", sample(name))
    assert [sum(row["device_ns"] for row in table)] == select("device_ns", "summary", sample(name))
    assert any(row["phase"] == "backward" and "Conv2d" in row["module"] and row["device_ns"] for row in table)


def test_all_340_tag_sequences(tmp_path):
    cases = [tuple(row.values()) for row in expected("memcpy_sequences.tsv", delimiter="\t")]
    assert len(cases) == 340
    raw_folder(tmp_path, b"".join(tagged(case[0], 10 * task, task=task) for task, case in enumerate(cases)), slices=12)
    copies, complete, problems = defaultdict(list), Counter(), defaultdict(Counter)
    for row in rows("copies", "--raw", tmp_path):
        times = (row["received_ns"], row["start_ns"], row["end_ns"])
        base = RAW_EPOCH + 10 * row["task"]
        copies[row["task"]].append(",".join(str(-1 if ns is None else ns - base) for ns in times))
        complete[row["task"]] += row["complete"]
    for row in rows("check", tmp_path):
        if row["code"] in WARNINGS.values():
            problems[int(row["message"].split("stream 3, task ")[1])][row["code"]] += row["count"]
    for task, (tags, batches, whole, warnings) in enumerate(cases):
        assert (";".join(copies[task]), complete[task]) == (batches, int(whole)), tags
        assert problems[task] == Counter(WARNINGS[name] for name in warnings.split()), tags


def test_a_raw_folder_from_another_builder(tmp_path):
    subprocess.run([sys.executable, shared("tools/make_ts_track.py"), tmp_path, "RSE", "RRSE", "SE"], check=True)
    found = select("task wait_ns device_ns complete", "copies", "--raw", tmp_path)
    assert found == [(0, 1000, 1000, True), (1, 2000, 1000, True), (2, None, 1000, False)]
