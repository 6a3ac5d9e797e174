"""A user without sudo, and with conda, runs the README's commands and builds the wheel for other machines.

Root becomes `nobody` for this. What is tested is the installing, so the compiler does not optimise.
"""

import json
import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from support.cli import EXAMPLE, ROOT, rows
from support.installing import attempt, copy_sources, output, path_with_only, succeeded

CONDA = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
pytestmark = pytest.mark.skipif(not CONDA, reason="needs conda, mamba or micromamba")

# What a cluster's login node has. It lacks sudo, apt, a compiler and CMake.
PLAIN_PROGRAMS = """awk basename bash cat chmod cp cut dirname env grep gzip head id ln ls make mkdir mv nproc printenv
    rm sed sh sleep sort tail touch tr true uname"""


class Newcomer:
    """A user with an empty home, but for a copy of the sources."""

    def __init__(self, home):
        self.home, self.clone = home, copy_sources(home / "opledger")
        self.plain_path = path_with_only(home / "plain", PLAIN_PROGRAMS.split())
        self.conda_path = path_with_only(home / "conda", [CONDA])
        self.identity = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            subprocess.run(["chown", "-hR", f"{nobody.pw_uid}:{nobody.pw_gid}", home], check=True)

    def attempt(self, *command, path, **env):
        env |= {"HOME": self.home, "PATH": os.pathsep.join(map(str, path)), "TMPDIR": "/tmp"}
        return attempt(*command, cwd=self.clone, env=env, **self.identity)

    def make(self, *words):
        path = (self.plain_path, self.conda_path)
        return self.attempt("make", *words, "CMAKE_FLAGS=-DCMAKE_BUILD_TYPE=None", path=path)


@pytest.fixture(scope="module")
def user():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="opledger-user-", dir="/tmp") as home:
        newcomer = Newcomer(Path(home))
        if newcomer.attempt(
            "sh", "-c", f"{CONDA} --version", path=[newcomer.plain_path, newcomer.conda_path]
        ).returncode:
            pytest.skip(f"only root may run this {CONDA}")
        yield newcomer


def test_without_conda_one_line_says_how(user):
    done = user.attempt("make", "demo", "CONDA_FOLDER=absent", path=[user.plain_path], MAMBA_EXE="", CONDA_EXE="")
    advice, makes_own_line = done.stderr.splitlines()
    assert "micromamba on PATH" in advice and "libzstd-devel" in advice and "Error 1" in makes_own_line


def test_make_demo_shows_the_answer_and_little_else(user):
    done = user.make("demo")
    before_answer, answer = succeeded(done).split("build/opledger", 1)
    assert "Transformer_0" in answer
    assert len((before_answer + done.stderr).splitlines()) <= 3, before_answer + done.stderr


def test_make_test_passes(user):
    """With all the C tests, and those of the command that use the compiler or a library that conda lacks."""
    chosen = "tests/cli/commands/test_install.py tests/cli/commands/test_symbols.py tests/cli/export/test_exports.py"
    report = succeeded(user.make("test", f"TESTS={chosen}"))
    assert "100% tests passed" in report and re.search(r"\d+ passed", report.splitlines()[-1])


def test_a_missing_library_costs_only_its_feature(user):
    succeeded(user.make())
    done = attempt(user.clone / "build/opledger", "export", "--to", "xlsx", "-o", "a.xlsx", EXAMPLE, cwd=user.home)
    assert done.returncode == 1 and "without libxlsxwriter" in done.stderr and not (user.home / "a.xlsx").exists()


# ---- The wheel and the static command ----


@pytest.fixture(scope="module")
def dist(user):
    if not shutil.which("apt-get"):
        pytest.skip("needs Debian or Ubuntu")
    succeeded(user.attempt("make", "portable", path=[user.conda_path, os.defpath], CFLAGS="-O0"))
    return user.clone / "build/dist"


