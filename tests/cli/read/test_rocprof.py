"""AMD's formats, on captures of our own: rocprofv3's database, JSON and CSV, and rpd."""

import gzip
import json
import random
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from support.cli import anomalies, answer, layers, rows, run, select, totals
from support.rocprof import (
    CPU,
    GPU0,
    GPU1,
    HSA,
    PRODUCT,
    RCCL,
    SECRET,
    Capture,
    json_process,
    training,
    write_csv,
    write_json,
    write_rocpd,
    write_rpd,
)

ROCPROFV3 = {"rocpd": write_rocpd, "json": write_json, "csv": write_csv}
VERSIONS = {
    "rocpd 4.0": partial(write_rocpd, schema="4.0"),
    "rocpd 4.1": partial(write_rocpd, schema="4.1"),
    "rocpd with plain names": partial(write_rocpd, share_tables=True),
    "json with sorted keys": partial(write_json, sort_keys=True, indent=2),
    "old csv": partial(write_csv, is_old=True),
    "csv with semicolons": partial(write_csv, delimiter=";", quoting=0),
    "rpd": write_rpd,
    "rpd 3": partial(write_rpd, schema=3),
}
TRAINING = {("net.fc", "forward"): 1_200_000, ("net.fc", "backward"): 1_600_000, ("(no module)", "forward"): 80_000}


def each(writers):
    return pytest.mark.parametrize("write", writers.values(), ids=writers)


def change(path, script):
    """Runs SQL in which {} stands for the suffix of the run's tables."""
    with closing(sqlite3.connect(path)) as database:
        (name,) = database.execute("SELECT name FROM sqlite_master WHERE name LIKE 'rocpd_string%'").fetchone()
        database.executescript(script.replace("{}", name.removeprefix("rocpd_string")))
    return path


@each(ROCPROFV3 | VERSIONS)
def test_markers_give_ops_modules_phases_and_steps(tmp_path, write):
    path = write(tmp_path, training())
    assert layers("device_ns", path) == TRAINING
    ops = totals(rows("ops", "--by", "shapes", path), "op shapes", "calls device_ns")
    assert ops["aten::mm", "[64, 10], [10, 8]"] == (4, 1_200_000)
    assert select("step events wall_ns", "steps", path) == [(step, 3, 1_000_000) for step in range(4)]
    assert anomalies(path) == {}


@each(ROCPROFV3 | {"rocpd 4.0": VERSIONS["rocpd 4.0"]})
def test_gpus_are_numbered_among_gpus_and_grids_are_in_blocks(tmp_path, write):
    path = write(tmp_path, training(agent=GPU1))
    assert select("device", "summary", path) == [1]
    assert PRODUCT in run("summary", path).stdout
    kernels = [row for row in rows("kernels", "--raw", path) if row["kind"] == "compute"]
    assert {(row["grid"], row["block"], row["registers"]) for row in kernels} == {("4, 3, 1", "256, 2, 1", 16)}


@each(ROCPROFV3 | {"rpd": write_rpd})
def test_replay_and_findings_work(tmp_path, write):
    path = write(tmp_path, training())
    (faster,) = rows("whatif", "--speedup", "kernel:gemm_grad=2", path)
    assert faster["traced_ns"] == faster["replayed_ns"] == 1_000_000
    assert faster["saving_ns"] == pytest.approx(200_000, rel=0.02)
    assert totals(rows("path", path), "resource", "critical_ns")["compute"] == pytest.approx(700_000, rel=0.02)
    assert select("op", "syncs", path) == ["aten::item"]
    assert "aten::item" in run("findings", path).stdout + run("syncs", path).stdout


@each(ROCPROFV3)
def test_copies_have_directions_and_count_on_the_gpu_in_use(tmp_path, write):
    capture = Capture()
    capture.kernel("gemm", 10, 20, agent=GPU1)
    ways = [("HOST_TO_DEVICE", CPU, GPU1), ("DEVICE_TO_HOST", GPU1, CPU), ("DEVICE_TO_DEVICE", GPU1, GPU1)]
    ways += [("DEVICE_TO_DEVICE", GPU0, GPU1), ("HOST_TO_HOST", CPU, CPU)]
    for at, (way, source, target) in enumerate(ways, 1):
        capture.copy(way, at * 100, at * 101, capture.call(at * 99, at * 100, "hipMemcpyAsync"), 64, source, target)
    path = write(tmp_path, capture)
    assert totals(rows("copies", path), "direction", "device_ns") == {"h2d": 1, "d2h": 2, "d2d": 3, "peer": 4, "h2h": 5}
    assert set(select("device bytes", "copies", "--raw", path)) == {(1, None if write is write_csv else 64)}


