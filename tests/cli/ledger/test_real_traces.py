"""Real captures, against a second implementation and against PyTorch's own tables."""

import csv
import gzip
import json

import pytest

from support.cli import EXAMPLE, anomalies, assert_ledger, layers, rows, run, select, shared, totals

KINETO = [
    "a100_alexnet_sync",
    "a100_compile_graphs_train",
    "a100_ddp_train",
    "a100_train_2022",
    "b200_tp8_infer",
    "dlrm_rank0",
    "h100_bert_infer",
    "h100_qwen_infer",
    "job128_rank0",
    "mi250_toy_train",
    "mi300_bert_infer",
    "mi300_compile_triton",
    "mi300_norm_layers_train",
    "mi300_resnet_ddp_checkpoint_train",
    "resnet50_train_2021_array",
    "rocm_vllm_graph_decode",
]


@pytest.mark.parametrize("name", KINETO)
def test_expected_ledger(name):
    assert_ledger(name)


def test_eight_ranks():
    folder = shared("traces/kineto/dlrm_8_ranks")
    assert select("rank", "summary", folder) == list(range(8))
    assert_ledger("dlrm_rank0", "--rank", 0, folder)


@pytest.mark.parametrize("name", ["b200_tp8_infer", "mi300_resnet_ddp_checkpoint_train", "dlrm_8_ranks"])
def test_summary_fits_a_screen(name):
    (path,) = shared("traces/kineto").glob(f"{name}*")
    assert 0 < len(run(path).stdout.splitlines()) <= 24


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("clean", None),
        ("bom_crlf", None),
        ("bad_utf8", "invalid_utf8"),
        ("bare_quotes", "bare_quote"),
        ("bare_word", "bare_word"),
        ("cut_off", "cut_off"),
        ("missing_value", "missing_value"),
        ("raw_newline", "control_character"),
        ("trailing_comma", "trailing_comma"),
        ("windows_path", "bad_escape"),
        ("zero_time_kernel", "zero_time_event"),
    ],
)
def test_damaged(name, code):
    path = shared(f"traces/damaged/{name}.json")
    assert select("events device_ns span_ns", "summary", path) == [(2, 120750, 200500)]
    assert rows("layers", path) == rows("layers", shared("traces/damaged/clean.json"))
    found = anomalies(path)
    assert code in found if code else not found


@pytest.mark.parametrize("name", ["transformer", "checkpoint", "module_hooks", "ddp_rank0", "ddp_rank1"])
def test_ops_match_pytorchs_key_averages(name):
    path = shared(f"traces/torch_cpu/{name}.pt.trace.json.gz")
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    ops = {event["name"] for event in events if event.get("cat") == "cpu_op"}
    with shared(f"expected/peers/{name}.key_averages.csv").open() as file:
        theirs = [row for row in csv.DictReader(file) if row["name"] in ops]
    ours = totals(rows("ops", path), "op", "calls host_ns host_self_ns")
    assert set(ours) == {row["name"] for row in theirs}
    for row in theirs:
        times = [pytest.approx(float(row[column]) * 1000, abs=20) for column in ("total_cpu_us", "self_cpu_us")]
        assert ours[row["name"]] == (int(row["count"]), *times), row["name"]


def test_checkpointed_layers_show_all_three_phases():
    found = layers("host_ns", shared("traces/torch_cpu/checkpoint.pt.trace.json.gz"))
    phases = {phase for module, phase in found if module == "encoder.layers.0.linear1"}
    assert phases == {"forward", "backward", "recompute"}


def test_the_example():
    assert [step for step in select("step", "steps", EXAMPLE) if step is not None] == [3, 4, 5, 6, 7]
    found = layers("host_ns", EXAMPLE)
    assert {phase for _, phase in found} == {"forward", "backward", "recompute", "optimizer", "data"}
    assert ("Transformer_0/Block_2/Attention_2/Linear_8", "recompute") in found
    assert ("Transformer_0/Block_1/Attention_1/Linear_4", "recompute") not in found


def test_a_step_that_waits_for_its_loader_takes_as_long_as_its_range():
    slow, fast = shared("truth/loader_resnet50.plain.json.xz"), shared("truth/loader_resnet50.after.json.xz")
    assert [round(wall_ns / 1e6, 1) for wall_ns in select("wall_ns", "steps", slow)] == [179.5, 172.9, 162.7]
    assert "Slower" in run("diff", "--fail-above", "5%", fast, slow, status=3).stdout


def test_a_kernel_that_sat_in_its_queue_is_not_blamed_on_its_launch():
    longest = rows("idle", "--raw", shared("traces/serving/sglang_qwen3_decode.json.gz"))[0]
    assert (longest["cause"], round(longest["idle_ns"] / 1e6), longest["source"]) == ("queued", 463, None)
