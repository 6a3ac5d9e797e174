"""`diff`, `ranks`, `collectives` and borrowed labels on real traces."""

import gzip
import json
import lzma
from collections import Counter

import pytest

from support.cli import answer, rows, run, select, shared

MS = 1e6


def screen(*args):
    return " ".join(run(*args).stdout.split())


def test_bert_aligns_across_vendors():
    old, new = shared("traces/kineto/h100_bert_infer.json.gz"), shared("traces/kineto/mi300_bert_infer.json.gz")
    found = answer("diff", old, new)
    assert {row["verdict"] for row in found["rows"]} == {"unsure"}
    assert {row["module"] for row in found["rows"]} >= set(select("module", "layers", old))
    assert any("devices differ" in note for note in found["notes"])


def test_a_swinging_data_loader_is_not_called_faster(tmp_path):
    new = tmp_path / "new.sqlite"
    new.write_bytes(lzma.decompress(shared("traces/nsys/a100_mnist_metrics_full.sqlite.xz").read_bytes()))
    args = "--step-range", "Batch *", shared("traces/nsys/a100_mnist_baseline.sqlite"), new
    found = rows("diff", *args)
    assert (found[0]["module"], found[0]["verdict"]) == ("(data loading)", "same")
    assert found[0]["delta_ns"] / MS == pytest.approx(-12.7, abs=0.1)
    assert sum(row["delta_ns"] for row in found) / MS == pytest.approx(-13.2, abs=0.1)
    text = screen("diff", *args)
    assert "no detectable change" in text and "swing" in text


def test_dlrm_rank_7_starts_late_and_ranks_4_and_5_are_slow():
    folder = shared("traces/kineto/dlrm_8_ranks")
    found = rows("ranks", folder)
    assert [row["last_count"] for row in found] == [0, 0, 0, 0, 1, 2, 0, 5]
    assert (found[7]["entry_skew_ns"] - found[1]["entry_skew_ns"]) / MS == pytest.approx(7.5, abs=0.2)
    assert found[7]["skew_count"] == 5 and "skew" in found[7]["explanation"]
    assert [row["rank"] for row in found if row["caused_ns"]] == [4, 5]
    text = screen("summary", folder).lower()
    assert "host-bound" in text and "rank 7 comes last" not in text


def test_dlrm_slow_ranks_are_slow_in_backward():
    """They also block longer in a forward copy, but only because they entered the step before the median rank."""
    explanations = select("explanation", "ranks", shared("traces/kineto/dlrm_8_ranks"))
    assert all("backward" in text and "aten::copy_" not in text for text in explanations[4:6]), explanations


def test_alexnet_waits_for_a_rank_that_is_not_here():
    folder = shared("traces/ascend/alexnet_db")
    found = rows("ranks", folder)
    assert (found[0]["awaited_peer"], found[0]["peer_wait_ns"] / MS) == (6, pytest.approx(97.7, abs=0.2))
    assert [row["caused_ns"] for row in found] == [None, None]
    codes = select("finding", "findings", folder)
    assert "waiting_for_peer" in codes and "straggler" not in codes
    for command in ("summary", "ranks"):
        assert "Waiting for a peer" in screen(command, folder) and "rank 6" in screen(command, folder)


def test_resnet_all_reduces_are_slow():
    found = rows("collectives", "--raw", shared("traces/kineto/mi300_resnet_ddp_checkpoint_train.json.gz"))
    speeds = [row["bus_gb_per_s"] for row in found if row["type"] == "all_reduce" and row["bytes"]]
    assert speeds and all(1 < speed < 4 for speed in speeds)


def test_vllm_replay_is_mostly_one_repeating_block():
    found = rows("replays", shared("traces/kineto/rocm_vllm_graph_decode.json.gz"))
    assert found[0]["repeats"] > 10 and 0.9 * 421 < len(found) * found[0]["repeats"] <= 421


def test_infer_restores_a_step_whose_launches_were_removed(tmp_path):
    original = shared("traces/kineto/mi300_resnet_ddp_checkpoint_train.json.gz")
    document, truth = json.loads(gzip.decompress(original.read_bytes())), rows("kernels", "--raw", original)
    ranges = [e for e in document["traceEvents"] if e.get("cat") == "user_annotation" and "ProfilerStep#" in e["name"]]
    steps = {row["step"] for row in truth} - {None}
    assert len(steps) > 1
    for step in sorted(steps):
        (span,) = (event for event in ranges if event["name"] == f"ProfilerStep#{step}")
        kept = [
            event
            for event in document["traceEvents"]
            if event.get("cat") != "cuda_runtime" or not 0 <= event["ts"] - span["ts"] < span["dur"]
        ]
        (tmp_path / "cut.json").write_text(json.dumps(document | {"traceEvents": kept}))
        found = {
            (row["stream"], row["start_ns"]): row for row in rows("kernels", "--raw", "--infer", tmp_path / "cut.json")
        }
        time_ns = Counter()
        for true in (row for row in truth if row["step"] == step):
            guess = found[true["stream"], true["start_ns"]]
            assert guess["step"] is None
            is_right = (guess["module"], guess["phase"]) == (true["module"], true["phase"])
            outcome = "unlabelled" if guess["evidence"] != "inferred" else "right" if is_right else "wrong"
            time_ns[outcome] += true["device_ns"]
        print(f"step {step}:", {outcome: f"{ns / time_ns.total():.3%}" for outcome, ns in time_ns.items()})
        assert time_ns["right"] >= 0.95 * time_ns.total() and time_ns["wrong"] < 0.01 * time_ns.total()
