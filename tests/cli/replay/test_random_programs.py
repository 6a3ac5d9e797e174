"""Replay against a brute-force simulator, on seeded random programs of one to four ranks."""

import random

import pytest

from support.cli import rows
from support.program import US, Do, random_program, sped_up, steady_step, without, write_traces

STEPS = 5
SEEDS = range(24)
# A short kernel beside a long one, so that every program has something off the path.
ENDING = (Do("sync_device"), Do("kernel", "Idle", 100 * US, 8), Do("kernel", "Last", 900 * US, 7), Do("sync_device"))


def close(step):
    """These traces hold no profiler's cost, so what replay takes out for their few dozen spans is its whole error."""
    return pytest.approx(step, abs=120 * US)


def program_of(seed):
    return random_program(seed, ranks=1 + seed % 4)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_prediction_equals_a_rerun_with_the_change(tmp_path, seed):
    program, rng = program_of(seed), random.Random(seed)
    folder = write_traces(tmp_path, program, STEPS)
    fast, gone = rng.sample("ABC", 2)
    factor = rng.choice([0.5, 2, 10])
    changes = [
        (["--speedup", f"module:{fast}={factor}"], sped_up(program, fast, factor)),
        (["--remove", f"module:{gone}"], without(program, gone)),
        (["--speedup", f"module:{fast}=3", "--remove", f"module:{gone}"], sped_up(without(program, gone), fast, 3)),
    ]
    if len(program) > 1:
        changes.append((["--speedup", "kind:comm=4"], sped_up(program, "Comm", 4)))
    for options, changed in changes:
        (row,) = rows("whatif", *options, folder)
        assert row["before_ns"] == close(steady_step(program, STEPS))
        assert row["after_ns"] == close(steady_step(changed, STEPS)), options


@pytest.mark.parametrize("states_waits", [True, False])
@pytest.mark.parametrize("seed", SEEDS)
def test_invariants_hold_whether_or_not_the_waits_are_stated(tmp_path, seed, states_waits):
    folder = write_traces(tmp_path, program_of(seed), STEPS, states_waits=states_waits)
    unchanged, *candidates = rows("whatif", folder)
    assert unchanged["replayed_ns"] == pytest.approx(unchanged["traced_ns"], rel=0.001 if states_waits else 0.03)
    assert candidates
    for row in candidates:
        assert 0 <= row["low_ns"] <= row["saving_ns"] <= row["high_ns"], row["change"]
        assert row["after_ns"] + row["saving_ns"] == row["before_ns"] == unchanged["before_ns"]
    assert sum(row["critical_ns"] for row in rows("path", folder)) == unchanged["before_ns"]
    layers = rows("layers", "--critical", folder)
    assert sum(row["critical_ns"] for row in layers) == pytest.approx(unchanged["before_ns"], abs=2)


@pytest.mark.parametrize("seed", range(0, 96, 4))
def test_work_with_slack_is_off_the_path(tmp_path, seed):
    program = [[*program_of(seed)[0], *ENDING]]
    folder = write_traces(tmp_path, program, STEPS)
    for kernel in rows("kernels", "--critical", folder):
        if kernel["slack_ns"] > 10 * US:
            assert kernel["critical_ns"] == 0
            assert rows("whatif", "--speedup", f"kernel:{kernel['name']}=5", folder)[0]["saving_ns"] == 0
        else:
            assert kernel["name"] != "Idle_kernel"
