"""UTF-16, as PowerShell's `>` writes it."""

import json
import random

import pytest

from support.cli import anomalies, rows, run


def long_text(trace, seed):
    """Characters of every length, so that some lie across the edges of each buffer."""
    chance = random.Random(seed)
    for at in range(0, 60_000, 100):
        trace.op("".join(chance.choices("aü层😀", k=chance.randrange(1, 300))), at, at + 50)
    return "\ufeff" + json.dumps(json.loads(trace.text()), ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("seed", range(3))
def test_it_gives_the_rows_of_utf8(trace, seed, encoding):
    saved = long_text(trace, seed).encode(encoding)
    assert rows("ops", "-", stdin=saved) == rows("ops", trace)
    assert "cut_off" in anomalies("-", stdin=saved[: len(saved) // 2 | 1])


def test_half_a_character_is_named_with_its_place(trace, tmp_path):
    saved = long_text(trace, 0).encode("utf-16-le")
    (tmp_path / "bad.json").write_bytes(saved[:20] + b"\x00\xdc" + saved[20:])
    assert "bad.json: the UTF-16 data is corrupt near byte 20" in run(tmp_path / "bad.json", status=1).stderr
