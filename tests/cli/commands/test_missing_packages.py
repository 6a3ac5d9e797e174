"""A build on a machine that lacks things names them all at once, with the command that installs them."""

import shutil

import pytest

from support.cli import ROOT
from support.installing import attempt, path_with_only

TOOLS = ("awk", "cmake", "dirname", "make", "sh", "uname")


def configure(tmp_path, *flags, installer=None):
    """With no compiler, and only the headers and libraries that are in `tmp_path`/root."""
    path = path_with_only(tmp_path / "bin", TOOLS)
    if installer:
        (path / installer).symlink_to(shutil.which("true"))
    hidden = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")]
    command = ("cmake", "-S", ROOT, "-B", "build", f"-DCMAKE_FIND_ROOT_PATH={tmp_path}/root", *hidden, *flags)
    done = attempt(*command, cwd=tmp_path, env={"PATH": path, "CC": "absent"})
    assert done.returncode == 1 and done.stderr.count("CMake Error") == 1, done.stderr
    return " ".join(done.stderr.split())


def pretend_installed(tmp_path, library, header, content=""):
    for name, text in ((f"lib/lib{library}.so", ""), (f"include/{header}", content)):
        (tmp_path / "root/usr" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "root/usr" / name).write_text(text)


@pytest.mark.parametrize(
    ("installer", "command"),
    [
        (
            "apt-get",
            "sudo apt-get install build-essential zlib1g-dev libzstd-dev liblzma-dev libsqlite3-dev libiberty-dev",
        ),
        ("dnf", "sudo dnf install gcc make zlib-devel libzstd-devel xz-devel sqlite-devel binutils-devel"),
        (None, "conda install -c conda-forge gcc=14 binutils make cmake zlib zstd liblzma-devel libsqlite isa-l"),
    ],
)
def test_all_is_named_at_once(tmp_path, installer, command):
    message = configure(tmp_path, installer=installer)
    assert "without: a C compiler, zlib, libzstd, liblzma, SQLite 3.36 or later, libiberty." in message
    assert command in message


def test_what_is_there_is_not_named(tmp_path):
    pretend_installed(tmp_path, "zstd", "zstd.h")
    pretend_installed(tmp_path, "sqlite3", "sqlite3.h", "#define SQLITE_VERSION_NUMBER 3036000\n")
    assert "without: a C compiler, zlib, liblzma, libiberty, cmocka." in configure(tmp_path, "-DOPL_TESTS=ON")


def test_the_sqlite_of_rhel_8_is_too_old_so_only_conda_is_offered(tmp_path):
    pretend_installed(tmp_path, "sqlite3", "sqlite3.h", "#define SQLITE_VERSION_NUMBER 3026000\n")
    message = configure(tmp_path, installer="dnf")
    assert "SQLite 3.36 or later" in message and "conda install" in message and "dnf install" not in message
