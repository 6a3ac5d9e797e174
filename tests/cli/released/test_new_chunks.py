"""A recording with CUDA is still of version 1: the release reads its ranges and ops, and skips the rest."""

import json
import struct

from released.answers import SAMPLES
from support.cli import anomalies, layers, rows, select
from support.cupti import chunks_of

SAMPLE = SAMPLES / "recording-v1-cuda.opl"
LAST_RELEASED_CHUNK = 7


def test_the_sample_has_every_new_chunk_and_goes_on_opening():
    assert struct.unpack_from("<I", SAMPLE.read_bytes(), 8) == (1,)
    assert {kind for kind, _, _ in chunks_of(SAMPLE)} >= {8, 9, 10, 11, 12}
    assert select("device_name events device_ns", "summary", SAMPLE) == [("NVIDIA H200", 13, 5_387_000)]
    assert layers("device_ns", SAMPLE)["decoder/attention", "forward"] == 600_000
    assert anomalies(SAMPLE) == {"dropped_records": 3}


def test_the_release_answered_as_if_the_new_chunks_were_not_there(tmp_path):
    """The answers are what released.answers.record() got from commit 67ccc2a, for the whole sample."""
    data, at = SAMPLE.read_bytes(), 16
    kept = data[:at]
    for kind, _, payload in chunks_of(SAMPLE):
        end = at + 24 + len(payload)
        kept += data[at:end] if kind <= LAST_RELEASED_CHUNK else b""
        at = end
    (tmp_path / "old.opl").write_bytes(kept)
    released = json.loads((SAMPLES / "recording-v1-cuda.67ccc2a.json").read_text())
    assert "check" not in released and not anomalies(tmp_path / "old.opl")
    for question, (columns, *expected) in released.items():
        today = rows(*question.split(), tmp_path / "old.opl")
        assert [[row[column] for column in columns] for row in today] == expected, question
