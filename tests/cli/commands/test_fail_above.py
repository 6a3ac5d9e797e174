"""`diff --fail-above` never passes in silence unless it is sure, and `--fail-unsure` then fails it."""

import pytest

from support.cli import run
from support.comparing import GATE_CASES, gate_runs
from support.exports import training
from support.kineto import Trace


@pytest.mark.parametrize("option", ["--steps=999", "--module=typo", "--rank=7", "--phase=data", "--window=1s:"])
def test_a_selection_that_matches_nothing_is_an_error(trace, option):
    done = run("diff", "--fail-above", "5%", option, training(trace), trace, status=2)
    assert "nothing matches the selection" in done.stderr


def test_the_run_that_lacks_the_selection_is_named(trace, tmp_path):
    longer = training(Trace(tmp_path / "longer.json"))
    longer.step(3, 2000, 3000)
    longer.kernel("gemm", 2100, 2300, longer.launch(2040, 2050))
    training(trace)
    for runs in ((trace, longer), (longer, trace)):
        assert "trace.json" in run("diff", "--fail-above", "5%", "--steps", 3, *runs, status=2).stderr


def test_a_selection_that_matches_is_judged(trace):
    run("diff", "--fail-above", "5%", "--module", "*Linear*", training(trace), trace)


@pytest.mark.parametrize("fail_unsure", [False, True])
@pytest.mark.parametrize("name", GATE_CASES)
def test_a_gate_that_cannot_decide_says_why(tmp_path, name, fail_unsure):
    case, options = GATE_CASES[name], ["--fail-unsure"] if fail_unsure else []
    done = run("diff", "--fail-above", "2%", *options, *gate_runs(tmp_path, name), status=case.statuses[fail_unsure])
    assert case.told in done.stderr.splitlines()[-1]
    assert ("cannot be sure" in done.stderr) == (case.statuses[True] == 4)
    assert "a step went from" in done.stdout


def test_a_file_that_is_cut_off_leaves_the_gate_unsure(tmp_path):
    old, new = gate_runs(tmp_path, "within the limit")
    new.write_bytes(new.read_bytes().rstrip(b"]} \n") + b'}}, {"ph": "X", "na')
    assert "cut off" in run("diff", "--fail-above", "2%", "--fail-unsure", old, new, status=4).stderr.splitlines()[-1]


def test_fail_unsure_needs_a_limit(trace):
    assert "--fail-above" in run("diff", "--fail-unsure", training(trace), trace, status=2).stderr
