"""Replay on the real traces in ../shared, where the real step and the effect of a change are known."""

import subprocess
import sys

import pytest

from support.cli import BINARY, answer, rows, shared


@pytest.mark.parametrize("truth", ["truth", "truth/second_host"])
def test_the_known_workloads_score(truth):
    command = [
        sys.executable,
        shared("tools/score.py"),
        "--opledger",
        BINARY,
        "--truth",
        shared(truth),
        "step",
        "change",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_removing_a_ranks_sleep():
    (row,) = rows("whatif", "--remove", "source:*read_batch*", shared("traces/h200/ddp"))
    assert row["saving_ns"] == pytest.approx(50e6, rel=0.05)


@pytest.mark.parametrize("folder", ["h200", "kineto", "serving", "torch_cpu", "parallel_cpu", "nsys"])
def test_an_unchanged_replay_gives_the_traced_step_or_says_why_not(folder):
    for path in shared(f"traces/{folder}").iterdir():
        found = answer("whatif", "--limit", "1", path)
        (row,) = found["rows"]
        if row["replayed_ns"] != pytest.approx(row["traced_ns"], rel=0.03):
            assert found["headline"]["no_prediction"] or any("unchanged replay" in note for note in found["notes"]), (
                path
            )
