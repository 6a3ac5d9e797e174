"""Runs the unmodified PyTorch scripts of tests/programs/jobs, plainly and under `opledger profile`."""

import json
import os
import subprocess
import sys
import tempfile

from support.cli import BINARY, ROOT

JOBS = ROOT / "tests" / "programs" / "jobs"
TIMEOUT_S = 600

# Without compiled modules, most of a job's time would go into importing PyTorch.
_bytecode = tempfile.TemporaryDirectory(prefix="opledger-bytecode-")


def environment(**more):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    inherited.setdefault("PYTHONPYCACHEPREFIX", _bytecode.name)
    # The package is not on this path, so the hook is the one that the command carries.
    return {**inherited, "PYTHONPATH": str(JOBS), "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", **more}


def python(script, *arguments):
    return [sys.executable, JOBS / script, *map(str, arguments)]


def torchrun(script, *arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    return [
        *launcher,
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
        *python(script, *arguments)[1:],
    ]


def profiled(command, *options):
    """The command under opledger, with its traces in the folder `traces`."""
    return [BINARY, "profile", "-o", "traces", *map(str, options), "--", *command]


def run_job(folder, command, status=0):
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == status, done.stderr
    return done


def members(trace):
    return json.loads(trace.read_text())
