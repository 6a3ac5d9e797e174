"""`diff --fail-above` never passes because it had nothing to compare."""

import pytest

from support.cli import run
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
