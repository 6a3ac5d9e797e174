"""Plays the scenarios of tests/programs/scenarios*.c."""

import subprocess

from support.cli import select
from support.programs import PROGRAMS, build

PARTS = tuple(sorted(PROGRAMS.glob("scenarios_*.c")))


def player():
    return build("scenarios.c", *PARTS)


def play(name, folder):
    """Play to a clean end in `folder`, where the recordings land, and give the numbers that it prints."""
    done = subprocess.run([player(), name], cwd=folder, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return [int(word) for word in done.stdout.split()]


def recording(name, folder):
    """The file of a scenario's capture `a`."""
    play(name, folder)
    return folder / "a.opl"


def calls(*args):
    """{op: calls}"""
    return dict(select("op calls", "ops", *args))
