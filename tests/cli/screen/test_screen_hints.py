"""Screens do not advise what is already done, fold what is unlike, or hide what lies outside steps."""

from support.cli import run
from support.kineto import Trace


def test_ops_are_asked_for_only_when_there_are_none(tmp_path):
    trace = Trace(tmp_path / "trace.json")
    trace.kernel("bare", 100, 900, trace.launch(10, 20))
    assert "ProfilerActivity.CPU" in run("summary", trace).stdout
    trace.op("aten::relu", 30, 60)
    trace.kernel("relu", 900, 1000, trace.launch(40, 50))
    assert "ProfilerActivity.CPU" not in run("summary", trace).stdout


def test_numbered_blocks_fold_and_the_members_of_a_sequential_do_not(tmp_path):
    trace = Trace(tmp_path / "trace.json")
    for at, path in enumerate(f"blocks.{block}.mlp.{member}" for block in range(2) for member in range(3)):
        trace.range(f"module:{path}", at * 100, at * 100 + 90)
        trace.op("aten::mm", at * 100 + 10, at * 100 + 80)
    labels = [" ".join(line.split()[:2]) for line in run("layers", trace).stdout.splitlines()]
    assert "blocks.* x2" in labels
    assert [label for label in labels if label[0].isdigit()] == ["0 140", "1 140", "2 140"]


def test_a_list_with_nothing_in_steps_shows_the_totals_outside_them(tmp_path):
    trace = Trace(tmp_path / "trace.json")
    for start in (0, 100):
        trace.copy("HtoD", start + 20, start + 60, trace.launch(start, start + 10, "cudaMemcpyAsync"), size=300)
    for step in range(3):
        start = 1000 * (step + 1)
        trace.step(step, start, start + 1000)
        trace.kernel("gemm", start + 100, start + 900, trace.launch(start + 10, start + 20))

    lines = run("copies", trace).stdout.splitlines()
    assert lines[1] == "None within steps. Outside them, in total:"
    assert lines[3].split()[:6] == ["h2d", "2", "600", "B", "80", "ns"]
    assert "not counted above" not in "".join(lines)
    assert run("copies", trace, "--steps", "1").stdout.splitlines()[1] == "No rows."
    assert run("collectives", trace).stdout.splitlines()[1] == "No rows."
