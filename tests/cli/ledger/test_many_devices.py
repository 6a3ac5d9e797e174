"""With several devices, long gaps are put together from kept totals. They must equal a walk over every span."""

import random

import pytest

from support.cli import rows, totals
from support.random_trace import random_trace

DEVICES = 6


def sparse_devices(seed, path):
    """A busy host, whose kernels are spread so thinly that most gaps cover many spans."""
    trace, rng = random_trace(seed, path, steps=30), random.Random(seed)
    for event in trace.events:
        if "device" in event.get("args", {}):
            event["pid"] = event["args"]["device"] = min(rng.randrange(40), DEVICES - 1)
    for at in rng.sample(range(0, 300_000, 1000), 10):
        trace.launch(at, at + rng.randrange(8000), "cudaStreamSynchronize")
    return trace


@pytest.mark.parametrize("seed", range(6))
def test_totals_equal_the_single_pieces(tmp_path, seed):
    path = sparse_devices(seed, tmp_path / "trace.json").write()
    pieces = rows("sql", "SELECT * FROM gaps", path)
    assert len({piece["device"] for piece in pieces}) == DEVICES
    assert totals(rows("idle", path), "cause detail", "idle_ns") == totals(pieces, "cause detail", "idle_ns")
    ledger, keys = rows("sql", "SELECT * FROM ledger", path), "step module phase"
    assert totals(ledger, keys, "idle_ns") == totals(pieces, keys, "idle_ns")


@pytest.mark.parametrize("seed", range(6))
def test_a_devices_gaps_do_not_depend_on_its_number(tmp_path, seed):
    """The lowest device's gaps are walked, so turning the numbers round sends two devices down the other path."""
    trace = sparse_devices(seed, tmp_path / "trace.json")
    before = rows("idle", "--raw", trace), rows("idle", trace)
    for event in trace.events:
        if "device" in event.get("args", {}):
            event["pid"] = event["args"]["device"] = DEVICES - 1 - event["pid"]
    gaps = [row | {"device": DEVICES - 1 - row["device"]} for row in rows("idle", "--raw", trace)]
    assert sorted(map(str, gaps)) == sorted(map(str, before[0]))
    assert rows("idle", trace) == before[1]
