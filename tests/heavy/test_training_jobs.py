"""Real jobs on Gloo with a planted delay, which is far longer than any noise of a busy machine."""

import os
import subprocess
import sys

import pytest

from support.cli import ROOT, answer, rows, select

RANKS, SLOW_RANK, STEPS, MICRO_BATCHES = 2, 1, 3, 4
DELAY_NS = 1_000_000_000


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    program = [sys.executable, ROOT / "tests/programs/training_rank.py", folder]
    arguments = [str(RANKS), str(DELAY_NS / 1e9), "gpipe", "1f1b", "ddp", "fsdp2", "fsdp1"]
    started = [
        subprocess.Popen([*program, str(rank), *arguments], env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
        for rank in range(RANKS)
    ]
    try:
        assert [each.wait(timeout=600) for each in started] == [0] * RANKS
    finally:
        for each in started:
            each.kill()
    return folder


@pytest.mark.parametrize("schedule", ["gpipe", "1f1b"])
def test_the_slow_stage_is_found_with_its_delay(jobs, schedule):
    fast, slow = rows("pipeline", jobs / schedule)
    assert (fast["is_slow"], slow["is_slow"]) == (False, True)
    assert slow["work_ns"] - fast["work_ns"] == pytest.approx(DELAY_NS, rel=0.1)
    assert fast["bubble_ns"] + fast["transfer_ns"] > 0.9 * DELAY_NS
    assert "slow_stage" in select("finding", "findings", jobs / schedule)


def test_balancing_is_priced_as_the_schedule_has_it(jobs):
    # The stages take 0.5 and 1.5 delays, and would take one each. The second starts after one micro-batch of the first.
    before_ns, balanced_ns = DELAY_NS * (0.5 / MICRO_BATCHES + 1.5), DELAY_NS * (1 / MICRO_BATCHES + 1)
    found = answer("pipeline", jobs / "gpipe")["headline"]
    assert found["balancing_saves_ns"] == pytest.approx(before_ns - balanced_ns, abs=0.1 * DELAY_NS)


def test_gpipes_micro_batches_share_the_delay(jobs):
    batches = answer("pipeline", "--rank", SLOW_RANK, jobs / "gpipe")["details"]["micro_batches"]
    each_ns = 1.5 * DELAY_NS / MICRO_BATCHES
    assert [row["forward_ns"] for row in batches] == pytest.approx([each_ns] * MICRO_BATCHES, rel=0.1)


@pytest.mark.parametrize("job", ["ddp", "fsdp2"])
def test_the_slow_rank_is_found_with_its_delay(jobs, job):
    fast, slow = rows("ranks", jobs / job)
    assert (fast["wait_ns"] - slow["wait_ns"]) / STEPS == pytest.approx(DELAY_NS, rel=0.1)
    first = rows("findings", jobs / job)[0]
    assert first["finding"] == "straggler" and first["evidence"].startswith(f"rank {SLOW_RANK} ")
    assert first["saving_ns"] == pytest.approx(DELAY_NS, rel=0.1)


def test_the_wait_for_a_slow_layer_falls_on_the_next_layers_all_gather(jobs):
    longest = rows("collectives", "--by", "module", "--rank", 0, jobs / "fsdp2")[0]
    assert (longest["module"], longest["phase"], longest["type"]) == ("layers.2", "forward", "all_gather")
    assert longest["wait_ns"] / STEPS == pytest.approx(DELAY_NS, rel=0.1)


@pytest.mark.parametrize(("job", "prefix"), [("fsdp2", "layers"), ("fsdp1", "unit")])
def test_each_layer_has_its_own_collectives_without_stacks(jobs, job, prefix):
    layers = [f"{prefix}.{number}" for number in range(3)]
    expected = [(layer, "backward", "all_gather") for layer in layers]
    for layer in (*layers, "(root)"):
        expected += [(layer, "forward", "all_gather"), (layer, "backward", "reduce_scatter")]
    found = select("module phase type calls", "collectives", "--by", "module", jobs / job)
    assert sorted(found) == sorted((*row, RANKS * STEPS) for row in expected)