@each(ROCPROFV3)
def test_a_kernel_of_an_hsa_call_belongs_to_the_hip_call_around_it(tmp_path, write):
    capture = Capture()
    capture.call(100, 200, "hipGraphLaunch")
    capture.kernel("replayed", 300, 310, capture.call(120, 130, "hsa_signal_store_screlease", domain=HSA))
    capture.kernel("direct", 500, 520, capture.call(400, 410, "hsa_signal_store_screlease", domain=HSA))
    capture.call(600, 700, "ncclAllReduce", domain=RCCL)
    capture.kernel("ncclDevKernel_Generic", 700, 740, capture.call(610, 620, "hipExtLaunchKernel"))
    path = write(tmp_path, capture)
    assert totals(rows("ops", path), "op", "device_ns") == {"(graph replay)": 10, "(no op)": 60}
    assert select("comm_ns unlinked_ns", "summary", path) == [(40, 0)]


@each(ROCPROFV3)
def test_without_hip_calls_a_kernel_belongs_to_its_marker_and_replay_declines(tmp_path, write):
    capture = Capture()
    for step in range(3):
        at = 1_000_000 * (step + 1)
        capture.marker(f"ProfilerStep#{step}", at, at + 1_000_000)
        capture.kernel("gemm", at + 500_000, at + 800_000, capture.marker("attention", at + 1000, at + 900_000))
    path = write(tmp_path, capture)
    assert layers("device_ns", path) == {("attention", "forward"): 900_000}
    assert select("events", "steps", path) == [1, 1, 1]
    assert anomalies(path) == {"launch_is_marker": 3}
    assert set(select("cause", "idle", path)) <= {"unknown", "host"} and "unknown" in select("cause", "idle", path)
    assert select("saving_ns", "whatif", "--speedup", "kernel:gemm=2", path) == [None]


def test_a_started_range_need_not_nest(tmp_path):
    capture = Capture()
    for at in (1000, 2000, 3000):
        capture.marker("prefetch", at, at + 1500, call="roctxProcessRangeA")
        capture.marker("module:fc", at + 600, at + 700)
        capture.kernel("gemm", at + 700, at + 710, capture.call(at + 610, at + 620))
    path = write_rocpd(tmp_path, capture)
    assert layers("device_ns", path) == {("fc", "forward"): 30}
    assert anomalies(path) == {}


@each(ROCPROFV3)
def test_unknown_streams_are_told_apart_by_their_queues(tmp_path, write):
    capture = Capture()
    for at, (stream, queue) in enumerate([(0, 5), (0, 6), (0, 5), (3, 6)], 1):
        capture.kernel(f"kernel{at}", at * 100, at * 100 + 50, stream=stream, queue=queue)
    assert sorted(select("name stream", "kernels", "--raw", write(tmp_path, capture))) == [
        ("kernel1", 0),
        ("kernel2", -6),
        ("kernel3", 0),
        ("kernel4", 3),
    ]


def loop(add_step):
    capture = Capture()
    for step in range(4):
        at = 10_000_000 * (step + 1)
        capture.marker(f"ProfilerStep#{step}", at, at + 10_000_000)
        add_step(capture, lambda start_us, end_us, at=at: (at + start_us * 1000, at + end_us * 1000))
    return capture


def saving_of_halved_gemm(path):
    (saving_ns,) = select("saving_ns", "whatif", "--speedup", "kernel:gemm=2", path)
    return saving_ns


def test_a_blocking_copy_that_runs_as_a_kernel_is_a_wait(tmp_path):
    def add_step(capture, span):
        capture.kernel("gemm", *span(30, 8030), capture.call(*span(10, 20)))
        capture.kernel(
            "__amd_rocclr_copyBuffer", *span(8032, 8035), capture.call(*span(50, 8050), "hipMemcpyWithStream")
        )

    path = write_rocpd(tmp_path, loop(add_step))
    assert select("call count", "syncs", path) == [("hipMemcpyWithStream", 4)]
    assert saving_of_halved_gemm(path) == pytest.approx(4_000_000, rel=0.02)


def test_waits_that_were_filtered_out_are_inferred(tmp_path):
    def add_step(capture, span):
        capture.kernel("gemm", *span(30, 9900), capture.call(*span(10, 20), "hipGraphLaunch"))
        capture.kernel("its launch was filtered out too", *span(9950, 9955), stream=1)

    assert saving_of_halved_gemm(write_csv(tmp_path, loop(add_step))) == pytest.approx(4_980_000, rel=0.05)


