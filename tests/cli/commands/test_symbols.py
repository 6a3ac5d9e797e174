"""A program that links the library meets no name of ours but the public ones."""

import subprocess

import pytest

from support.cli import BINARY

# The sanitizers add their own.
TOOLCHAIN = ("__asan", "__odr_asan", "__ubsan")


def defined_symbols(library, *options):
    listing = subprocess.check_output(["nm", *options, "--defined-only", BINARY.parent / library], text=True)
    symbols = [line.split() for line in listing.splitlines()]
    # Type A marks a version node, which names no code or data.
    return [fields[2] for fields in symbols if len(fields) == 3 and fields[1] != "A"]


@pytest.mark.parametrize(("library", "table"), [("libopledger.a", "--extern-only"), ("libopledger.so", "--dynamic")])
def test_only_opl_symbols_are_exported(library, table):
    names = defined_symbols(library, table)
    assert names
    assert [name for name in names if not name.startswith(("opl_", *TOOLCHAIN))] == []


@pytest.mark.parametrize("library", ["libopledger", "libopledger_record"])
def test_the_shared_library_has_every_public_function_under_a_version(library):
    static = defined_symbols(f"{library}.a", "--extern-only")
    shared = defined_symbols(f"{library}.so", "--dynamic", "--with-symbol-versions")
    versioned = {name.partition("@@OPLEDGER_")[0] for name in shared if "@@OPLEDGER_" in name}
    assert versioned == {name for name in static if name.startswith("opl_")}
