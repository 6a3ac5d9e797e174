"""Whose code a frame is, and which frames the work inside it gets."""

import random

import pytest

from support.cli import ROOT, answer, rows, run, select, shared, totals
from support.kineto import AUTOGRAD, Trace

US = 1000
MAIN_FRAME, STEP, FORWARD = "train.py(1): <module>", "train.py(9): step", "model.py(20): forward"
CALL_IMPL = "torch/nn/modules/module.py(1782): _call_impl"
LINEAR = "torch/nn/modules/linear.py(130): forward"
BACKWARD = "torch/autograd/__init__.py(252): backward"
SERVER = "vllm/v1/worker/gpu_model_runner.py(33): execute_model"
INDUCTOR = "/scratch/l4/cl4hbrc7qydhqmlu5e6tpakyqz5ksogjy3tkk5ohwaqoali4s37m.py(15): call"


def work(trace, name, start, *frames, seq=None, **where):
    """An op that launches a kernel of its name, inside the frames. It all takes 100 us."""
    start *= US
    for depth, frame in enumerate(frames):
        trace.frame(frame, start + depth * US, start + (100 - depth) * US, **where)
    trace.kernel(name, start + 50 * US, start + 60 * US, trace.launch(start + 40 * US, start + 45 * US, **where))
    return trace.op(name, start + 30 * US, start + 70 * US, seq=seq, **where)


def sources(trace):
    return {name: tuple(rest) for name, *rest in select("name source library_source", "kernels", "--raw", trace)}


@pytest.mark.parametrize(
    ("stack", "source", "library"),
    [
        ([STEP, CALL_IMPL, FORWARD, CALL_IMPL, LINEAR, "<built-in function linear>"], 2, 4),
        (["lightning/pytorch/trainer/trainer.py(5): fit", STEP, "torch/_ops.py(8): __call__"], 1, None),
        ([STEP, "transformers/models/llama/modeling_llama.py(62): forward", CALL_IMPL], 0, 1),
        ([STEP, "copy.py(128): deepcopy"], 0, 1),
        ([STEP, "/usr/lib/python3.11/wave.py(3): open"], 0, 1),
        ([STEP, "/venv/lib/python3.11/site-packages/unheard_of/a.py(3): f"], 0, 1),
        ([STEP, "/src/pytorch/torch/functional.py(3): norm"], 0, 1),
        ([STEP, INDUCTOR], 0, 1),
        ([STEP, "<eval_with_key>.7(4): forward"], 0, 1),
        ([STEP, "<string>(2): __init__"], 0, None),
        ([STEP, "torch\\nn\\functional.py(3): relu", "torch\\_ops.py(8): __call__"], 0, 1),
        (["C:\\My (old): work\\train.py(9): step", "C:\\Python312\\Lib\\wave.py(3): open"], 0, 1),
        ([STEP, "mypackage/torch/layers.py(3): forward"], 1, None),
        ([STEP, "datasets/coco.py(3): __getitem__", "datasets/arrow_dataset.py(9): __getitem__"], 1, 2),
        ([STEP, "profile.py(3): measure"], 1, None),
        (["random.py(1): <module>", "random.py(7): step", LINEAR], 1, 2),
        (["/src/transformers/examples/run.py(1): <module>", "/src/transformers/examples/run.py(7): main"], 1, None),
        (["/tmp/ipykernel_81/33.py(1): <module>", LINEAR], 0, 1),
        (["<stdin>(1): <module>", LINEAR], 0, 1),
        (["<frozen runpy>(88): _run_code", "torchrun(8): <module>", "torch/distributed/run.py(9): main"], None, None),
        (["vllm(8): <module>", SERVER, CALL_IMPL, "unheard_of/ops.py(3): attend"], None, 3),
        (["serve.py(1): <module>", SERVER, "guard.py(3): wrapper"], 0, 2),
        (["serve.py(1): <module>", SERVER, "serve.py(3): my_logits_processor"], 2, None),
    ],
)
def test_the_users_code_is_told_from_libraries(tmp_path, stack, source, library):
    trace = Trace(tmp_path / "t.json")
    work(trace, "k", 0, *stack)
    assert sources(trace) == {"k": tuple(None if at is None else stack[at] for at in (source, library))}


@pytest.fixture
def training(tmp_path):
    trace = Trace(tmp_path / "t.json")
    trace.step(0, 0, 2000 * US)
    trace.frame(STEP, 0, 2000 * US)
    work(trace, "mm", 10, FORWARD, "model.py(5): project", CALL_IMPL, LINEAR, seq=1)
    work(trace, "loss", 200, "train.py(3): compute_loss", seq=2)
    trace.frame("train.py(6): update", 400 * US, 1900 * US)
    trace.frame(BACKWARD, 401 * US, 1899 * US)
    for at, (name, seq, frames) in enumerate(
        [("loss_grad", 2, []), ("hook", 2, ["train.py(7): hook"]), ("mm_grad", 1, []), ("orphan", 77, [])]
    ):
        trace.backward("SomeBackward0", (499 + 200 * at) * US, (601 + 200 * at) * US, seq=seq)
        work(trace, name, 500 + 200 * at, *frames, tid=AUTOGRAD)
    work(trace, "callback", 1400, "torch/distributed/fsdp/hooks.py(4): finish", tid=AUTOGRAD)
    return trace


