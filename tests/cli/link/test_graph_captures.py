"""Layers inside graph replays: from a server's graph capture, from numbered blocks, and from torch.compile's names."""

import gzip
import json
import random

import pytest

from support.cli import answer, layers, rows, select, shared
from support.kineto import Trace
from support.workload import Workload

LAYER = ["norm", "qkv", "attend", "mlp"]
KERNELS = ["gather", *LAYER * 3, "logits"]
DECODE = "traces/serving/sglang_qwen3_decode.json.gz"


def modules(layer="Layer", count=3):
    return ["Embed_0", *(f"{layer}_{number}" for number in range(count) for _ in LAYER), "Head_0"]


def capture(path, batch=8, *, names=None, pieces=(KERNELS,)):
    path.parent.mkdir(exist_ok=True)
    trace, names = Trace(path), iter(names or modules())
    work = Workload(trace)
    work.kernel("fill", 1)
    with work.inside(trace.range, f"capture_{batch}_DECODE"):
        for piece in pieces:
            work.spend(work.call, "hipStreamBeginCapture", 1)
            for kernel in piece:
                with work.inside(trace.module, next(names)), work.inside(trace.op, f"aten::{kernel}"):
                    trace.launch(work.host_ns + 1, work.host_ns + 9, "hipLaunchKernel", args={"kernel": kernel})
                    work.pause(1)
            work.spend(work.call, "hipStreamEndCapture", 1)
    trace.write()
    return path


def replay(trace, *pieces, batch=8):
    trace.range(f"step[DECODE bs={batch}]", 10**6, 2 * 10**6)
    at = 10**6
    for piece in pieces or [KERNELS]:
        launch = trace.launch(at + 10, at + 20, "hipGraphLaunch")
        for kernel in piece:
            at += 100
            trace.fill(at, at + 10, launch) if kernel == "memset" else trace.kernel(kernel, at, at + 10, launch)
    trace.write()
    return trace


def labels(*args):
    return [row["module"] if row["evidence"] == "inferred" else None for row in rows("kernels", "--raw", *args)]


def test_a_capture_lends_modules_and_ops(trace, tmp_path):
    donor = capture(tmp_path / "donor.json")
    assert labels("--labels-from", donor, replay(trace)) == modules()
    assert select("op", "kernels", "--raw", "--labels-from", donor, trace) == [f"aten::{name}" for name in KERNELS]
    assert labels(trace) == [None] * len(KERNELS)


@pytest.mark.parametrize("name", ["capture_traces/bs_{}_rank0.json", "any_name_{}.json"])
@pytest.mark.parametrize(("batch", "padded"), [(4, 4), (5, 8), (16, 16)])
def test_the_folders_capture_of_the_right_size_is_taken_unasked(tmp_path, name, batch, padded):
    for size in (4, 8, 16):
        capture(tmp_path / name.format(size), size, names=modules(f"Of{size}"))
    replay(Trace(tmp_path / "rank0.json"), batch=batch)
    assert labels(tmp_path) == modules(f"Of{padded}")
    assert layers("events", tmp_path)[f"Of{padded}_1", "forward"] == 4


def test_a_damaged_capture_does_not_stop_the_answer(tmp_path):
    (tmp_path / "graph_capture_rank_0.json").write_text("no trace")
    replay(Trace(tmp_path / "rank0.json"))
    assert labels(tmp_path) == [None] * len(KERNELS)


def test_pieces_that_look_alike_are_told_apart_by_their_order(trace, tmp_path):
    pieces = (["gather"], LAYER, LAYER, LAYER, ["logits"])
    assert labels("--labels-from", capture(tmp_path / "c.json", pieces=pieces), replay(trace, *pieces)) == modules()


def test_fills_and_other_choices_of_kernel_do_not_break_the_alignment(trace, tmp_path):
    kernels = ["other_qkv" if name == "qkv" else name for name in KERNELS]
    found = labels("--labels-from", capture(tmp_path / "c.json"), replay(trace, [*kernels[:6], "memset", *kernels[6:]]))
    assert found == [*modules()[:6], None, *modules()[6:]]


def test_a_replay_that_lost_a_layer_gets_no_layers_name(trace, tmp_path):
    capture(tmp_path / "capture_traces/c.json")
    assert labels(tmp_path, replay(trace, ["gather", *LAYER * 2, "logits"])) == ["Embed_0", *[None] * 8, "Head_0"]


@pytest.mark.parametrize("seed", range(5))
def test_lost_kernels_never_give_a_wrong_layer(trace, tmp_path, seed):
    kernels, truth = ["gather", *LAYER * 8, "logits"], modules(count=8)
    kept = sorted(random.Random(seed).sample(range(len(kernels)), len(kernels) - 3))
    capture(tmp_path / "capture_traces/c.json", names=truth, pieces=[kernels])
    found = labels(tmp_path, replay(trace, [kernels[at] for at in kept]))
    assert all(label in (None, truth[at]) for label, at in zip(found, kept, strict=True))
    assert found.count(None) < len(found) / 2


