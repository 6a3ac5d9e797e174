"""What `summary` says of the real traces, and what it must not say."""

import re
import subprocess
import sys

import pytest

from support.cli import BINARY, anomalies, rows, run, select, shared

MS = 1_000_000
SAMPLES = {
    "ddp": ("kineto/a100_ddp_train.json.gz", "host"),
    "resnet": ("kineto/mi300_resnet_ddp_checkpoint_train.json.gz", "communication"),
    "graphs": ("kineto/a100_compile_graphs_train.json.gz", "incomplete"),
    "qwen": ("kineto/h100_qwen_infer.json.gz", "compute"),
    "tp8": ("kineto/b200_tp8_infer.json.gz", "launches"),
    "vllm": ("kineto/rocm_vllm_graph_decode.json.gz", "compute"),
    "mnist": ("nsys/a100_mnist_baseline.sqlite", "data"),
}


def sample(name):
    return shared(f"traces/{SAMPLES[name][0]}")


def findings(name):
    return {row["finding"]: row for row in rows("findings", sample(name))}


def screen(name):
    return " ".join(run("summary", sample(name), env={"COLUMNS": "110"}).stdout.split())


@pytest.mark.parametrize("name", SAMPLES)
def test_verdict_and_trust(name):
    assert set(select("verdict", "summary", sample(name))) == {SAMPLES[name][1]}
    codes = anomalies(sample(name))
    assert ("missing_kernels" in codes) == (name == "graphs")
    assert ("inflated_host_time" in codes) == (name == "ddp")


@pytest.mark.parametrize("width", [80, 110])
@pytest.mark.parametrize("name", SAMPLES)
def test_the_summary_fits_a_screen(name, width):
    lines = run("summary", sample(name), env={"COLUMNS": str(width)}).stdout.splitlines()
    assert len(lines) <= 24
    # The suggested command is left whole, to be copied.
    assert max(len(line) for line in lines[:-1]) <= width


def test_a_slow_host_makes_hiding_communication_worthless():
    found = findings("ddp")
    assert (
        "38.6 ms" in found["buffer_broadcast"]["evidence"] and 5 * MS < found["buffer_broadcast"]["saving_ns"] < 39 * MS
    )
    assert "exposed_communication" not in found
    assert all(words in screen("ddp") for words in ("76%", "220 ms", "broadcast", "inflated"))


def test_the_host_caps_what_overlap_can_save():
    code, first = next(iter(findings("resnet").items()))
    assert code == "exposed_communication" and first["is_bound"]
    # The host needs 16 ms of the 19 as traced, and less without the profiler.
    assert 3 * MS < first["saving_ns"] < 0.62 * 19 * MS
    text = screen("resnet")
    assert re.search(r"\(62%\) of the 18\.[89] ms step", text) and "28.9 ms" not in text


def test_missing_kernels_are_not_called_idle():
    assert "not recorded" in screen("graphs")
    assert not {"launch_bound", "host_work"} & set(findings("graphs"))
    assert "exposed_communication" in findings("graphs")


def test_a_wait_for_a_busy_device_costs_nothing():
    found = findings("qwen")
    assert next(iter(found)) == "fusable_kernels" and "RMSNorm" in found["fusable_kernels"]["evidence"]
    assert "host_synchronisation" not in found
    assert "outside matrix products" in screen("qwen")


def test_idle_before_a_block_does_not_make_it_a_slow_layer():
    found = findings("tp8")
    assert next(iter(found)) == "launch_bound" and "slow_layer" not in found
    assert "87%" in screen("tp8") and "graphs" in screen("tp8")


def test_a_replay_without_labels_is_told_by_its_kernels():
    text = screen("vllm")
    assert "_matmul_ogs" in text[:200] and "97% is graph replays" in text


def test_a_slow_loader_is_not_a_slow_copy():
    found = findings("mnist")
    assert next(iter(found)) == "data_loading" and "pageable_copies" not in found
    assert "97%" in screen("mnist") and "a batch" in screen("mnist")


@pytest.mark.parametrize("truth", ["truth", "truth/second_host"])
def test_known_causes_are_named_and_priced(truth):
    command = [sys.executable, shared("tools/score.py"), "--opledger", BINARY, "--truth", shared(truth), "cause"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_slow_rank_is_explained_by_its_line():
    first = rows("findings", shared("traces/h200/ddp"))[0]
    assert first["finding"] == "straggler" and first["source"].endswith("read_batch")
    assert first["saving_ns"] == pytest.approx(50 * MS, rel=0.05)


def test_ranks_that_take_turns_have_no_straggler():
    assert "straggler" not in select("finding", "findings", shared("traces/h200/fsdp2"))


def test_waiting_in_collectives_is_not_told_to_send_less():
    assert not any(
        "send less" in remedy for remedy in select("remedy", "findings", shared("traces/kineto/dlrm_8_ranks"))
    )