def test_backward_work_has_the_source_of_its_forward_op_or_else_of_the_call(training):
    assert sources(training) == {
        "mm": ("model.py(5): project", LINEAR),
        "mm_grad": ("model.py(5): project", LINEAR),
        "loss": ("train.py(3): compute_loss", None),
        "loss_grad": ("train.py(3): compute_loss", None),
        "hook": ("train.py(7): hook", None),
        "orphan": ("train.py(6): update", BACKWARD),
        "callback": ("train.py(6): update", "torch/distributed/fsdp/hooks.py(4): finish"),
    }
    assert dict(select("op source", "ops", "--by", "source", training))["mm_grad"] == "model.py(5): project"
    query = "SELECT source FROM events WHERE name = 'mm_grad' UNION ALL SELECT source FROM spans WHERE name = 'mm_grad'"
    assert select("source", "sql", query, training) == ["model.py(5): project"] * 2


@pytest.mark.parametrize("frame", ["model.py(20)*", "*project", "*linear.py*"])
def test_a_selector_takes_the_backward_work_of_all_inside_its_frame(training, frame):
    def saving(selector):
        return rows("whatif", "--remove", selector, training)[0]["saving_ns"]

    assert saving(f"source:{frame}+phase:backward") >= saving("op:mm_grad") > 0


def test_a_digest_says_that_a_selector_sees_only_sources(training, tmp_path):
    run("digest", "-o", tmp_path / "d.opld", training)
    asked = ("whatif", "--speedup", "source:*project=2")
    assert "misses the work" in run(*asked, tmp_path / "d.opld").stderr
    assert "misses the work" not in run(*asked, training).stderr


def test_idle_time_is_divided_among_the_functions_that_the_host_was_in(tmp_path):
    trace = Trace(tmp_path / "t.json")
    trace.frame(STEP, 0, 5000 * US)
    work(trace, "a", 0)
    trace.frame("data.py(4): read", 100 * US, 3100 * US)
    trace.frame("queue.py(154): get", 100 * US, 1100 * US)
    work(trace, "b", 4000, FORWARD)
    assert totals(rows("idle", "--by", "source", trace), "source library_source", "idle_ns gaps") == {
        (STEP, None): (940 * US, 0),
        ("data.py(4): read", "queue.py(154): get"): (1000 * US, 0),
        ("data.py(4): read", None): (2000 * US, 1),
        (FORWARD, None): (50 * US, 0),
    }
    assert select("source", "idle", "--raw", trace) == ["data.py(4): read"]


@pytest.mark.parametrize("seed", range(5))
def test_grouping_by_source_changes_no_total_and_a_digest_agrees(tmp_path, seed):
    chance, trace = random.Random(seed), Trace(tmp_path / "t.json")
    for at in range(60):
        stack = chance.choices([STEP, FORWARD, LINEAR, CALL_IMPL, SERVER, "x/y.py(1): z"], k=chance.randrange(5))
        work(trace, chance.choice("abc"), 150 * at, *stack)
        launch = trace.launch((150 * at + 50) * US, (150 * at + 55) * US, "cudaMemcpyAsync")
        trace.copy("DtoD", (150 * at + 65) * US, (150 * at + 70) * US, launch, size=8, device=chance.randrange(2))
    run("digest", "-o", tmp_path / "d.opld", trace)
    for command, keys, columns in [
        ("kernels", "name", "events device_ns exposed_ns"),
        ("ops", "op", "calls host_self_ns device_ns"),
        ("idle", "cause detail", "gaps idle_ns"),
        ("copies", "direction", "events bytes"),
    ]:
        grouped = rows(command, "--by", "source", trace)
        assert totals(grouped, keys, columns) == totals(rows(command, trace), keys, columns)
        assert rows(command, "--by", "source", tmp_path / "d.opld") == grouped


def test_notes_say_what_a_line_is_or_why_there_is_none(tmp_path):
    def notes(*frames):
        trace = Trace(tmp_path / "t.json")
        work(trace, "k", 0, *frames)
        return " ".join(answer("kernels", "--by", "source", trace)["notes"])

    assert "with_stack=True" in notes()
    assert "on which its function begins" in notes(STEP) and "with_stack" not in notes(STEP)
    assert "belong to libraries" in notes(SERVER)
    older = answer("kernels", "--by", "source", ROOT / "tests" / "samples" / "67ccc2a-digest.opld")
    assert any("older opledger" in note for note in older["notes"])


def test_python_scopes_leave_out_plumbing(tmp_path):
    trace = Trace(tmp_path / "t.json")
    wrappers = ["torch/nn/modules/module.py(1775): _wrapped_call_impl", CALL_IMPL]
    work(trace, "k", 0, "<frozen runpy>(88): _run_code", STEP, "nn.Module: Net_0", *wrappers, FORWARD)
    assert select("module", "kernels", "--raw", "--scopes", "python", trace) == [f"{STEP}/Net_0/{FORWARD}"]


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("traces/h200/fsdp2", {"parts.py", "others.py"}),
        ("traces/h200/compile_graphs_llama.json.xz", {"parts.py"}),
        ("traces/serving/sglang_qwen3_prefill.json.gz", {None}),
    ],
)
def test_real_kernels_come_from_the_users_files(path, files):
    found = {source and source.split("(")[0] for source in select("source", "kernels", "--by", "source", shared(path))}
    assert found and found <= files