def test_pinning_before_a_blocking_copy_is_the_hosts_time(tmp_path):
    def add_step(capture, span):
        capture.copy(
            "HOST_TO_DEVICE", *span(5000, 7000), capture.call(*span(10, 7010), "hipMemcpy"), 1 << 26, CPU, GPU0
        )
        capture.kernel("gemm", *span(7040, 9040), capture.call(*span(7020, 7030)))
        capture.call(*span(7050, 9050), "hipDeviceSynchronize")

    path = write_rocpd(tmp_path, loop(add_step))
    critical = totals(rows("path", path), "resource", "critical_ns")
    assert (critical["host"] + critical["wait"], critical["copy"]) == pytest.approx((6_000_000, 2_000_000), rel=0.02)
    assert saving_of_halved_gemm(path) == pytest.approx(1_000_000, rel=0.02)


def test_whole_paths_of_rocprof_compute_nest_once(tmp_path):
    capture = Capture()
    capture.marker("nn.Module.Net.forward:#1@train.py:9", 100, 500)
    capture.marker("nn.Module.Net.forward/aten::linear:#1@train.py:9/#1@net.py:50", 200, 400)
    capture.kernel("gemm", 400, 410, capture.call(250, 300))
    capture.marker("torch.Tensor.backward/aten::mm:#1@train.py:11/#2@aten:0", 600, 700, tid=101)
    capture.kernel("gemm", 700, 720, capture.call(610, 620, tid=101))
    assert totals(
        rows("ops", "--by", "module,phase", write_csv(tmp_path, capture)), "op module phase", "device_ns"
    ) == {
        ("aten::linear", "nn.Module.Net.forward", "forward"): 10,
        ("aten::mm", "torch.Tensor.backward", "backward"): 20,
    }


def test_rpd_that_recorded_pytorch_itself(tmp_path):
    capture = Capture()
    capture.marker(json.dumps({"seq": 4, "sizes": [[2, 3], [3, 4]]}), 100, 200)
    capture.kernel("gemm", 200, 230, capture.call(110, 120))
    capture.call(300, 400, "OpTable::writeRows")
    script = """ALTER TABLE rocpd_api ADD domain_id; INSERT INTO rocpd_string VALUES (90, 'torch'), (91, 'aten::mm');
                UPDATE rocpd_api SET domain_id = 90, apiName_id = 91 WHERE id = 1"""
    path = change(write_rpd(tmp_path, capture, schema=3), script)
    assert select("op shapes device_ns", "ops", "--by", "shapes", path) == [("aten::mm", "[2, 3], [3, 4]", 30)]
    assert "writeRows" not in run("calls", path).stdout


def test_forms_of_one_capture_count_once_and_processes_are_ranks(tmp_path):
    for pid, agent in ((100, GPU0), (200, GPU1)):
        write_csv(tmp_path, training(pid, agent))
        (tmp_path / f"{pid}_kernel_stats.csv").write_text('"Name","Calls","TotalDurationNs","AverageNs"\n')
    for write in (None, write_json, write_rocpd):
        if write:
            write(tmp_path, training())
        assert select("rank device events", "summary", tmp_path) == [(0, 0, 12), (1, 1, 12)]
        assert anomalies(tmp_path) == {}
    assert totals(rows("copies", "--rank", "0", tmp_path), "direction", "bytes") == {"h2d": 4 * 4096}


def test_a_form_under_another_name_is_known_by_its_work(tmp_path):
    write_json(tmp_path, training()).rename(tmp_path / "copy.json")
    write_csv(tmp_path, training())
    assert select("rank events", "summary", tmp_path) == [(0, 12)]


def test_a_programs_own_results_do_not_push_the_tables_out(tmp_path):
    write_csv(tmp_path, training())
    (tmp_path / "100_results.json").write_text('{"accuracy": 0.9}')
    assert layers("device_ns", tmp_path) == TRAINING


def test_a_launcher_without_records_is_no_rank(tmp_path):
    launcher = write_rocpd(tmp_path, Capture(pid=99))
    write_rocpd(tmp_path, training())
    assert select("rank events", "summary", tmp_path) == [(0, 12)]
    assert "rocprofv3 --runtime-trace" in run("summary", launcher, status=1).stderr


MERGED = {"rocpd": write_rocpd, "shared tables": partial(write_rocpd, share_tables=True), "json": write_json}


@each(MERGED | {"rpd": write_rpd})
def test_processes_of_one_file_keep_their_own_ids(tmp_path, write):
    other = Capture(pid=50)
    other.marker("decode", 100, 200)
    other.kernel("attention", 200, 207, other.call(110, 120), agent=GPU1)
    path = write(tmp_path, training(), other)
    assert layers("device_ns", "--rank", "0", path) == {("decode", "forward"): 7}
    assert layers("device_ns", "--rank", "1", path) == TRAINING


