"""`opledger profile --wait` with `opledger remote`, and `--when-slow`."""

import subprocess
import sys
import tempfile
import time

from support.cli import rows, run, select
from support.jobs import TIMEOUT_S, environment, members, profiled, python, run_job, torchrun


def steps_of(path):
    return [step for step in select("rank step", "steps", path) if step[1] is not None]


def test_remote_capture_makes_all_ranks_record_the_same_steps(tmp_path):
    with tempfile.TemporaryDirectory() as sockets:  # A socket's path must be short.
        place = {"OPLEDGER_RUNTIME_DIR": sockets}
        command = profiled(torchrun("two_ranks.py", tmp_path / "end"), "--wait", "--steps", 3)
        job = subprocess.Popen(command, cwd=tmp_path, env=environment(**place), stdout=subprocess.PIPE)
        try:
            deadline = time.monotonic() + TIMEOUT_S
            while not any(row["steps"] >= 10 for row in rows("remote", "list", env=place)):
                assert job.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            (row,) = rows("remote", "list", env=place)
            assert (row["pid"], row["name"]) == (job.pid, "two_ranks.py") and row["step_ns"] >= 10e6
            assert not list((tmp_path / "traces").iterdir())

            told = run("remote", "capture", env=place).stderr
            (folder,) = (tmp_path / "traces").iterdir()
            assert str(folder) in told
            first = int(folder.name.removeprefix("step-"))
            assert steps_of(folder) == [(rank, step) for rank in (0, 1) for step in range(first, first + 3)]

            digest = tmp_path / "later.opld"
            run(
                "remote",
                "capture",
                "two_ranks.py",
                "-o",
                digest,
                "--via",
                "env",
                "--via-program",
                command[0],
                env=place,
            )
            (later,) = set((tmp_path / "traces").iterdir()) - {folder}
            assert steps_of(digest) == steps_of(later) and len(steps_of(later)) == 6
        finally:
            (tmp_path / "end").touch()
            output = job.communicate(timeout=TIMEOUT_S)[0]
        assert job.returncode == 0 and output.startswith(b"result")
        assert rows("remote", "list", env=place) == []


def test_a_slowdown_at_step_200_is_captured_and_named(tmp_path):
    # The planted steps are five times as long. A factor of 3 keeps a busy machine from raising the alarm by itself.
    done = run_job(tmp_path, profiled(python("slow_loader.py", 200, 265), "--when-slow", "3x"))
    healthy, slow = sorted((tmp_path / "traces").iterdir())
    assert healthy.name == "healthy" and 200 < int(slow.name.removeprefix("slow-step-")) < 250
    assert "Data loading" in done.stderr.partition(f"traces/{slow.name}")[2]
    assert select("finding source", "findings", slow)[0] == ("data_loading", "slow_loader.py(16): __getitem__")


def test_an_inference_loop_that_slows_down_is_captured_with_its_real_step(tmp_path):
    code = """
import time, torch
from parts import Net
model = Net()
for step in range(110):
    model(torch.ones(32))
    time.sleep(0.02 if step < 50 else 0.2)
"""
    run_job(tmp_path, profiled([sys.executable, "-c", code], "--when-slow", "3x", "--steps", 2))
    (slow,) = (tmp_path / "traces").glob("slow-step-*")
    first = int(slow.name.removeprefix("slow-step-"))
    assert steps_of(slow) == [(0, first), (0, first + 1)]
    assert dict(select("op calls", "ops", slow))["aten::relu"] == 4
    assert members(slow / "rank0.json")["opledger_step_ns"] >= 200e6
