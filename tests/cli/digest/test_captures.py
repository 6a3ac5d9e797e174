"""Which files are ranks, which are further captures of a rank, and which are only copies."""

import json

import pytest

from support.cli import ROOT, anomalies, answer, rows, run, select
from support.kineto import Trace
from support.packing import pack

SECOND = 10**9


def capture(path, rank=0, *, origin=0, steps=(0, 1, 2), gemm_ns=3000, devices=(0,), pid=100):
    """Steps of 10 us, each with a product and an all-reduce on every device. A step of None has no range."""
    trace = Trace(path, rank=rank, origin=origin)
    for number in steps:
        at = 10_000 * (1 + (number or 0))
        if number is not None:
            trace.step(number, at, at + 10_000, pid=pid)
        trace.module("Linear_0", at + 100, at + 900, pid=pid)
        trace.op("aten::mm", at + 200, at + 800, pid=pid)
        for device in devices:
            launch = trace.launch(at + 300 + device, at + 301 + device, pid=pid)
            trace.kernel("gemm", at + 1000, at + 1000 + gemm_ns, launch, device=device)
            launch = trace.launch(at + 950 + device, at + 951 + device, pid=pid)
            trace.kernel("ncclKernel_AllReduce", at + 1000 + gemm_ns, at + 9000, launch, device=device, stream=9)
    trace.write()
    return trace


def results(path):
    views = ("summary", "layers", "ops", "kernels", "steps", "idle", "collectives", "ranks", "findings")
    return {view: rows(view, path) for view in views}


def raw_events(path):
    return sorted(select("rank step name device_ns module", "kernels", "--raw", path))


def notes_naming(path, *names):
    return [note for note in answer("summary", path)["notes"] if all(name in note for name in names)]


COPIERS = {
    "gzip": lambda source, target: target.write_bytes(pack(source.read_bytes(), ".gz")),
    "digest": lambda source, target: run("digest", source, "-o", target),
    "export": lambda source, target: run("export", "--to", "chrome", source, "-o", target),
    "one step": lambda source, target: run("export", "--to", "chrome", "--steps", 1, source, "-o", target),
}


@pytest.mark.parametrize("rank", [0, None])
@pytest.mark.parametrize("name", ["a_copy", "z_copy"])
@pytest.mark.parametrize("form", COPIERS)
def test_a_capture_counts_once_in_any_form(tmp_path, form, name, rank):
    source = capture(tmp_path / "trace.json", rank).path
    expected, events = results(source), raw_events(source)
    COPIERS[form](source, tmp_path / name)
    assert results(tmp_path) == expected
    assert raw_events(tmp_path) == events
    assert anomalies(tmp_path) == {"same_capture": 1}
    assert len(notes_naming(tmp_path, "trace.json", name)) == 1


def test_a_digest_of_version_1_is_recognised_beside_a_later_one():
    samples = [ROOT / f"tests/samples/digest-v{version}.opld" for version in (1, 2)]
    assert select("events", "summary", *samples) == [6]


def test_equal_work_of_two_stated_ranks_is_no_copy(tmp_path):
    for rank in range(2):
        capture(tmp_path / f"{rank}.json", rank)
    assert select("rank", "summary", tmp_path) == [0, 1] and not anomalies(tmp_path)


@pytest.mark.parametrize("gemm_ns", [3000, 3500])
def test_a_second_run_gives_further_samples(tmp_path, gemm_ns):
    capture(tmp_path / "b_first.json")
    capture(tmp_path / "a_second.json", origin=SECOND, gemm_ns=gemm_ns)
    assert select("capture step wall_ns", "steps", tmp_path) == [(c, s, 10_000) for c in range(2) for s in range(3)]
    assert select("compute_ns", "steps", "--steps", 0, tmp_path) == [3000, gemm_ns]
    assert "a step takes 10.0 us (median of 6" in run("summary", tmp_path).stdout
    assert set(select("capture", "layers", "--by", "step", tmp_path)) == {0, 1}
    assert sum(select("old_ns", "diff", tmp_path, tmp_path / "b_first.json")) == 10_000
    assert anomalies(tmp_path) == {"further_run": 1}
    assert len(notes_naming(tmp_path, "b_first.json", "a_second.json")) == 1


def test_a_second_run_without_steps_is_a_second_sample(tmp_path):
    for number in range(2):
        capture(tmp_path / f"{number}.json", origin=number * SECOND, steps=[None])
    assert select("capture wall_ns", "steps", tmp_path) == [(0, 8000), (1, 8000)]


def test_later_steps_of_one_run_are_no_further_capture(tmp_path):
    capture(tmp_path / "a.json", steps=(0, 1))
    capture(tmp_path / "b.json", steps=(5, 6))
    assert select("capture step", "steps", tmp_path) == [(None, 0), (None, 1), (None, 5), (None, 6)]
    assert not anomalies(tmp_path)


def test_processes_of_one_rank_on_their_own_devices_are_one_capture(tmp_path):
    for device in range(2):
        capture(tmp_path / f"{device}.json", devices=[device])
    assert select("step step_ns", "steps", tmp_path) == [(0, 10_000), (1, 10_000), (2, 10_000)]


def test_collectives_are_matched_within_each_run(tmp_path):
    for number, slow_rank in enumerate((1, 0)):
        for rank in range(2):
            name = tmp_path / f"{number ^ rank}_{rank}.json"
            capture(name, rank, origin=number * SECOND, gemm_ns=3000 + 1000 * (number + 1) * (rank == slow_rank))
    assert select("rank last_count wait_ns", "ranks", tmp_path) == [(0, 3, 3000), (1, 3, 6000)]


def test_a_rank_with_two_devices_has_one_step_time(tmp_path):
    path = capture(tmp_path / "trace.json", devices=(0, 1)).path
    assert select("wall_ns step_ns", "steps", path) == [(20_000, 10_000)] * 3
    assert "3 steps: median 10.0 us" in run("steps", path).stdout
    assert "a step takes 10.0 us (median of 3;" in run("summary", path).stdout


def test_eight_ranks_of_one_step_are_one_step(tmp_path):
    for rank in range(8):
        capture(tmp_path / f"{rank}.json", rank, steps=[4])
    assert "1 step on 8 ranks: median 10.0 us" in run("steps", tmp_path).stdout
    assert "one step of 10.0 us" in run("summary", tmp_path).stdout


def test_a_report_without_a_timeline_leaves_the_other_files_theirs(tmp_path):
    source = capture(tmp_path / "trace.json").path
    call = {"Name": {"string": "dense"}, "Duration (us)": {"microseconds": 7}, "Count": {"count": 1}}
    (tmp_path / "tvm.json").write_text(json.dumps({"calls": [call], "device_metrics": {}, "configuration": {}}))
    assert sum(select("wall_ns", "layers", tmp_path)) == 30_000
    assert select("wall_ns", "layers", "--by", "rank", "--rank", 1, tmp_path) == [None]
    assert (1, None) in select("rank wall_ns", "layers", "--by", "rank", tmp_path)
    assert "a step takes 10.0 us" in run("summary", tmp_path).stdout
    kernels = answer("kernels", tmp_path)
    assert kernels["rows"] == rows("kernels", source) and "tvm.json" in kernels["notes"][0]
