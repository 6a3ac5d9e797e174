"""What `make install` puts in place is enough to build against, and to use."""

import os
import shutil
import subprocess

import pytest

from support.cli import BINARY, EXAMPLE, run

PROGRAM = """
#include <opledger/opledger.h>
#include <opledger/record.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    opl_run *run;
    opl_table *table;
    opl_begin(OPL_OP, opl_intern("linked"));
    opl_end();
    if (argc < 2 || opl_open(&run, (const char *const *)argv + 1, 1, NULL, NULL) ||
        opl_ask(&table, run, "steps", NULL, NULL))
        return 1;
    printf("%zu steps", opl_table_rows(table));
    return 0;
}
"""


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if "OPL_SANITIZE:STRING=address" in (BINARY.parent / "CMakeCache.txt").read_text():
        pytest.skip("a sanitized build is not for installing")
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BINARY.parent, "--prefix", folder)
    (folder / "main.c").write_text(PROGRAM)
    return folder


def test_a_program_builds_through_pkg_config(prefix):
    (pc,) = prefix.rglob("opledger.pc")
    environment = os.environ | {"PKG_CONFIG_PATH": str(pc.parent), "LD_LIBRARY_PATH": str(pc.parent.parent)}
    flags = output_of("pkg-config", "--cflags", "--libs", "opledger", "opledger_record", env=environment).split()
    output_of("cc", "main.c", "-o", "main", *flags, cwd=prefix)
    assert output_of(prefix / "main", EXAMPLE, env=environment) == "5 steps"


def test_a_program_builds_through_cmake(prefix):
    (prefix / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_package(opledger 0.1 REQUIRED)\n"
        "add_executable(user main.c)\ntarget_link_libraries(user opledger::opledger opledger::record)\n"
    )
    output_of("cmake", "-S", prefix, "-B", prefix / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", prefix / "build")
    assert output_of(prefix / "build/user", EXAMPLE) == "5 steps"


def test_the_command_and_its_man_page_are_installed(prefix):
    assert output_of(prefix / "bin/opledger", "--version") == run("--version").stdout
    page = (prefix / "share/man/man1/opledger.1").read_text()
    assert "\\fBlayers\\fR" in page and "\\-\\-step-range" in page


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("opledger lay", "layers"),
        ("opledger diff --fail", "--fail-above --fail-unsure"),
        ("opledger ops --format c", "csv"),
    ],
)
def test_bash_completes(prefix, tmp_path, line, expected):
    words = line.split()
    script = (
        f"source {prefix}/share/bash-completion/completions/opledger; COMP_WORDS=({line}); COMP_CWORD={len(words) - 1};"
        f'_opledger opledger {words[-1]} {words[-2]}; echo "${{COMPREPLY[@]}}"'
    )
    assert output_of("bash", "-c", script, cwd=tmp_path).strip() == expected


def test_zsh_completes(prefix):
    if not shutil.which("zsh"):
        pytest.skip("needs zsh")
    script = (
        'compadd() { print -- "${@:2}" }; _files() { }; words=(opledger diff --f); CURRENT=3; PREFIX=--f;'
        f"complete() {{ source {prefix}/share/zsh/site-functions/_opledger }}; complete"
    )
    assert "--fail-above" in output_of("zsh", "-fc", script).split()
