"""`opledger mcp` starts Python, or says in one line what is missing. tests/heavy/test_mcp.py talks to the server."""

import shutil
import subprocess
import sys

import pytest

from support.cli import BINARY, EXAMPLE, run


@pytest.fixture
def start(tmp_path):
    """Runs the command beside a folder named mcp, with a stand-in for Python that prints its last argument."""
    (tmp_path / "mcp").mkdir()
    shutil.copy(EXAMPLE, tmp_path / "mcp")
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\necho "serving for $3"\n')
    python.chmod(0o755)
    return lambda *words: subprocess.run(
        [BINARY, *words], cwd=tmp_path, env={"OPLEDGER_PYTHON": python}, input="", capture_output=True, text=True
    )


def test_alone_it_serves_even_beside_a_folder_of_its_name(start):
    done = start("mcp")
    assert done.stdout == f"serving for {BINARY}\n" and "write ./mcp" in done.stderr


@pytest.mark.parametrize("words", [("./mcp",), ("mcp", "--rank", "0"), ("mcp", EXAMPLE)])
def test_the_folder_can_still_be_read(start, words):
    assert "a step takes" in start(*words).stdout


def test_what_is_missing_is_said_in_one_line(tmp_path):
    (tmp_path / "opledger.py").write_text("raise ImportError('not here')")
    bare = run("mcp", env={"OPLEDGER_PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}, status=1)
    assert "pip install 'opledger[mcp]'" in bare.stderr and bare.stderr.count("\n") == 1 and not bare.stdout
    assert "OPLEDGER_PYTHON" in run("mcp", env={"OPLEDGER_PYTHON": str(tmp_path / "absent")}, status=1).stderr
    assert "no paths" in run("mcp", EXAMPLE, status=2).stderr
