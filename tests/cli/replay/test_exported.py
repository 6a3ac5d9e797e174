"""Replay and the timeline exports: Perfetto's marks the path, and Chrome's replays as its source does."""

import pytest

from support import nsys
from support.cli import answer, rows, run
from support.exports import export
from support.program import MS, US, random_program, write_traces
from support.scenarios import recording

CHANGE = ("--speedup", "kind:compute=2")


def assert_replays_alike(folder, source, *change):
    ours, theirs = (answer("whatif", *change, path) for path in (source, export("chrome", folder, source)))
    assert ours["rows"] == theirs["rows"] and ours["headline"] == theirs["headline"]
    return ours["rows"][0]


@pytest.mark.parametrize("seed", range(6))
def test_stated_waits_survive(tmp_path, seed):
    source = write_traces(tmp_path / "run", [random_program(seed, 1)[0]], 3)
    for module in "ABC":
        assert assert_replays_alike(tmp_path, source, "--speedup", f"module:{module}=0.2")["before_ns"]


def test_a_recording_still_gets_no_correction(tmp_path):
    row = assert_replays_alike(tmp_path, recording("links", tmp_path))
    assert row["before_ns"] == row["replayed_ns"]


def test_a_stall_of_the_profiler_is_still_taken_out(tmp_path, trace):
    trace.step(0, 0, 9 * MS)
    trace.kernel("gemm", 8 * MS, 9 * MS, trace.launch(10 * US, 8 * MS - 5 * US))
    trace.span("overhead", "Activity Buffer Request", 20 * US, 8 * MS - 10 * US, pid=-1, tid=0)
    assert assert_replays_alike(tmp_path, trace, *CHANGE)["before_ns"] < 2 * MS


def test_lost_kernels_still_stop_a_prediction(tmp_path, trace):
    for at in range(20):
        launch = trace.launch(at * MS, at * MS + 5 * US)
        if not 5 <= at < 15:
            trace.kernel("gemm", at * MS + 10 * US, at * MS + 900 * US, launch)
    assert assert_replays_alike(tmp_path, trace, *CHANGE)["before_ns"] is None


def test_an_nsight_export_replays_alike(tmp_path):
    made = nsys.Export(tmp_path / "run.sqlite")
    made.range("aten::mm, seq = 1", 0, 40 * US)
    made.kernel("gemm", 50 * US, 3 * MS, made.launch(20 * US, 30 * US))
    made.copy(2, 3 * MS, 4 * MS, made.launch(60 * US, 4 * MS, "cudaMemcpyAsync_v3020"), size=8)
    made.kernel("gemm", 5 * MS + 10 * US, 6 * MS, made.launch(5 * MS, 5 * MS + 5 * US))
    assert assert_replays_alike(tmp_path, made, *CHANGE)["saving_ns"] == pytest.approx(2 * MS, rel=0.05)


def test_perfetto_has_the_path_from_a_file_and_through_pipes(tmp_path, towers):
    written = export("perfetto", tmp_path, towers).read_bytes()
    assert b"critical path" in written
    run("export", "--to", "perfetto", "-o", tmp_path / "piped", "-", stdin=(towers / "rank0.json").read_bytes())
    assert (tmp_path / "piped").read_bytes() == written
    assert b"critical path" not in export("perfetto", tmp_path, "--module", "text", towers).read_bytes()


def test_perfetto_says_why_it_marks_no_path(tmp_path, trace):
    trace.step(0, 0, MS)
    trace.kernel("late", 50 * MS, 51 * MS, trace.launch(10, 20))
    assert rows("whatif", trace)[0]["before_ns"] is None
    done = run("export", "--to", "perfetto", "-o", tmp_path / "out", trace)
    assert "no critical path is marked" in done.stderr and b"critical path" not in (tmp_path / "out").read_bytes()
