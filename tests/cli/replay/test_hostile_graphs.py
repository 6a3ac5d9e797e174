"""A stored graph with any values in it is replayed or refused, and never crashes or hangs."""

import math
import random
import struct
import subprocess

import pytest

from support.cli import run
from support.program import random_program, write_traces

WORDS = [struct.pack("<f", value) for value in (math.nan, math.inf, -math.inf, 4e18, -4e18, 9e18, -1, 1e-40)]
WORDS += [struct.pack("<I", value) for value in (0, 0, 1, 2, 3, 7, 2**31 - 1, 2**31, 2**32 - 1)]
COMMANDS = (["whatif"], ["path"], ["summary"], ["layers", "--critical"], ["whatif", "--step-time", "1ms", "--graphs"])


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The bytes of a digest of two ranks, and the offsets of the words in each section of its graphs."""
    folder = tmp_path_factory.mktemp("stored")
    run("digest", write_traces(folder / "run", random_program(1, 2), 2), "-o", folder / "run.opld")
    plain = subprocess.run(["zstd", "-dc", folder / "run.opld"], capture_output=True, check=True).stdout
    sections, at = [], 12
    while at < len(plain):
        end = plain.index(0, at)
        size, count = struct.unpack_from("<II", plain, end + 1)
        if plain.startswith(b"graph.", at):
            sections.append(range(end + 9, end + 9 + size * count, 4))
        at = end + 9 + size * count
    assert sections
    return plain, sections


@pytest.mark.parametrize("seed", range(10))
def test_changed_words(tmp_path, stored, seed):
    (plain, sections), chance, answered = stored, random.Random(seed), 0
    for command in COMMANDS * 4:
        content = bytearray(plain)
        for _ in range(chance.randint(1, 2)):
            at = chance.choice(chance.choice(sections))
            content[at : at + 4] = chance.choice(WORDS)
        (tmp_path / "changed.opld").write_bytes(content)
        done = run(*command, tmp_path / "changed.opld", status=None)
        assert done.returncode in (0, 1, 2), done.stderr
        assert not {"nan", "-nan", "inf"} & set(done.stdout.split())
        answered += done.returncode == 0
    assert answered
