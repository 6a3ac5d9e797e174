"""A new command does not take the place of a file or folder that has its name."""

import subprocess

import pytest

from support.cli import BINARY, ROOT
from support.programs import build


def parse(line, folder):
    sources = [ROOT / "src" / "cli" / f"{name}.c" for name in ("arguments", "options", "output", "progress")]
    library = (f"-L{BINARY.parent}", f"-Wl,-rpath,{BINARY.parent}", "-lopledger")
    parser = build("parse_arguments.c", f"-I{ROOT / 'src'}", *sources, *library)
    return subprocess.run([parser, *line.split()], cwd=folder, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("line", "meaning", "is_noted"),
    [
        ("hang", "summary hang", False),
        ("--rank 0 hang --format json", "summary hang", False),
        ("profile", "summary profile", False),
        ("profile other", "summary profile other", False),
        ("other hang", "summary other hang", False),
        ("-- hang other", "summary hang other", False),
        ("layers", "layers", False),
        ("layers hang", "layers hang", False),
        ("hang other", "hang other", True),
        ("hang hang", "hang hang", True),
        ("hang --raw", "hang", False),
        ("hang --help", "hang", False),
        ("help profile", "profile", False),
        ("profile -- other", "profile other", False),
        ("profile -o out other", "profile other", False),
        ("profile python other", "profile python other", False),
    ],
)
def test_beside_folders_with_the_names_of_commands(tmp_path, line, meaning, is_noted):
    for name in ("layers", "hang", "profile", "other"):
        (tmp_path / name).mkdir()
    done = parse(line, tmp_path)
    assert (done.stdout, "write ./hang" in done.stderr) == (meaning, is_noted)


@pytest.mark.parametrize("line", ["hang", "hang other", "profile", "profile other"])
def test_without_such_a_folder_the_word_is_the_command(tmp_path, line):
    (tmp_path / "other").mkdir()
    done = parse(line, tmp_path)
    assert (done.stdout, done.stderr) == (line, "")
