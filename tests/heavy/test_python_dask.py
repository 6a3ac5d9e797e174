"""A real Dask scheduler and two worker processes on loopback give the rows of one machine."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

import distributed
import pytest

from support.cli import BINARY, answer, run, totals
from support.kineto import Trace
from support.package import ENVIRONMENT, opledger

VIEWS = ("summary", "layers", "ops", "kernels", "steps", "ranks")

# In the middle of one task, a worker dies (once) or waits, if the test has left a file that asks for it.
PRELOAD = """
import os, signal, time
import opledger.dask

class Run(opledger.dask.Run):
    def export(self, *arguments):
        if "host7" in self._opened.files[0]:
            while os.path.exists("wait"):
                time.sleep(0.05)
            try:
                os.remove("die")
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        return super().export(*arguments)

opledger.dask.Run = Run
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def client(home):
    (home / "dying.py").write_text(PRELOAD)
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", str(home / "scheduler.json")]
    worker = ["worker", "--no-nanny", "--nthreads", "1", "--preload", str(home / "dying.py")]
    with contextlib.ExitStack() as stack:
        for words in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *words, *common]
            process = subprocess.Popen(command, cwd=home, env=os.environ | ENVIRONMENT | {"TMPDIR": str(home)})
            stack.enter_context(process)
            stack.callback(process.kill)
        wait_for((home / "scheduler.json").exists)
        connected = stack.enter_context(distributed.Client(scheduler_file=str(home / "scheduler.json"), timeout=60))
        connected.wait_for_workers(2, timeout=120)
        yield connected


@pytest.fixture
def traces(tmp_path):
    """Twelve files that state no rank, so that only their order numbers them."""
    folder = tmp_path / "my $traces"
    folder.mkdir()
    for number in range(12):
        trace = Trace(folder / f"host{number}.json")
        for start in (0, 1000):
            trace.range("batch", start, start + 900)
            trace.module("Linear_0", start + 1, start + 100)
            trace.op("aten::mm", start + 10, start + 50)
            trace.kernel("gemm", start + 60, start + 90 + number, trace.launch(start + 20, start + 30))
            trace.kernel("ncclAllReduce", start + 200, start + 300 - number, trace.launch(start + 110, start + 120))
        trace.write()
    return folder


@pytest.fixture
def scratch(tmp_path):
    """Where the command keeps its digests."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    return folder


def assert_same(remote, local):
    for view in VIEWS:
        assert remote.ask(view).rows == local.ask(view).rows, view


def test_same_rows_and_an_unreadable_rank_is_named(client, traces, caplog):
    (traces / "host5.json").write_bytes(b"\x1f\x8b\x08 this is no gzip stream")
    (traces / "README").write_text("not a profile")
    (traces / "done").touch()
    remote = opledger.load(traces, client=client, step_range="batch")
    assert_same(remote, opledger.load(traces, step_range="batch"))
    assert len(remote.summary()) == 11
    assert totals(remote.check(), "code", "count") == {"skipped_file": 2, "unreadable_file": 1}
    assert "opledger-" not in caplog.text
    assert any(str(traces / "host5.json") in note for note in remote.summary().notes)
    assert "was read here" not in caplog.text
    with pytest.raises(opledger.InputError, match="digest"):
        remote.kernels(raw=True)
    with pytest.raises(opledger.InputError, match="this is an input"):
        remote.report(traces / "host0.json")


def test_nothing_readable(client, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(opledger.InputError, match=r"notes\.txt: not a trace"):
        opledger.load(tmp_path / "notes.txt", client=client)
    with pytest.raises(opledger.UsageError, match="pipe"):
        opledger.load("-", client=client)


def test_the_command(client, traces, scratch):
    env = ENVIRONMENT | {"TMPDIR": str(scratch)}
    there = ("--scheduler", client.scheduler.address)
    (traces / "host5.json").write_bytes(b"\x1f\x8b\x08 this is no gzip stream")
    for words in (("steps", "--step-range", "batch", traces), ("diff", traces / "host0.json", traces / "host1.json")):
        assert answer(*words, *there, env=env) == answer(*words)
        assert not list(scratch.glob("opledger-*"))
    assert "is an input" in run("report", *there, "-o", traces / "host0.json", traces, env=env, status=1).stderr
    assert "--scopes takes" in run(*there, "--scopes", "x", traces, env=env, status=2).stderr


def test_a_killed_command_leaves_nothing(client, home, traces, scratch):
    (home / "wait").touch()
    command = [BINARY, "--scheduler", client.scheduler.address, traces]
    with subprocess.Popen(command, env=os.environ | ENVIRONMENT | {"TMPDIR": str(scratch)}) as process:
        try:
            wait_for(lambda: list(scratch.glob("opledger-*/*/*.opld")))
            process.kill()
            wait_for(lambda: not list(scratch.glob("opledger-*")))
        finally:
            (home / "wait").unlink()
    assert process.returncode == -signal.SIGKILL


def test_without_dask_or_python(traces, tmp_path, client):
    (tmp_path / "distributed.py").write_text("raise ImportError('no Dask here')")
    words = ("--scheduler", client.scheduler.address, traces)
    hidden = ENVIRONMENT | {"PYTHONPATH": f"{tmp_path}:{ENVIRONMENT['PYTHONPATH']}"}
    assert "pip install 'opledger[dask]'" in run(*words, env=hidden, status=1).stderr
    assert "OPLEDGER_PYTHON" in run(*words, env={"OPLEDGER_PYTHON": str(tmp_path / "absent")}, status=1).stderr


def test_no_scheduler_at_the_address(traces, scratch):
    env = ENVIRONMENT | {"TMPDIR": str(scratch), "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run("--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}", traces, env=env, status=1)
    assert "no Dask scheduler answers" in done.stderr and "Traceback" not in done.stderr
    assert not list(scratch.glob("opledger-*"))


def test_a_worker_killed_midway(client, home, traces, caplog):  # last, as it leaves one worker
    (home / "die").touch()
    remote = opledger.load(traces, client=client)
    assert not (home / "die").exists() and len(client.nthreads()) == 1
    assert "was read here" not in caplog.text
    assert_same(remote, opledger.load(traces))
