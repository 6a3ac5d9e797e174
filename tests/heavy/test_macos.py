"""The command and the library compile and link for macOS, without a warning. Nothing here can run them."""

import os
import shutil

import pytest

from support.cli import BINARY, ROOT
from support.installing import output

MACH_O_FOR_ARM64 = bytes.fromhex("cffaedfe0c000001")


def test_the_analysis_builds_for_macos():
    if not any(map(shutil.which, ("micromamba", "mamba", "conda"))):
        pytest.skip("needs conda, mamba or micromamba")
    venvs = {"OPLEDGER_VENVS": os.environ.get("OPLEDGER_VENVS", "")}
    # Unless told otherwise, Zig's compiler adds checks and debugging information, which slow the build.
    flags = "CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS='-fno-sanitize=undefined -g0'"
    output("make", "macos", f"BUILD={BINARY.parent}", flags, cwd=ROOT, env=venvs)
    for name in ("opledger", "libopledger.dylib"):
        assert (BINARY.parent / "macos" / name).read_bytes().startswith(MACH_O_FOR_ARM64)
