"""Replay on traces that PyTorch records here. A planted delay is far longer than any noise of a busy machine."""

import os
import subprocess
import sys
import time

import pytest
import torch
from torch import nn

from support.cli import ROOT, answer, rows
from support.package import opledger

MS = 1_000_000
DELAY_NS = 400 * MS
SELECTORS = {"stacks": "source:*read_batch*", "ranges": "module:load"}


@pytest.fixture(scope="module", params=[2, 3])
def job(request, tmp_path_factory):
    """The folder of a job's traces, and its slow rank."""
    folder, ranks = tmp_path_factory.mktemp("gloo"), request.param
    program = [sys.executable, ROOT / "tests/programs/gloo_rank.py", folder]
    started = [
        subprocess.Popen(
            [*program, str(rank), str(ranks), str(DELAY_NS / 1e9)], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        )
        for rank in range(ranks)
    ]
    try:
        assert [each.wait(timeout=600) for each in started] == [0] * ranks
    finally:
        for each in started:
            each.kill()
    return folder, ranks - 1


@pytest.mark.parametrize("capture", SELECTORS)
@pytest.mark.parametrize("loop", ["ddp", "reduce", "overlap"])
def test_a_planted_delay_is_predicted_on_the_ranks_that_wait_for_it(job, loop, capture):
    folder, slow = job
    traces = folder / f"{loop}-{capture}"
    for ranks in ([], ["--rank", "0"]):
        (row,) = rows("whatif", "--remove", SELECTORS[capture], *ranks, traces)
        assert row["saving_ns"] == pytest.approx(DELAY_NS, rel=0.1)
    (row,) = rows("whatif", "--remove", f"{SELECTORS[capture]}+rank:0", traces)
    assert row["saving_ns"] < 0.1 * DELAY_NS
    longest = max(answer("path", "--rank", "0", traces)["details"]["story"], key=lambda row: row["time_ns"])
    assert (longest["rank"], longest["resource"]) == (slow, "host")


class Slow(nn.Module):
    def forward(self, x):
        time.sleep(0.2)
        return x


@pytest.fixture(scope="module")
def profiled(tmp_path_factory):
    model = nn.Sequential(nn.Linear(4, 4), Slow(), nn.Linear(4, 4))
    path = tmp_path_factory.mktemp("profiled") / "run.json"
    with opledger.torch.profile(model, path, skip=7, steps=3) as p:
        for _ in range(11):
            model(torch.ones(2, 4)).sum().backward()
            p.step()
    return p, path


def test_the_skipped_steps_give_a_measured_real_step(profiled):
    found = answer("whatif", profiled[1])["headline"]
    assert found["real_step_source"] == "measured" and found["real_step_ns"] >= 200 * MS


def test_python_asks_what_if(profiled):
    p, path = profiled
    (row,) = p.whatif(remove="module:1", speedup={"class:matrix product": 2})
    assert row["saving_ns"] == pytest.approx(row["before_ns"], rel=0.1)
    assert [row] == rows("whatif", "--speedup", "class:matrix product=2", "--remove", "module:1", path)
    assert next(iter(p.whatif(step_time="201ms")))["before_ns"] == 201 * MS
    with pytest.raises(opledger.Error, match="matches nothing"):
        p.whatif(remove="module:absent")


def test_python_gives_the_path_and_the_critical_columns(profiled):
    with opledger.load(profiled[1]) as run:
        path, layers, (unchanged, *_) = list(run.path()), list(run.layers(critical=True)), run.whatif()
    assert (path[0]["module"], path[0]["resource"]) == ("1", "host")
    assert sum(row["critical_ns"] for row in path) == unchanged["before_ns"]
    assert sum(row["critical_ns"] for row in layers) == pytest.approx(unchanged["before_ns"], abs=2)
    assert max(layers, key=lambda row: row["critical_ns"])["module"] == "1"
