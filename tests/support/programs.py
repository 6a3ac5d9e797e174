"""Compiles C programs against the recorder library that lies beside the opledger under test."""

import atexit
import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.cli import BINARY, ROOT

LIBRARY = BINARY.parent / "libopledger_record.a"
PROGRAMS = ROOT / "tests" / "programs"


@functools.cache
def sanitizer_flags():
    """What a program needs to link with the library, going by the runtime calls that the library makes."""
    code = LIBRARY.read_bytes()
    marks = {"address": b"__asan_", "undefined": b"__ubsan_", "thread": b"__tsan_"}
    used = [name for name, mark in marks.items() if mark in code]
    return (f"-fsanitize={','.join(used)}", "-fno-sanitize-recover=all") if used else ()


@functools.cache
def _folder():
    folder = tempfile.mkdtemp(prefix="opledger-programs-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def build(source, *flags):
    """The compiled program. A relative `source` is in tests/programs/ or, failing that, the repository's root."""
    path = PROGRAMS / source if (PROGRAMS / source).exists() else ROOT / source
    program = Path(tempfile.mkdtemp(dir=_folder())) / path.stem
    command = [os.environ.get("CC", "cc"), "-std=gnu17", "-D_GNU_SOURCE", "-O1", "-g", "-Wall", "-Wextra", "-Werror"]
    command += [*sanitizer_flags(), f"-I{ROOT / 'include'}", path, LIBRARY, *flags, "-pthread", "-ldl", "-o", program]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return program


def assert_tidy(source, *flags):
    """For the programs that `make lint` leaves out, because it lacks their headers."""
    command = ["clang-tidy", "--quiet", PROGRAMS / source, "--", "-std=gnu17", "-D_GNU_SOURCE", f"-I{ROOT}/include"]
    done = subprocess.run([*command, *flags], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr


def with_fixed_addresses(program):
    """Older ThreadSanitizers cannot start under the wider address randomisation of newer kernels."""
    if shutil.which("setarch") and subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0:
        return ["setarch", "-R", program]
    return [program]


def execute(program, *args, env=None):
    """Run a program to a clean end, and give its standard output. Status 77 skips the test, for the reason printed."""
    command = [program, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **(env or {})}, timeout=120)
    if done.returncode == 77:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0 and "Sanitizer" not in done.stderr, f"status {done.returncode}\n{done.stderr}"
    return done.stdout
