"""The tapes that CUPTI delivered on an H200, played into the real module."""

import json
from collections import Counter

import pytest

from support.cli import anomalies, layers, rows, run, select, shared, totals
from support.cupti import real_tape

STEPS = "--step-range", "step"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    return {name: real_tape(name).play(tmp_path_factory.mktemp(name))[0] for name in ("streams", "train", "graph")}


@pytest.mark.parametrize(
    ("name", "events", "device_ns"), [("streams", 45, 12_414_284), ("train", 704, 14_851_835), ("graph", 220, 791_027)]
)
def test_totals(played, name, events, device_ns):
    expected = [(events, device_ns, 0, "NVIDIA H200")]
    assert select("events device_ns unlinked_ns device_name", "summary", played[name]) == expected
    assert anomalies(played[name]) == {}


def test_streams(played):
    events = layers("events", *STEPS, played["streams"])
    assert (events["decoder/attention", "forward"], events["decoder/mlp", "forward"]) == (10, 15)
    on_path = totals(rows("path", *STEPS, played["streams"]), "module", "critical_ns")
    assert on_path["encoder"] == pytest.approx(1_000_000, rel=0.01) and "prefetch" not in on_path


def test_graph(played):
    """A graph's first block runs 14 kernels, as does its second; the head runs one, and argmax is in no module."""
    replayed = [row for row in rows("kernels", "--raw", played["graph"]) if row["evidence"] == "capture"]
    assert Counter(row["module"].split(".")[0] for row in replayed) == {"0": 42, "1": 42, "2": 3, "(no module)": 3}
    assert all(row["op"].startswith("aten::") for row in replayed)


def test_train(played):
    backward = [row for row in rows("kernels", "--raw", *STEPS, played["train"]) if row["phase"] == "backward"]
    products = [row for row in backward if row["op"] == "aten::mm"]
    assert products and all(row["module"].startswith("layers.") and row["evidence"] == "sequence" for row in products)
    assert "(forward not recorded)" not in {row["module"] for row in backward}


def test_every_command_answers(played, tmp_path):
    views = "summary findings layers ops kernels steps serving idle copies metrics memory calls requests replays "
    views += "roofline whatif path syncs collectives throughput pipeline ranks check"
    for view in views.split():
        assert json.loads(run(view, "-f", "json", *STEPS, played["graph"]).stdout)["command"] == view
    for form in ("chrome", "perfetto", "sqlite", "folded", "xlsx", "tvm", "html", "digest"):
        run("export", "--to", form, "-o", tmp_path / form, played["graph"])
    assert rows("diff", *STEPS, played["train"], played["train"])


def test_ranges_alone_have_host_time():
    found = layers("host_ns", *STEPS, shared("traces/cupti/streams.opl"))
    assert max(found, key=found.get) == ("fetch", "forward") and ("decoder/mlp", "forward") in found