def test_only_the_rank_is_taken_from_the_environment(tmp_path):
    write_rocpd(tmp_path, training(100, GPU1, RANK="5", LOCAL_RANK="1"))
    write_rocpd(tmp_path, training(200, GPU0, RANK="4", LOCAL_RANK="0"))
    assert select("rank device", "summary", tmp_path) == [(4, 0), (5, 1)]
    output = tmp_path.parent / f"{tmp_path.name}.json"
    run("export", "--to", "chrome", "-o", output, tmp_path)
    assert "gemm_grad" in output.read_text() and SECRET not in output.read_text()


def test_packed_tables_are_found_beside_each_other(tmp_path):
    write_csv(tmp_path, training())
    for path in list(tmp_path.iterdir()):
        path.with_suffix(".csv.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    assert layers("device_ns", tmp_path) == layers("device_ns", tmp_path / "100_hip_api_trace.csv.gz") == TRAINING


def test_a_row_of_totals_is_no_kernel(tmp_path):
    path = write_csv(tmp_path, training())
    path.write_text(path.read_text() + "Total" + "," * 11 + ",60,80000000002000,80000000004800\n")
    assert layers("device_ns", path) == TRAINING
    assert anomalies(path) == {"skipped_event": 1}


def test_damaged_rows_of_a_database_are_counted(tmp_path):
    script = """UPDATE rocpd_kernel_dispatch{} SET start = NULL WHERE id = 1;
                UPDATE rocpd_kernel_dispatch{} SET kernel_id = 77 WHERE id = 2;
                UPDATE rocpd_kernel_dispatch{} SET event_id = NULL WHERE id = 3"""
    found = anomalies(change(write_rocpd(tmp_path, training()), script))
    assert (found["skipped_event"], found["missing_name"], found["no_launch"]) == (1, 1, 1)


@each(ROCPROFV3 | {"rpd": write_rpd})
def test_a_cut_off_file_gives_what_is_whole_or_one_line(tmp_path, write):
    path = write(tmp_path, training())
    whole, content = set(select("name start_ns end_ns", "kernels", "--raw", path)), path.read_bytes()
    answered = 0
    for length in [len(content) - 9, *random.Random(1).sample(range(200, len(content) - 9), 8)]:
        path.write_bytes(content[:length])
        done = run("kernels", "--raw", "--format", "json", path, status=None)
        if done.returncode:
            assert done.returncode == 1 and done.stderr.count("\n") == 1 and "cut off" in done.stderr
            continue
        answered += 1
        found = json.loads(done.stdout)["rows"]
        assert {(row["name"], row["start_ns"], row["end_ns"]) for row in found} <= whole
        assert "cut off" in done.stderr or content[:length].endswith((b"\r", b"\n"))
    assert answered or write in (write_rocpd, write_rpd)


def test_json_is_read_across_the_edges_of_its_window(tmp_path):
    process = json_process(training(steps=150))
    process = {"unknown": [{"text": 'a\\"]}' * 60_000}], "long": "x" * 600_000} | process
    path = tmp_path / "big.json"
    path.write_text(json.dumps({"rocprofiler-sdk-tool": process}))
    assert select("events unlinked_ns", "summary", path) == [(450, 0)]
    assert answer("check", path)["rows"] == []


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ('"agents":', '"deep": ' + "[" * 300 + "]" * 300 + ', "agents":', "more than 256 levels"),
        ('"memory_copy": [', '"memory_copy" [', "damaged near byte"),
        ('"kernel_symbols":', '"x": 1}]}, "kernel_symbols":', "text follows"),
        ('{"rocprofiler', '// a note\n{"rocprofiler', "other text comes before the JSON on line 2"),
    ],
    ids=["deep", "colon", "closed early", "note"],
)
def test_damaged_json_names_the_place(tmp_path, before, after, message):
    path = write_json(tmp_path, training())
    path.write_text(path.read_text().replace(before, after))
    assert message in run("summary", path, status=1).stderr


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("10000000100100", "1E+13", "line 2: a time was rounded to 1E+13"),
        ('"End_Timestamp"', '"End"', 'no column "End_Timestamp"'),
        ('"Kind"', '"Counter_Name","Counter_Value"', "counters or totals"),
    ],
)
def test_tables_that_would_mislead_are_refused(tmp_path, before, after, message):
    path = write_csv(tmp_path, training())
    path.write_text(path.read_text().replace(before, after))
    assert message in run("summary", path, status=1).stderr
