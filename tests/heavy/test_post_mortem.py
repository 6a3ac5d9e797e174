"""Arming the memory snapshot and the flight recorder. CUDA's allocator is a stand-in, and Gloo is real."""

import os
import pickle
import subprocess

import pytest

from support.cli import answer
from support.jobs import TIMEOUT_S, environment, profiled, python
from support.package import ENVIRONMENT
from support.snapshot import MB, Allocator, dump


@pytest.mark.parametrize(("way", "ending"), [("command", "ends"), ("block", "fails")])
def test_a_job_leaves_both_files(tmp_path, way, ending):
    memory = Allocator()
    memory.alloc(1024 * MB)
    if ending == "fails":
        memory.fail(1024 * MB, MB)
    job = python("runs_out.py", dump(tmp_path / "given.pickle", memory), ending)
    command = profiled(job, "--post-mortem", "crash") if way == "command" else [*job, "crash"]
    variables = environment() if way == "command" else environment(**ENVIRONMENT)
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == (ending == "fails"), done.stderr
    assert ("memory has run out" in done.stderr) == (ending == "fails")

    assert os.listdir(tmp_path / "crash" / "memory") == ["rank0.pickle"]
    found = answer("memory", tmp_path / "crash" / "memory")
    assert found["rows"][0]["peak_bytes"] == 1024 * MB
    # Only the card's size, which opledger adds, shows this cause.
    causes = [row["cause"] for row in found["details"]["failures"]]
    assert causes == ["memory outside PyTorch"] * (ending == "fails")
    entries = pickle.loads((tmp_path / "crash" / "hang" / "rank_0").read_bytes())["entries"]
    assert [entry["profiling_name"] for entry in entries] == ["gloo:all_reduce"]
