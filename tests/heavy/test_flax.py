"""A real Flax model with remat, trained on the CPU, against xprof. JAX has a virtual environment of its own."""

import json
import os
import subprocess

import pytest

from support.cli import ROOT, layers, rows, run, select, totals


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    venv = subprocess.check_output([ROOT / "scripts/venv.sh", "jax"], text=True).strip()
    folder = tmp_path_factory.mktemp("flax") / "log"
    command = [f"{venv}/bin/python", ROOT / "tests/programs/flax_training.py", folder]
    printed = subprocess.check_output(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}, text=True)
    return folder, json.loads(printed.splitlines()[-1])


def test_blocks_are_forward_backward_and_recomputed(capture):
    found = layers("device_ns", capture[0])
    for block in ("Model/block_0", "Model/block_1"):
        assert {phase for module, phase in found if module.startswith(block)} == {"forward", "backward", "recompute"}
    assert ("optimizer", "optimizer") in found


def test_little_time_is_in_no_module(capture):
    # The quickest run of each op is its time without whatever else the machine was doing.
    kernels = [row for row in rows("kernels", "--by", "module", capture[0]) if row["module"] != "optimizer"]
    unnamed = sum(row["min_ns"] * row["events"] for row in kernels if row["module"].startswith("("))
    assert unnamed < 0.1 * sum(row["min_ns"] * row["events"] for row in kernels)


def test_op_totals_equal_xprofs(capture):
    folder, of_xprof = capture
    expected = {op: (events, pytest.approx(time_ns, abs=events)) for op, (events, time_ns) in of_xprof.items()}
    assert len(expected) > 20 and totals(rows("ops", folder), "op", "events device_ns") == expected


def test_every_step_has_the_same_ops_in_both_files(capture):
    steps = select("step events", "steps", capture[0])
    assert steps == [(number, steps[0][1]) for number in range(4)]
    assert select("step events", "steps", next(capture[0].rglob("*.trace.json.gz"))) == steps
    run("findings", capture[0])
