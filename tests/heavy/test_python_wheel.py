"""What pip builds from a git URL, with the system's libraries, runs outside the checkout and shadows none of them.

test_without_root.py has the wheel for other machines.
"""

import json
import os
import re
import sys

import pytest

from support.cli import EXAMPLE, rows
from support.installing import attempt, copy_sources, output

# What is tested is the packaging, so the compiler need not optimise.
PIP_OPTIONS = ("--quiet", "--no-deps", "--config-settings=cmake.build-type=None")
LIBC = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.")


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    home = tmp_path_factory.mktemp("git")
    repository = copy_sources(home / "repository")
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for words in (("init",), ("add", "."), (*identity, "commit", "-m", "Snapshot")):
        output("git", *words, cwd=repository)
    output(sys.executable, "-m", "venv", "venv", cwd=home)
    output("venv/bin/pip", "install", "--no-cache-dir", *PIP_OPTIONS, f"git+file://{repository}", cwd=home)
    return home / "venv"


def test_the_main_job(venv):
    expected = rows("layers", EXAMPLE)
    for command in (["bin/opledger"], ["bin/python", "-m", "opledger"]):
        assert json.loads(output(*command, "layers", "--format", "json", EXAMPLE, cwd=venv))["rows"] == expected
    script = "import opledger, sys; print(opledger.load(sys.argv[1]).layers().to_json())"
    assert json.loads(output("bin/python", "-c", script, EXAMPLE, cwd=venv))["rows"] == expected


def test_it_needs_only_the_c_library_and_copies_under_names_of_its_own(venv):
    (package,) = venv.glob("lib/*/site-packages/opledger")
    assert (package / "py.typed").exists()
    found = set()
    for file in (venv / "bin/opledger", package / "bin/opledger", *package.rglob("libopledger*.so")):
        for library, place in re.findall(r"(\S+) => (\S+)", output("ldd", file, cwd=venv)):
            if not LIBC.match(library):
                assert "-opledger.so" in library and place.startswith(str(venv)), (file, library, place)
                found.add(library)
    assert any(library.startswith("libsqlite3") for library in found)


def test_importing_it_takes_no_name_that_the_host_may_want(venv):
    script = """
import ctypes, os
def is_loaded(name):
    try:
        return bool(ctypes.CDLL(name, os.RTLD_NOLOAD))
    except OSError:
        return False
names = [name for name in ("libcrypto.so.3", "libsqlite3.so.0", "libzstd.so.1") if not is_loaded(name)]
import opledger
assert names and not any(map(is_loaded, names)), names
"""
    output("bin/python", "-c", script, cwd=venv)


def test_the_command_is_the_executable_and_finds_the_attach_module(venv, tmp_path):
    assert (venv / "bin/opledger").read_bytes().startswith(b"\x7fELF")
    (tmp_path / "opledger").symlink_to(venv / "bin/opledger")  # as pipx does
    module = output("./opledger", "record", "-o", "run.opl", "--", "printenv", "NVTX_INJECTION64_PATH", cwd=tmp_path)
    assert module == f"{venv}/lib/opledger/libopledger_attach.so\n"


def test_the_scheduler_option_uses_this_environments_python(venv):
    done = attempt("bin/opledger", "--scheduler", "", EXAMPLE, cwd=venv, env={"PATH": os.defpath})
    assert done.returncode == 1 and f"'opledger[dask]'` in {venv}/bin/python" in done.stderr
