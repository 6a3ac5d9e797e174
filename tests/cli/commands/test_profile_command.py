"""`opledger profile` around programs that need no PyTorch: its options, and what passes through it."""

import signal
import subprocess
import sys

import pytest

from support.cli import BINARY, run


def profile(tmp_path, code, *options, **more):
    return run("profile", "-o", tmp_path / "traces", *options, "--", sys.executable, "-c", code, **more)


def test_streams_and_status_pass_through_and_nothing_is_left(tmp_path):
    code = "import sys; print(input()); print('mine', file=sys.stderr); sys.exit(7)"
    done = profile(tmp_path, code, status=7, stdin=b"hello\n", env={"TMPDIR": str(tmp_path)})
    assert done.stdout == "hello\n"
    assert done.stderr.startswith("mine\nopledger: nothing was recorded: no Python process of the job imported torch")
    assert not list(tmp_path.iterdir())


def test_a_signal_reaches_the_job_and_ends_opledger_too(tmp_path):
    code = "import time; print(flush=True); time.sleep(100)"
    command = [BINARY, "profile", "-o", tmp_path, "--", sys.executable, "-c", code]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        job.terminate()
        assert job.wait(60) == -signal.SIGTERM


def test_an_existing_sitecustomize_runs_and_the_path_is_the_same(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customised'); mark = 3")
    code = "import sys, sitecustomize; print(sitecustomize.mark, sys.path)"
    place = {"PYTHONPATH": str(tmp_path)}
    plain = subprocess.run([sys.executable, "-c", code], env=place, capture_output=True, text=True).stdout
    assert profile(tmp_path, code, env=place).stdout == plain and plain.startswith("customised\n3 ")


def test_a_torch_that_the_hook_cannot_use_costs_one_line(tmp_path):
    (tmp_path / "torch.py").write_text("answer = 42")
    code = "import importlib.util; importlib.util.find_spec('torch'); import torch; print(torch.answer)"
    done = profile(tmp_path, code, env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "42\n"
    assert done.stderr.startswith("opledger: this process is not profiled") and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--steps 0", "--steps takes a whole number from 1"),
        ("--steps 3-5", "--steps takes a whole number"),
        ("--skip 1", "--skip takes a whole number from 2"),
        ("--when-slow 0.9x", "a factor above 1"),
        ("--when-slow 30%", "a factor above 1"),
        ("--wait --stop", "cannot wait"),
        ("--wait --skip 9", "--skip has no use"),
        ("--step-on=", "takes a glob"),
        ("-o -", "name of a folder"),
    ],
)
def test_wrong_options_start_nothing(tmp_path, options, complaint):
    done = profile(tmp_path, "print('ran')", *options.split(), status=2)
    assert complaint in done.stderr and not done.stdout and not list(tmp_path.iterdir())


def test_a_folder_that_holds_files_is_refused(tmp_path):
    (tmp_path / "traces").mkdir()
    (tmp_path / "traces" / "rank0.json").write_text("{}")
    assert "holds files" in profile(tmp_path, "print('ran')", status=1).stderr


def test_a_missing_program_gives_the_shells_status(tmp_path):
    assert "cannot run" in run("profile", "-o", tmp_path, "--", tmp_path / "absent", status=127).stderr
