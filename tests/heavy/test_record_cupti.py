"""The module against NVIDIA's own headers and libraries from PyPI, and against a GPU where there is one."""

import ctypes
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.cli import BINARY, ROOT, anomalies, layers, rows, run
from support.cupti import Tape
from support.programs import PROGRAMS

# The first and last release of each layout, and the one that the tapes came from.
RELEASES = ("12.0.146", "12.6.80", "12.8.90", "12.9.79", "13.0.85", "13.5.76")
KINDS = ("Kernel", "Memcpy", "MemcpyPtoP", "Memset", "API", "CudaEvent", "Synchronization", "Device")


def installed(*requirements):
    """A folder of its own for each, since the releases would overwrite each other. It is kept for the next run."""
    folder = BINARY.parent / "nvidia-wheels" / requirements[0]
    if not folder.exists():
        partial = folder.with_name(f"partial-{folder.name}")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
        subprocess.run([*pip, "--upgrade", "--target", partial, *requirements], check=True)
        partial.rename(folder)
    return folder


def file_of(release, pattern):
    package = "nvidia-cuda-cupti-cu12" if release.startswith("12") else "nvidia-cuda-cupti"
    return next(installed(f"{package}=={release}").rglob(pattern))


def has_driver():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


@pytest.mark.parametrize("release", RELEASES)
def test_the_declarations_are_nvidias(release):
    header = file_of(release, "cupti_activity.h")
    cuda = next(installed("nvidia-cuda-runtime==13.0.96", "nvidia-cuda-crt==13.0.88").rglob("cuda.h"))
    command = [
        os.environ.get("CC", "cc"),
        "-fsyntax-only",
        f"-I{ROOT}/src",
        f"-isystem{header.parent}",
        f"-isystem{cuda.parent}",
    ]
    for kind in KINDS:
        numbers = re.findall(rf"\}} CUpti_Activity{kind}(\d*);", header.read_text())
        command.append(f"-D{kind.upper()}=CUpti_Activity{kind}{max(numbers, key=lambda digits: int(digits or 0))}")
    done = subprocess.run([*command, PROGRAMS / "cupti_layouts.h"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("release", RELEASES)
def test_the_real_library_without_a_gpu(tmp_path, release):
    """Only a library that has every function and a known version gets as far as the first call, which needs a driver.
    The newest needs one even to tell its version, so its functions are looked up here too."""
    if has_driver():
        pytest.skip("this machine has a GPU")
    library = file_of(release, "libcupti.so*")
    needed = re.findall(r"^    NEEDED\((\w+),", (ROOT / "src/attach/cuda/cupti.h").read_text(), re.MULTILINE)
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert needed and not [name for name in needed if not re.search(rf" cupti{name}\b", exported)]

    tape = Tape().start()
    with tape.range("layer"):
        tape.add("say", "unharmed")
    tape.add("fork")
    path, done = tape.play(tmp_path, env={"OPLEDGER_CUPTI": str(library)}, is_loaded=False)
    first_failure = "cuptiGetVersion" if release == "13.5.76" else "cuptiActivityRegisterTimestampCallback"
    assert done.stdout == "unharmed\n" and len(done.stderr.splitlines()) == 2 and f"{first_failure} gave" in done.stderr
    assert ("layer", "forward") in layers("host_ns", path) and anomalies(path)["recorder_note"] == 1


def test_a_gpu(tmp_path):
    if not has_driver() or not shutil.which("nvcc"):
        pytest.skip("needs an NVIDIA GPU and nvcc")
    program, path = tmp_path / "program", tmp_path / "run.opl"
    subprocess.run(["nvcc", "-arch=native", PROGRAMS / "cuda_graph.cu", "-ldl", "-o", program], check=True)
    run("record", "-o", path, "--", program)
    events = layers("events", "--step-range", "step", path)
    assert events == {("encoder", "forward"): 5, ("decoder/attention", "forward"): 5, ("decoder/mlp", "forward"): 10}
    assert "encoder" in {row["module"] for row in rows("path", "--step-range", "step", path)}
