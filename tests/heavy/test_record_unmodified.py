"""`opledger record` on unmodified programs, with NVTX's real headers and OpenCL on PoCL."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.cli import anomalies, answer, layers, rows, run, select, totals
from support.programs import assert_tidy, build


@pytest.fixture(scope="module")
def nvtx():
    """The compiler flag for the headers, from a CUDA toolkit or the nvidia-nvtx package."""
    folders = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include", Path("/usr/include")]
    folders += Path("/usr/local").glob("cuda-*/include")
    folders += [folder for entry in sys.path for folder in Path(entry).glob("nvidia/*/include")]
    for folder in folders:
        if (folder / "nvtx3" / "nvToolsExtPayload.h").exists():
            return f"-idirafter{folder}"
    pytest.skip("needs NVTX's headers: a CUDA toolkit, or pip install nvidia-nvtx")


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    """Records a command. PoCL's compiler keeps memory to the end, and so does a forked child."""
    env = {"POCL_CACHE_DIR": str(tmp_path_factory.mktemp("pocl")), "ASAN_OPTIONS": "detect_leaks=0"}

    def record(*command):
        path = tmp_path_factory.mktemp("record") / "run.opl"
        return path, run("record", "-o", path, "--", *command, env=env)

    return record


@pytest.fixture(scope="module")
def opencl(nvtx, record):
    path, done = record(build("unmodified_opencl.c", nvtx, "-lOpenCL"))
    assert done.stdout == "186\n"
    return path


def ranges(path):
    """How often each name is on the timeline."""
    exported = path.with_suffix(".json")
    run("export", "--to", "chrome", "-o", exported, path)
    return Counter(event["name"] for event in json.loads(exported.read_text())["traceEvents"] if event["ph"] == "X")


def test_kernels_are_those_that_the_program_ran(opencl):
    kernels = [row for row in rows("kernels", opencl) if row["kind"] == "compute"]
    assert totals(kernels, "name", "events") == {"add": 15, "twice": 6}
    assert anomalies(opencl) == {}


def test_work_belongs_to_the_ranges_around_it(opencl):
    events = {module: count for (module, _), count in layers("events", opencl).items()}
    assert events == {"step": 10, "step/encoder": 15, "step/head": 5, "copies": 13, "never awaited": 1}
    counts = ranges(opencl)
    assert [counts[name] for name in ("step", "encoder", "head", "copies")] == [5, 5, 5, 1]


def test_copies_have_their_direction_and_size(opencl):
    assert set(select("direction events bytes", "copies", opencl)) == {
        ("h2d", 7, 5 * 1024 + 2 * 64),
        ("d2h", 7, 5 * 1024 + 2 * 64),
        ("d2d", 6, 6 * 64),
        ("fill", 3, 3 * 64),
    }


def test_every_form_of_range(nvtx, record):
    path, _ = record(build("unmodified_nvtx.c", nvtx))
    assert ranges(path) == {"ascii": 1, "wide é层": 1, "event": 1, "registered": 1, "deep": 300, "started": 100}
    assert "different domains cross" in str(answer("check", path))


def test_ranges_with_payloads(nvtx, record):
    path, _ = record(build("unmodified_nvtx_payloads.c", nvtx))
    named = dict.fromkeys(("(unnamed)", "pointer", "embedded", "registered", "started", "attached"), 1)
    assert ranges(path) == {"core": 4, "the schema": 2, **named}
    assert anomalies(path) == {"recorder_note": 1} and "nvtxEventSubmit" in str(answer("check", path))


def test_children_are_recorded_whether_forked_or_run(nvtx, record):
    path, done = record("sh", "-c", 'cd / && "$0" fork && "$0" fork', build("unmodified_nvtx.c", nvtx))
    assert "6 processes" in done.stderr
    assert ranges(path) == {"parent": 4, "child": 4}


@pytest.mark.parametrize(
    ("source", "argument", "why"),
    [("unmodified_nvtx.c", "mark", "began no range"), ("unmodified_opencl.c", "idle", "ran no kernel")],
)
def test_says_why_nothing_was_recorded(nvtx, record, source, argument, why):
    path, done = record(build(source, nvtx, *(["-lOpenCL"] if "opencl" in source else [])), argument)
    assert why in done.stderr and not path.exists()


@pytest.mark.parametrize("source", ["unmodified_nvtx.c", "unmodified_nvtx_payloads.c", "unmodified_opencl.c"])
def test_the_programs_pass_the_linter(nvtx, source):
    assert_tidy(source, nvtx)
