"""Recordings, digests and exports that a release wrote give every row and value that the release gave for them."""

from collections import Counter

import pytest

from released import answers
from support.cli import rows, select

NAMES = sorted(path.stem for path in answers.FOLDER.iterdir())

# The release left out the idle time at the edges of steps, and counted some in the wrong step. A digest holds its
# charges, but a timeline is charged when it is read, so these answers are compared without their idle time.
IDLE_COLUMNS = ("idle_ns", "wall_ns", "span_ns", "gaps")
IDLE_CORRECTED = {
    "67ccc2a-chrome.json.gz": ("layers --by rank,step", "steps"),
    "recording-v1.opl": ("summary", "layers --by rank,step", "steps"),
}

# The release put an op's FLOPs and rate on the row of its calls, where `--by kernel` shows no device time. They now
# stand on the row of its kernel, and other ops have bytes too.
RATE_COLUMNS = ("flops", "tensor_bytes", "estimated_ns", "tflops", "peak_share")
RATES_CORRECTED = ("67ccc2a-chrome.json.gz", "ops --by module,phase,shapes,kernel")

# The release took a collective's bandwidth from its whole time, with the wait for the last rank. The transfer takes
# 50 of these 80 us.
BANDWIDTH_CORRECTED = ("67ccc2a-digest.opld", "collectives")


def rates_by_op(table):
    """The rows without their rates, and the rates without their rows' kernels."""
    rest = [{column: value for column, value in row.items() if column not in RATE_COLUMNS} for row in table]
    keys = ("module", "phase", "op", "shapes", *RATE_COLUMNS)
    return rest, Counter(tuple(row[column] for column in keys) for row in table if row["flops"])


def without_idle_time(table):
    """Idle time also orders the rows, and some rows have nothing else."""
    return Counter(
        tuple((column, value) for column, value in row.items() if column not in IDLE_COLUMNS)
        for row in table
        if row["events"] or row["host_ns"]
    )


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_file_gives_the_released_answers(name):
    for question, expected in answers.released(name).items():
        today = rows(*question.split(), answers.SAMPLES / name)
        found = [{column: row[column] for column in expected[0]} for row in today]
        if question in IDLE_CORRECTED.get(name, ()):
            found, expected = without_idle_time(found), without_idle_time(expected)
        if (name, question) == RATES_CORRECTED:
            found, expected = rates_by_op(found), rates_by_op(expected)
        if (name, question) == BANDWIDTH_CORRECTED:
            expected = [row | {"bus_gb_per_s": 2048 / 50_000} for row in expected]
        assert found == expected, question


def test_the_corrected_steps_take_as_long_as_their_ranges():
    assert select("span_ns", "summary", answers.SAMPLES / "recording-v1.opl") == [19506, 19506]
    # Step 1 also has the gap that leads up to it from the work before the steps.
    steps = select("wall_ns", "steps", "--steps", "1-4", answers.SAMPLES / "67ccc2a-chrome.json.gz")
    assert steps == [970_000 + 1_000_000, 1_000_000, 1_000_000, 1_000_000]
