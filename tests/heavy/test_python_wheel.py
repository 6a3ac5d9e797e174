"""A wheel and a git URL each install into a clean environment, and run the main job outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from support.cli import EXAMPLE, ROOT, rows

# What is tested is the packaging, so the compiler need not optimise.
PIP_OPTIONS = ("--quiet", "--no-deps", "--config-settings=cmake.build-type=None")
LIBC = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.")


def output(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OPLEDGER", "PYTHON", "LD_"))}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def snapshot(folder):
    """A repository of the work tree as it is now, committed or not."""
    for name in output("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for words in (("init",), ("add", "."), (*identity, "commit", "-m", "Snapshot")):
        output("git", *words, cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def venv(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        output(sys.executable, "-m", "pip", "wheel", *PIP_OPTIONS, "--wheel-dir", home, ROOT, cwd=home)
        (source,) = home.glob("opledger-*-py3-none-linux_*.whl")
    else:
        source = f"git+file://{snapshot(home / 'repository')}"
    output(sys.executable, "-m", "venv", "venv", cwd=home)
    output("venv/bin/pip", "install", "--no-cache-dir", *PIP_OPTIONS, source, cwd=home)
    return home / "venv"


def test_the_main_job(venv):
    expected = rows("layers", EXAMPLE)
    assert json.loads(output("bin/opledger", "layers", "--format", "json", EXAMPLE, cwd=venv))["rows"] == expected
    script = "import opledger, sys; print(opledger.load(sys.argv[1]).layers().to_json())"
    assert json.loads(output("bin/python", "-c", script, EXAMPLE, cwd=venv))["rows"] == expected


def test_it_needs_only_the_c_library(venv):
    (package,) = venv.glob("lib/*/site-packages/opledger")
    assert (package / "py.typed").exists()
    found = {}
    for name in (
        "bin/opledger",
        "lib/libopledger.so",
        "lib/libopledger_record.so",
        "lib/opledger/libopledger_attach.so",
    ):
        for library, place in re.findall(r"(\S+) => (\S+)", output("ldd", package / name, cwd=venv)):
            assert LIBC.match(library) or place.startswith(str(package)), (name, library, place)
            found[library] = place
    assert any(library.startswith("libxlsxwriter") for library in found)


def test_the_scheduler_option_uses_this_environments_python(venv):
    env = {"PATH": os.defpath}
    command = [venv / "bin/opledger", "--scheduler", "", EXAMPLE]
    done = subprocess.run(command, env=env, cwd=venv, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and f"'opledger[dask]'` in {venv}/bin/python" in done.stderr
