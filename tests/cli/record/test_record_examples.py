"""The interpreter example, the collectors, and the CUDA timer against a mock driver."""

import os
import subprocess
from pathlib import Path

import pytest

from support.cli import ROOT, anomalies, answer, layers, rows, run, select
from support.programs import PROGRAMS, build, execute


def ops(path):
    return {row["op"]: row for row in rows("ops", path)}


def notes(path):
    return "\n".join(answer("ops", path)["notes"])


def need_perf(path):
    if "not permitted" in notes(path) or "not implemented" in notes(path):
        pytest.skip("perf_event_open is not allowed here")


@pytest.fixture(scope="module")
def interpreted(tmp_path_factory):
    path = tmp_path_factory.mktemp("interpreter") / "run.opl"
    execute(build("examples/interpreter.c"), path)
    return path


def test_interpreter_records_its_measured_runs_only(interpreted):
    assert select("step", "steps", interpreted) == list(range(10))
    found = ops(interpreted)
    assert [found[name]["calls"] for name in ("dense", "relu", "runtime::allocate")] == [20, 10, 70]
    assert found["dense"]["flops"] == 10 * 2 * 16 * (256 * 128 + 128 * 10)
    assert {module for module, _ in layers("host_ns", interpreted)} == {"input", "hidden", "output"}


def test_interpreter_ops_split_by_shapes_device_and_hash(interpreted):
    dense = [row for row in rows("ops", "--by", "shapes,device,hash", interpreted) if row["op"] == "dense"]
    assert {(row["shapes"], row["device"], row["calls"]) for row in dense} == {
        ("float32[16, 256], float32[256, 128], float32[16, 128]", "cpu0", 10),
        ("float32[16, 128], float32[128, 10], float32[16, 10]", "cpu0", 10),
    }
    assert len({row["hash"] for row in dense}) == 2


def test_interpreter_report_has_layouts_and_configuration(interpreted):
    done = run("calls", "--format", "csv", interpreted)
    for text in ("dense", "NC", "Executor"):
        assert text in done.stdout + done.stderr


def test_interpreter_counters_are_measured_or_named(interpreted):
    dense = ops(interpreted)["dense"]
    for counter in ("task-clock", "cycles"):
        is_left_out = f"'{counter}' is left out" in notes(interpreted)
        assert counter not in dense if is_left_out else dense[counter] > 0


def test_perf_counts_each_thread_and_nested_op_in_overlapping_captures(tmp_path):
    outer, inner = tmp_path / "outer.opl", tmp_path / "inner.opl"
    execute(build("counters.c"), "perf", "page-faults, task-clock,page-faults", outer, "faults:u", inner)
    need_perf(outer)
    thousands = {name: row["page-faults"] // 1000 for name, row in ops(outer).items()}
    assert thousands == {
        **{"parent": 4, "child": 2, "second child": 1},
        **{"worker": 2, "waiting": 0, "forking": 0, "after fork": 1},
    }
    assert all(row["task-clock"] > 0 and "perf-uncounted" not in row for row in ops(outer).values())
    assert {name: row["faults:u"] // 1000 for name, row in ops(inner).items()} == {"child": 2}


@pytest.mark.parametrize(
    ("counter", "reason"), [("no-such-event", "no event has that name"), ("context-switches:u", "would read 0")]
)
def test_perf_names_a_counter_that_it_leaves_out(tmp_path, counter, reason):
    path = tmp_path / "run.opl"
    execute(build("counters.c"), "perf", f"{counter},page-faults", path)
    need_perf(path)
    assert f"'{counter}' is left out" in notes(path) and reason in notes(path)
    assert any(counter in message for message in select("message", "check", path))
    assert counter not in ops(path)["child"] and ops(path)["child"]["page-faults"] >= 2000


def test_perf_serves_an_ordinary_user(tmp_path):
    tmp_path.chmod(0o777)
    path = tmp_path / "run.opl"
    execute(build("counters.c"), "perf", "context-switches,page-faults", path.name, env={"AS_NOBODY": str(tmp_path)})
    need_perf(path)
    found = ops(path)
    assert found["child"]["page-faults"] >= 2000
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) >= 2:
        assert "context-switches" not in found["waiting"] and "would read 0" in notes(path)


def test_plug_in_collector(tmp_path):
    path = tmp_path / "run.opl"
    assert execute(build("plug_in.c"), path).splitlines() == ["device npu0", "stopping", "released"]
    assert dict(select("op joules", "ops", path)) == {"conv": 12, "free": 0, "skipped": None}
    assert "there is no thermometer" in notes(path)


def test_cuda_timer_with_a_mock_driver(tmp_path):
    compiler = os.environ.get("CC", "cc")
    subprocess.run(
        [compiler, "-shared", "-fPIC", PROGRAMS / "mock_cuda.c", "-o", tmp_path / "libcuda.so.1"], check=True
    )
    path = tmp_path / "run.opl"
    output = execute(build("cuda_fills.c"), path, env={"LD_LIBRARY_PATH": str(tmp_path)})
    # Two references and a pair for each fill of one round; the only wait is when the device is added.
    assert output.splitlines() == ["events 10", "waits 1"]
    assert {name: row["events"] for name, row in ops(path).items()} == {"zero": 4, "into a graph": 0}
    fills = sorted(select("start_ns end_ns received_ns stream bytes", "copies", "--raw", path))
    for start, end, received, *rest in fills:
        assert received <= start and end - start >= 19_999_000 and rest == [7, 20000]
    assert fills[-1][0] - fills[0][0] >= 59_000_000


def test_shipped_opencl_recording_balances():
    path = ROOT / "examples" / "opencl_model.opl"
    (summary,) = rows("summary", path)
    assert (summary["events"], summary["unlinked_ns"]) == (95, 0)
    assert sum(layers("wall_ns", path).values()) == summary["span_ns"]
    assert layers("events", path)["model/fc2", "backward"] == 15
    assert anomalies(path) == {}
