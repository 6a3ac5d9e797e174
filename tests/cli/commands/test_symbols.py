"""A program that links the library meets no name of ours but the public ones."""

import subprocess

import pytest

from support.cli import BINARY

# The sanitizers add their own.
TOOLCHAIN = ("__asan", "__odr_asan", "__ubsan")


@pytest.mark.parametrize(("library", "table"), [("libopledger.a", "--extern-only"), ("libopledger.so", "--dynamic")])
def test_only_opl_symbols_are_exported(library, table):
    listing = subprocess.check_output(["nm", table, "--defined-only", BINARY.parent / library], text=True)
    symbols = [line.split() for line in listing.splitlines()]
    # Type A marks a version node, which names no code or data.
    names = [fields[2] for fields in symbols if len(fields) == 3 and fields[1] != "A"]
    assert names
    assert [name for name in names if not name.startswith(("opl_", *TOOLCHAIN))] == []
