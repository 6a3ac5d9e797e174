"""`opledger profile` on unmodified scripts: the steps and layers that it finds, and that the results do not change."""

import pytest

from support.cli import rows, select
from support.jobs import members, profiled, python, run_job, torchrun

TRAINING = {"forward", "backward", "optimizer"}
LLAMA_LAYER = "model.layers.1.self_attn.q_proj"


def calls_per_step(traces, module, op):
    found = rows("ops", "--by", "module,phase,step,rank", traces)
    return [row["calls"] for row in found if (row["module"], row["phase"], row["op"]) == (module, "forward", op)]


@pytest.mark.parametrize(
    ("command", "layer", "calls", "ranks", "phases"),
    [
        pytest.param(python("plain_loop.py"), "blocks.1.up", 1, 1, TRAINING, id="plain"),
        pytest.param(python("accumulation.py"), "blocks.1.up", 4, 1, TRAINING, id="accumulation"),
        pytest.param(python("hf_trainer.py"), LLAMA_LAYER, 2, 1, TRAINING, id="trainer"),
        pytest.param(python("lightning_fit.py"), "net.blocks.1.up", 1, 1, TRAINING, id="lightning"),
        pytest.param(python("compiled.py", "aot_eager"), "head", 1, 1, {"forward", "backward"}, id="compile"),
        pytest.param(python("hf_generate.py"), LLAMA_LAYER, 1, 1, {"forward"}, id="generate"),
        pytest.param(torchrun("two_ranks.py"), "blocks.1.up", 1, 2, TRAINING, id="torchrun"),
    ],
)
def test_an_unmodified_job(tmp_path, command, layer, calls, ranks, phases):
    plain, done = run_job(tmp_path, command), run_job(tmp_path, profiled(command))
    # That is the loss and the random state, bit for bit, and the compiler's count of graphs and breaks.
    assert "result 0x" in plain.stdout.replace("-", "") and done.stdout == plain.stdout
    assert "Real step:" in done.stderr and "as measured" in done.stderr

    traces = tmp_path / "traces"
    assert sorted(path.name for path in traces.iterdir()) == [f"rank{rank}.json" for rank in range(ranks)]
    steps = [step for step in select("rank step", "steps", traces) if step[1] is not None]
    first = steps[0][1]
    assert steps == [(rank, step) for rank in range(ranks) for step in range(first, first + 5)]
    assert calls_per_step(traces, layer, "aten::linear") == [calls] * 5 * ranks
    places = set(select("module phase", "layers", traces))
    assert {phase for module, phase in places if module in (layer, "(optimizer)")} == phases
    assert not any("GraphModule" in module for module, _ in places)


def test_a_slow_loader_is_the_first_finding_with_its_line(tmp_path):
    done = run_job(tmp_path, profiled(python("slow_loader.py", 0, 100_000), "--skip", 8, "--steps", 3, "--stop"))
    assert done.stdout == ""
    assert "1. Data loading" in done.stderr and "slow_loader.py(16): __getitem__" in " ".join(done.stderr.split())

    traces = tmp_path / "traces"
    assert select("finding source", "findings", traces)[0] == ("data_loading", "slow_loader.py(16): __getitem__")
    assert [step for step in select("step", "steps", traces) if step is not None] == [8, 9, 10]
    sources = {(row["op"], row["source"]) for row in rows("ops", "--by", "source", traces)}
    assert {source for op, source in sources if op == "aten::mean"} == {"slow_loader.py(22): train_step"}
    assert {source for op, source in sources if op == "aten::randn"} == {"slow_loader.py(16): __getitem__"}

    stored = members(traces / "rank0.json")
    assert stored["opledger_step_ns"] >= 120e6 and stored["opledger_loader_ns"] >= 100e6
    assert stored["opledger_gc_ns"] >= 0
    assert not any(event.get("cat") == "python_function" for event in stored["traceEvents"])
    assert select("real_step_ns", "summary", traces) == [pytest.approx(stored["opledger_step_ns"], rel=0.01)]
