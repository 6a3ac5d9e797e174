"""The recorder's scenarios, with the recorder itself, under ThreadSanitizer."""

import os
import re
import subprocess

import pytest

from support.cli import ROOT
from support.programs import with_fixed_addresses

SOURCES = sorted((ROOT / "tests" / "programs").glob("scenarios*.c"))
# One never ends, and ThreadSanitizer cannot follow threads that start after a fork. The third closes the recorder's
# descriptor under it on purpose, which is the program's race.
UNFIT = {"awaits_kill", "forked", "descriptors_closed_often"}
SCENARIOS = [
    name for source in SOURCES for name in re.findall(r'\{"(\w+)", \1\}', source.read_text()) if name not in UNFIT
]


@pytest.fixture(scope="module")
def player(tmp_path_factory):
    program = tmp_path_factory.mktemp("tsan") / "scenarios"
    flags = ["-std=gnu17", "-D_GNU_SOURCE", "-O1", "-g", "-fsanitize=thread", f"-I{ROOT}/include", f"-I{ROOT}/src"]
    sources = [*SOURCES, *sorted((ROOT / "src" / "record").rglob("*.c"))]
    subprocess.run([os.environ.get("CC", "cc"), *flags, *sources, "-pthread", "-ldl", "-o", program], check=True)
    return with_fixed_addresses(program)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_no_data_race(player, tmp_path, scenario):
    env = {**os.environ, "TSAN_OPTIONS": "atexit_sleep_ms=0"}
    done = subprocess.run([*player, scenario], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and not done.stderr, done.stderr
