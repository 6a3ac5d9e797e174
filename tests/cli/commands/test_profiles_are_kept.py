"""No command replaces a profile with another kind of file."""

import gzip
import os
import pickle
import shutil
import subprocess

import pytest

from support.cli import BINARY, ROOT, run
from support.exports import export, source, training
from support.kineto import Trace

SAMPLES = ROOT / "tests" / "samples"
FORMATS = ("perfetto", "chrome", "folded", "sqlite", "xlsx", "tvm", "html", "digest")
TEXTS = {
    "bare array": b'[{"ph": "X", "cat": "cpu_op", "name": "a", "pid": 1, "tid": 1, "ts": 1, "dur": 1}]',
    "tvm json": b'{"calls":[{"Name":{"string":"dense"},"Duration (us)":{"microseconds":1.5}}]}',
    "tvm csv": b"Name,Duration (us),Percent,Count,Argument Shapes\ndense,1.5,100,1,\n",
    "nsight report": b"NVIDIA Tegra Profiler Report 1\n",
    "memory snapshot": pickle.dumps({"segments": [], "device_traces": []}),
    "xplane": b"\n\x11\x08\x02\x12\x0d/device:TPU:0",
    "rocprof json": b'{"rocprofiler-sdk-tool":[{"metadata":{}}]}',
    "rocprof csv": b'"Kind","Kernel_Name","Start_Timestamp","End_Timestamp"\n"KERNEL_DISPATCH","gemm",1,2\n',
}
PROFILES = ("kineto", "gzip", "utf-16", "cut off", "nsight", "ascend", "recording", "digest", *TEXTS)


def profile_bytes(name, folder):
    if name in ("nsight", "ascend"):
        with open(source(name, folder), "rb") as file:
            return file.read()
    text = training(Trace()).text()
    return {
        "kineto": text,
        "gzip": gzip.compress(text),
        "utf-16": text.decode().encode("utf-16"),
        "cut off": gzip.compress(text)[:-200],
        "recording": (SAMPLES / "recording-v1.opl").read_bytes(),
        "digest": (SAMPLES / "digest-v1.opld").read_bytes(),
        **TEXTS,
    }[name]


@pytest.mark.parametrize("name", PROFILES)
def test_every_command_leaves_a_profile_alone(trace, tmp_path, name):
    (tmp_path / "other").mkdir()
    given, kept = training(trace).write(), tmp_path / "kept"
    kept.write_bytes(before := profile_bytes(name, tmp_path / "other"))
    commands = [("export", "--to", to, "-o", kept, given) for to in FORMATS if to != name]
    commands += [("report", "-o", kept, given), ("diff", "-o", kept, given, given)]
    if name != "recording":
        commands.append(("record", "-o", kept, "--", "echo", "ran"))
    for command in commands:
        done = run(*command, status=1)
        assert "never replaced by another kind of file" in done.stderr and not done.stdout, command
        assert kept.read_bytes() == before


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("to", FORMATS)
def test_an_export_replaces_its_own_earlier_output(trace, tmp_path, to, suffix):
    path = tmp_path / f"out{suffix}"
    run("export", "--to", to, "-o", path, training(trace))
    first = path.stat().st_ino
    run("export", "--to", to, "-o", path, trace)
    assert path.stat().st_ino != first


def test_what_holds_no_profile_is_replaced(trace, tmp_path):
    path = tmp_path / "out"
    for old in ("", "notes", run("steps", "--format", "json", training(trace)).stdout):
        path.write_text(old)
        run("report", "-o", path, trace)
        assert path.read_text().startswith("<!doctype html>")


def test_a_recording_replaces_a_recording(tmp_path):
    path = shutil.copy(SAMPLES / "recording-v1.opl", tmp_path)
    twice = f'cat "{path}" "{path}" > "$OPLEDGER_RECORD_FOLDER/1.opl"'
    run("record", "-o", path, "--", "sh", "-c", twice)
    assert os.path.getsize(path) == 2 * (SAMPLES / "recording-v1.opl").stat().st_size


@pytest.mark.parametrize("to", ["html", "chrome"])
def test_standard_input_is_an_input(trace, tmp_path, to):
    path = export("chrome", tmp_path, training(trace))
    before = path.read_bytes()
    with path.open() as file:
        command = [BINARY, "export", "--to", to, "--steps", "1", "-o", path, "-"]
        done = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert (done.returncode, "is an input" in done.stderr, path.read_bytes()) == (1, True, before)
