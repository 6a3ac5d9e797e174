"""--max-memory: the same answers, with what does not fit kept in TMPDIR."""

import os
import resource
import sqlite3
import subprocess
from contextlib import closing

import pytest

from support.cli import BINARY, EXAMPLE, run
from support.nsys import MAIN, PID, global_id

LIMIT = ("--max-memory", "64M")

# Spilling starts at a quarter of the limit. These rows pass that while they are read, so an array grows once spilled.
EXPORT = f"""
CREATE TEMP TABLE units AS WITH RECURSIVE counted(n) AS
    (SELECT 0 UNION ALL SELECT n + 1 FROM counted LIMIT 140000) SELECT n, n * 10000 AS at FROM counted;
CREATE TABLE StringIds AS SELECT n AS id, iif(n, 'kernel' || n, 'cudaLaunchKernel') AS value FROM units LIMIT 20;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT at + 2000 AS start, at + 3000 AS end,
    {global_id(PID, MAIN)} AS globalTid, n + 1 AS correlationId, 0 AS nameId FROM units;
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT at + 4000 AS start, at + 5000 + n * 7919 % 7000 AS end,
    {global_id(PID)} AS globalPid, 7 AS streamId, n + 1 AS correlationId, 1 + n % 19 AS demangledName FROM units;
CREATE TABLE NVTX_EVENTS AS SELECT at AS start, at + 9000 AS end, {global_id(PID, MAIN)} AS globalTid,
    'layer' || (n % 7) AS text FROM units;
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("max-memory") / "large.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(EXPORT)
    yield path
    path.unlink()


@pytest.mark.parametrize("command", ["summary", "layers", "ops", "kernels"])
def test_spilling_changes_no_answer_and_leaves_nothing_behind(large, tmp_path, command):
    os.utime(tmp_path, (0, 0))
    limited = run(command, large, "-f", "json", *LIMIT, env={"TMPDIR": str(tmp_path)})
    assert limited.stdout == run(command, large, "-f", "json").stdout
    assert tmp_path.stat().st_mtime > 0, "nothing was spilled"
    assert not list(tmp_path.iterdir())


def test_a_trace_that_fits_needs_no_folder(tmp_path):
    assert run(EXAMPLE, *LIMIT, env={"TMPDIR": str(tmp_path / "absent")}).stdout == run(EXAMPLE).stdout


def test_an_unusable_folder_is_named_and_stops_the_whole_run(large, tmp_path):
    done = run("layers", large, EXAMPLE, *LIMIT, env={"TMPDIR": str(tmp_path / "absent")}, status=1)
    assert f"{tmp_path}/absent: " in done.stderr and "No such file" in done.stderr and "set TMPDIR" in done.stderr
    assert not done.stdout


def test_a_folder_without_room_is_an_error_and_not_a_signal(large, tmp_path):
    done = subprocess.run(
        [BINARY, "layers", large, *LIMIT],
        capture_output=True,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert done.returncode == 1 and "a folder on a disk with room" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("size", ["256M", "256m", "256MB", "256MiB", "1.5G", "1T", "65536k", "67108864"])
def test_sizes_are_spelled_in_the_usual_ways(size):
    run("layers", EXAMPLE, "--max-memory", size)


@pytest.mark.parametrize("size", ["", "M", "-1G", "256X", "256 M", "1.2.3G", "256MiBs", "half"])
def test_anything_else_is_refused(size):
    assert "takes a size" in run("layers", EXAMPLE, "--max-memory", size, status=2).stderr


@pytest.mark.parametrize("size", ["0", "256", "63M"])
def test_an_impossible_limit_names_the_least(size):
    assert "at least 64M" in run("layers", EXAMPLE, "--max-memory", size, status=2).stderr