@pytest.fixture(scope="module")
def tools(dist):
    """The conda environment that built it, which has conda's Python, auditwheel and glibc 2.28."""
    return dist.parent / "portable/conda"


@pytest.fixture(scope="module")
def venv(dist, tools, tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    output(tools / "bin/python", "-m", "venv", "--without-pip", folder, cwd=folder)
    (wheel,) = dist.glob("*.whl")
    output(tools / "bin/pip", "--python", "bin/python", "install", "--no-index", wheel, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def old_glibc(tools):
    """What to put before a command to run it as on RHEL 8."""
    (loader,) = tools.glob("*/sysroot/lib64/ld-2.28.so")
    return loader, "--library-path", loader.parent


def test_auditwheel_accepts_it_and_it_holds_no_library_but_ours(dist, tools):
    (wheel,) = dist.glob("opledger-*-py3-none-manylinux_2_28_*.whl")
    verdict = " ".join(output(tools / "bin/auditwheel", "show", wheel, cwd=dist).split())
    assert int(re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)', verdict)[1]) <= 28
    with zipfile.ZipFile(wheel) as archive:
        names = [Path(name).name for name in archive.namelist()]
    assert [name for name in names if ".so" in name and not name.startswith("libopledger")] == []
    assert "THIRD-PARTY.txt" in names


def test_its_command_runs_the_main_job_under_glibc_2_28(venv, old_glibc):
    answer = output(*old_glibc, venv / "bin/opledger", "layers", "--format", "json", EXAMPLE, cwd=venv)
    assert json.loads(answer)["rows"] == rows("layers", EXAMPLE)


@pytest.mark.parametrize("modules", ["opledger, ssl, sqlite3, lzma", "ssl, sqlite3, lzma, opledger"])
def test_its_package_runs_the_main_job_under_glibc_2_28_beside_condas_ssl(venv, tools, old_glibc, modules):
    script = f"""
import os, sys, {modules}
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
ssl.create_default_context()
assert all("{tools}" in line for line in open("/proc/self/maps") if "libcrypto" in line)
print(opledger.load(sys.argv[1]).layers().to_json())
"""
    loader, option, glibc = old_glibc
    # Run through the loader, Python takes its own folder to be the venv's, and would miss conda's libraries.
    answer = output(loader, option, f"{glibc}:{tools}/lib", venv / "bin/python", "-c", script, EXAMPLE, cwd=venv)
    assert json.loads(answer)["rows"] == rows("layers", EXAMPLE)


def test_condas_python_imports_ssl_after_it(venv):
    output("bin/python", "-c", "import opledger, ssl; ssl.create_default_context()", cwd=venv)


def test_its_attach_module_is_found_and_loads_under_glibc_2_28(venv, old_glibc):
    module = output("bin/opledger", "record", "-o", "run.opl", "--", "printenv", "NVTX_INJECTION64_PATH", cwd=venv)
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).InitializeInjectionNvtx2"
    output(*old_glibc, venv / "bin/python", "-c", script, module.strip(), cwd=venv)


def test_the_static_command_needs_no_other_file(dist, tmp_path):
    shutil.copy(dist / "opledger", tmp_path)
    assert "INTERP" not in output("readelf", "--program-headers", "opledger", cwd=tmp_path)
    answer = output("./opledger", "layers", "--format", "json", EXAMPLE, cwd=tmp_path)
    assert json.loads(answer)["rows"] == rows("layers", EXAMPLE)


def test_the_static_command_has_every_library(dist, tmp_path):
    """The tests of what uses SQLite, libxlsxwriter, the decoders and the demangler pass on it, and none is left out."""
    chosen = ("export/test_exports.py", "read/test_utf16.py", "read/test_damage.py")
    command = (sys.executable, "-m", "pytest", "--basetemp", tmp_path, "-k", "not recording", *chosen)
    report = output(*command, cwd=ROOT / "tests/cli", env={"OPLEDGER": dist / "opledger"})
    assert "libxlsxwriter" not in report