def test_without_a_capture_the_repeats_are_numbered(trace):
    blocks = [f"block {number} of 3" for number in (1, 2, 3)]
    assert labels("--infer", replay(trace)) == [None, *(block for block in blocks for _ in LAYER), None]
    assert [tuple(row.values()) for row in answer("serving", trace)["details"]["blocks"]] == [
        (block, 40, "inferred") for block in blocks
    ]


def test_layerwise_labels_are_modules(trace):
    work = Workload(trace)
    with work.inside(trace.range, "{'Module': 'model.layers.0', 'Inputs': [[8, 64]]}"):
        for tokens in (8, 9):
            work.pause(1)
            with work.inside(trace.range, f"{{'Module': 'model.layers.0.mlp', 'Inputs': [[{tokens}, 64]]}}"):
                work.kernel("gemm", 10)
        work.kernel("add", 10)
    assert layers("events", trace) == {("model.layers.0.mlp", "forward"): 2, ("model.layers.0", "forward"): 1}


def test_a_fused_kernel_has_its_ops_its_region_and_its_phase(trace):
    region = "Torch-Compiled Region: 1/0"
    trace.op(region, 0, 100)
    function = trace.op("CompiledFunction", 10, 90, seq=1)
    trace.kernel("triton_red_fused__to_copy_add_native_layer_norm_12", 50, 60, trace.launch(20, 30))
    trace.backward("CompiledFunctionBackward", 200, 300, arrow=function)
    trace.kernel("triton_poi_fused_mul_silu_backward_3", 250, 260, trace.launch(220, 230, tid=200))
    assert select("fused_ops region phase", "kernels", "--raw", trace) == [
        ("_to_copy, add, native_layer_norm", region, "forward"),
        ("mul, silu_backward", region, "backward"),
    ]
    assert "mul, silu_backward" in select("fused_ops", "kernels", trace)
    path = region.replace("/", "\\/")
    assert layers("events", "--scopes", "compiled", trace) == {(path, "forward"): 1, (path, "backward"): 1}


def test_a_real_decode_step_gets_its_layers():
    decode, donor = shared(DECODE), shared("traces/serving/sglang_qwen3_capture_bs32.json.gz")
    replayed = [row["op"] == "(graph replay)" for row in rows("kernels", "--raw", decode)]
    for args, word, least in ((["--labels-from", donor], "DecoderLayer", 0.95), (["--infer"], "block ", 0.9)):
        events = [row for row, wanted in zip(rows("kernels", "--raw", *args, decode), replayed, strict=True) if wanted]
        named = sum(row["device_ns"] for row in events if row["module"] != "(no module)")
        share = named / sum(row["device_ns"] for row in events)
        print(f"{args[0]}: {share:.2%} of the replayed time has a module")
        assert share >= least
        assert len({part for row in events for part in row["module"].split("/") if word in part}) == 36


def test_the_hidden_labels_of_a_real_eager_step_come_back(tmp_path):
    """The model's launches in the prefill become one graph launch. Its own trace, without kernels, is the capture."""
    eager = shared("traces/serving/sglang_qwen3_prefill.json.gz")
    events = [row for row in json.loads(gzip.decompress(eager.read_bytes()))["traceEvents"] if row.get("ph") == "X"]
    (model,) = [row for row in events if row["name"] == "nn.Module: Qwen3Model_0"]
    inside = [row for row in events if row["tid"] == model["tid"] and 0 <= row["ts"] - model["ts"] < model["dur"]]
    inside = [row for row in inside if row["cat"] != "python_function" or row["name"].startswith("nn.Module")]
    launched = {row["args"]["correlation"] for row in inside if "kernel" in row.get("args", {})}
    call = {**model, "cat": "cuda_runtime", "dur": 0.001, "args": {"correlation": 1}}
    kernels = [row for row in events if row["cat"] == "kernel" and row["args"]["correlation"] in launched]
    hidden, donor = tmp_path / "hidden.json", tmp_path / "donor.json"
    for path, kept in {
        hidden: [call | {"name": "hipGraphLaunch"}, *(k | {"args": k["args"] | {"correlation": 1}} for k in kernels)],
        donor: [call | {"name": "hipStreamBeginCapture", "ts": model["ts"] - 1}, *inside],
    }.items():
        path.write_text(json.dumps({"traceEvents": kept}))
    truth = [row["module"] for row in rows("kernels", "--raw", eager) if row["module"].startswith("Qwen3Model_0")]
    right = sum(found == true for found, true in zip(labels("--labels-from", donor, hidden), truth, strict=True))
    in_layers = [
        (found, f"block {int(true.split('/')[1].split('_')[1]) + 1} of 36")
        for found, true in zip(labels("--infer", hidden), truth, strict=True)
        if "DecoderLayer" in true
    ]
    numbered = sum(found == true for found, true in in_layers)
    print(f"from the capture: {right} of {len(truth)} right; by block: {numbered} of {len(in_layers)}")
    assert right == len(truth) > 500 and numbered >= 0.9 * len(in_layers)
