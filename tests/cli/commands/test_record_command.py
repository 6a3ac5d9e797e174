"""`opledger record` as a wrapper around a command. The heavy suite has real NVTX and OpenCL programs."""

import os
import shutil
import signal
import subprocess

import pytest

from support.cli import BINARY, ROOT, rows, run, select
from support.programs import build

SAMPLE = ROOT / "tests" / "samples" / "recording-v1.opl"
LEAVE_SAMPLE = f'cp "{SAMPLE}" "$OPLEDGER_RECORD_FOLDER/1.opl"'


@pytest.fixture
def output(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "run.opl"


def record(output, script, **options):
    return run("record", "-o", output, "--", "sh", "-c", script, **options)


def files_beside(output):
    return sorted(path.name for path in output.parent.rglob("*") if path.name != "tmp")


def test_streams_and_status_pass_through(output):
    done = record(output, f"cat; echo warning >&2; {LEAVE_SAMPLE}; exit 7", stdin=b"input", status=7)
    assert done.stdout == "input" and done.stderr.startswith("warning\n")
    assert rows("ops", output) == rows("ops", SAMPLE)
    assert files_beside(output) == ["run.opl"]


def test_arguments_meet_no_shell(output):
    assert run("record", "-o", output, "--", "echo", "$HOME *", "-o", "--").stdout == "$HOME * -o --\n"


def test_nothing_recorded_says_why_and_keeps_the_old_file(output):
    output.write_text("old")
    message = record(output, "true").stderr
    assert all(words in message for words in ("neither NVTX nor", "torch.profiler", "Nsight Systems"))
    assert output.read_text() == "old" and files_beside(output) == ["run.opl"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_dies_as_the_command_did_having_written_the_file(output, number):
    record(output, f"{LEAVE_SAMPLE}; kill -{int(number)} $$", status=-number)
    assert output.read_bytes() == SAMPLE.read_bytes()


def test_signals_reach_the_command(output):
    script = "trap 'exit 9' TERM; echo ready; for i in $(seq 600); do sleep 0.05; done"
    with subprocess.Popen(
        [BINARY, "record", "-o", output, "--", "sh", "-c", script], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(60) == 9


def test_other_opencl_layers_stay(output):
    done = record(output, "echo $OPENCL_LAYERS", env={"OPENCL_LAYERS": "other.so"})
    assert done.stdout == f"{BINARY.parent}/libopledger_attach.so:other.so\n"


@pytest.mark.parametrize(("name", "status"), [("absent", 127), ("tmp", 126)])
def test_command_that_cannot_run(output, name, status):
    assert "cannot run" in run("record", "-o", output, "--", output.parent / name, status=status).stderr
    assert files_beside(output) == []


@pytest.mark.parametrize("name", ["absent/run.opl", "tmp", "pipe"])
def test_bad_output_is_found_before_the_command_runs(output, name):
    os.mkfifo(output.parent / "pipe")
    done = record(output.parent / name, "echo ran", status=1)
    assert "cannot be written" in done.stderr and not done.stdout


def test_recordings_are_kept_if_the_output_fails(output):
    done = record(output, f'{LEAVE_SAMPLE}; mkdir "{output}"', status=1)
    (kept,) = output.parent.glob("tmp/*/1.opl")
    assert str(kept.parent) in done.stderr and not list(output.parent.glob("run.opl.*"))


def test_needs_a_file_and_a_command(output):
    assert "-o" in run("record", "--", "true", status=2).stderr
    run("record", "-o", output, status=2)


def test_finds_an_installed_module(output):
    for folder in ("bin", "lib/opledger"):
        (output.parent / folder).mkdir(parents=True)
    command = [shutil.copy(BINARY, output.parent / "bin"), "record", "-o", output, "--", "true"]
    assert b"libopledger_attach.so is not in" in subprocess.run(command, capture_output=True).stderr
    shutil.copy(BINARY.parent / "libopledger_attach.so", output.parent / "lib/opledger")
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_module_exports_only_its_entry_points():
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", BINARY.parent / "libopledger_attach.so"], text=True
    )
    assert set(listing.split()[2::3]) == {
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        "clGetLayerInfo",
        "clInitLayer",
        "clInitLayerWithProperties",
        "clDeinitLayer",
        "InitializeInjectionNvtxExtension",
    }


def test_an_opencl_loader_that_gives_its_layers_properties(output):
    run("record", "-o", output, "--", build("mock_opencl_loader.c"))
    assert select("name events device_ns", "kernels", output) == [("mock_kernel", 2, 2000)]
