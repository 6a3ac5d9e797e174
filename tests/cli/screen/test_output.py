"""Output formats, usage and exit statuses."""

import csv
import io
import re
import subprocess

import pytest

from support.cli import BINARY, COMMANDS, EXAMPLE, answer, rows, run, select
from support.random_trace import random_trace

COLUMNS = {
    "summary": "rank device events device_ns span_ns compute_ns comm_ns copy_ns idle_ns unlinked_ns",
    "layers": "module phase events device_ns exposed_ns idle_ns wall_ns host_ns",
    "ops": "op calls host_ns host_self_ns events device_ns",
    "kernels": "name kind events device_ns min_ns median_ns max_ns",
    "steps": "rank step host_ns events device_ns wall_ns",
    "idle": "cause detail gaps idle_ns",
    "copies": "direction events bytes device_ns wait_ns",
    "check": "code count message",
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return random_trace(1, steps=6).write(tmp_path_factory.mktemp("output") / "trace.json")


def csv_rows(command, *args):
    return list(csv.DictReader(io.StringIO(run(command, "--format", "csv", *args).stdout, newline="")))


@pytest.mark.parametrize("command", COMMANDS)
def test_json_has_the_promised_shape(sample, command):
    document = answer(command, sample)
    assert (document["schema"], document["command"]) == (1, command)
    assert all(isinstance(note, str) for note in document["notes"])
    assert document["rows"]
    for row in document["rows"]:
        assert set(COLUMNS[command].split()) <= set(row)
        assert all(value is None or type(value) is int for name, value in row.items() if name.endswith("_ns"))


@pytest.mark.parametrize("command", COMMANDS)
def test_csv_has_the_same_rows(sample, command):
    names = COLUMNS[command].split()
    expected = [["" if row[name] is None else str(row[name]) for name in names] for row in rows(command, sample)]
    assert [[row[name] for name in names] for row in csv_rows(command, sample)] == expected


@pytest.mark.parametrize("name", ["=1+1", "+1+x", "-1+x", "@SUM(A1)", "\t=1", "\r=1"])
def test_csv_guards_against_formulas(trace, name):
    trace.kernel(name, 100, 200)
    assert csv_rows("kernels", trace)[0]["name"] == "'" + name
    assert select("name", "kernels", trace) == [name]


def test_awkward_names_survive_json_and_csv(trace):
    name = 'a,"b"\n\\c=é卷😀'
    trace.kernel(name, 100, 200)
    assert csv_rows("kernels", trace)[0]["name"] == name
    assert select("name", "kernels", trace) == [name]


@pytest.mark.parametrize("command", COMMANDS)
def test_control_characters_stay_off_the_terminal(trace, command):
    name = "a\x1b[31m\x07\r\x08\x7f\x9b1mb"
    trace.header["deviceProperties"][0]["name"] = name
    trace.span(name, "of an unknown category", 0, 10)
    trace.module(name, 0, 900)
    trace.op(name, 10, 800)
    trace.kernel(name, 100, 200, trace.launch(20, 30))
    trace.kernel(name, 700, 800, trace.launch(600, 610))
    done = run(command, trace)
    assert done.stdout
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", done.stdout + done.stderr)


def test_the_default_command_is_summary(sample):
    assert run(sample).stdout == run("summary", sample).stdout


def test_summary_fits_a_screen(sample, tmp_path):
    for rank in range(12):
        random_trace(rank, rank=rank).write(tmp_path / f"rank{rank}.json")
    for path in (sample, EXAMPLE, tmp_path):
        assert 0 < len(run(path).stdout.splitlines()) <= 24


def test_help_lists_every_command():
    assert set(COMMANDS) <= set(run("--help").stdout.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    assert f"opledger {command}" in run(command, "--help").stdout


def test_version():
    assert re.match(r"opledger \d+\.\d+", run("--version").stdout)


@pytest.mark.parametrize(
    "options",
    [
        "--bogus",
        "--format xml",
        "--steps x",
        "--steps 5-3",
        "--rank 1,,",
        "--phase sideways",
        "--scopes nothing",
        "--threads many",
        "--threads -1",
        "--by colour",
    ],
)
def test_wrong_usage_is_status_2(sample, options):
    done = run("ops", *options.split(), sample, status=2)
    assert done.stdout == ""
    assert options.split()[0] in done.stderr


@pytest.mark.parametrize("args", [(), ("layers",), ("layers", EXAMPLE, "--format")])
def test_a_missing_argument_is_status_2(args):
    assert run(*args, status=2).stderr


def test_a_failed_write_is_status_1(sample):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([BINARY, "layers", "--format", "json", sample], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"No space left" in done.stderr
