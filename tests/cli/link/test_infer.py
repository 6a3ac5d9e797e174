"""Labels borrowed with --infer and --labels-from, and the repeating block of a replay without any."""

import pytest

from support.cli import COMMANDS, answer, layers, rows, run, select, totals
from support.kineto import Trace

MODEL = [("Embed_0", "gather"), ("Block_0", "norm"), ("Block_0", "gemm"), ("Block_1", "norm"), ("Block_1", "gemm")]
KERNELS = [kernel for _, kernel in MODEL]
MODULES = [module for module, _ in MODEL]


def eager(trace, step, model=MODEL):
    trace.step(step, step * 10_000, step * 10_000 + 9000)
    for place, (module, kernel) in enumerate(model):
        at = step * 10_000 + place * 100
        trace.module(module, at + 10, at + 90)
        trace.op(f"aten::{kernel}", at + 20, at + 80)
        trace.kernel(kernel, at + 50, at + 60, trace.launch(at + 30, at + 40))
    return trace


def replay(trace, step, kernels=KERNELS):
    at = step * 10_000
    trace.step(step, at, at + 9000)
    launch = trace.launch(at + 10, at + 20, "cudaGraphLaunch")
    for place, kernel in enumerate(kernels):
        trace.kernel(kernel, at + 100 + place * 10, at + 110 + place * 10, launch)
    return trace


def inferred(*args, columns="module"):
    """The columns of the inferred events, in time order."""
    events = sorted(rows("kernels", "--raw", *args), key=lambda row: row["start_ns"])
    return [" ".join(str(row[name]) for name in columns.split()) for row in events if row["evidence"] == "inferred"]


def test_a_replay_borrows_from_an_eager_step_only_when_asked(trace):
    replay(eager(trace, 0), 1)
    assert inferred(trace) == []
    assert inferred("--infer", trace, columns="module op phase step") == [
        f"{module} aten::{kernel} forward 1" for module, kernel in MODEL
    ]


def test_work_queued_before_the_capture_borrows_the_end_of_a_step(trace):
    for place, kernel in enumerate(KERNELS[1:]):
        trace.kernel(kernel, 100 + place * 10, 110 + place * 10)
    eager(trace, 1)
    assert inferred("--infer", trace, columns="module step") == [f"{module} None" for module in MODULES[1:]]
    assert select("unlinked_ns", "summary", "--infer", trace) == [40]


def test_labels_from_another_trace_add_none_of_its_time(trace, tmp_path):
    donor = eager(Trace(tmp_path / "eager.json"), 0)
    replay(replay(trace, 0), 1)
    assert set(inferred("--infer", trace)) == {"block 1 of 2", "block 2 of 2"}
    assert layers("device_ns", "--labels-from", donor, trace) == {
        ("Embed_0", "forward"): 20,
        ("Block_0", "forward"): 40,
        ("Block_1", "forward"): 40,
    }


def test_an_unreadable_donor_is_named(trace, tmp_path):
    assert "absent.json" in run("layers", "--labels-from", tmp_path / "absent.json", replay(trace, 0), status=1).stderr


def test_kernels_stay_unlabelled_where_equal_matches_disagree(trace):
    eager(eager(trace, 0), 1, [("Other_0", "gather"), *MODEL[1:]])
    assert inferred("--infer", replay(trace, 2)) == MODULES[1:]


def test_one_of_several_equal_layers_is_ambiguous(trace):
    assert inferred("--infer", replay(eager(trace, 0), 1, ["norm", "gemm"])) == []


def test_a_short_match_inside_a_long_replay_is_chance(trace):
    assert inferred("--infer", replay(eager(trace, 0), 1, ["a", "gather", "norm", "b", "c"])) == []


def test_alignment_steps_over_kernels_that_only_the_replay_has(trace):
    assert inferred("--infer", replay(eager(trace, 0), 1, ["set_seed", *KERNELS, "sample"])) == MODULES


def test_borrowing_moves_time_between_rows_and_makes_none(trace):
    replay(eager(trace, 0), 1)
    columns = "events device_ns exposed_ns idle_ns"
    assert totals(rows("layers", "--infer", trace), "", columns) == totals(rows("layers", trace), "", columns)
    assert rows("steps", "--infer", trace) == rows("steps", trace)


def test_borrowing_is_told(trace):
    replay(eager(trace, 0), 1)
    assert len(answer("layers", "--infer", trace)["notes"]) > len(answer("layers", trace)["notes"])


@pytest.mark.parametrize("command", [*COMMANDS, "findings", "collectives", "ranks", "replays"])
def test_every_command_takes_infer(trace, command):
    assert answer(command, "--infer", replay(eager(trace, 0), 1))["command"] == command


def test_diff_aligns_an_eager_run_with_its_graph(trace, tmp_path):
    old = eager(Trace(tmp_path / "eager.json"), 0)
    found = rows("diff", "--labels-from", old, old, replay(trace, 0))
    assert {row["module"] for row in found if row["old_ns"] and row["new_ns"]} >= set(MODULES)


def test_a_replay_without_labels_shows_its_repeating_block(trace):
    for step in range(2):
        replay(trace, step, ["gather", *["norm", "attend", "gemm"] * 4, "sample"])
    assert select("graph replays position name repeats device_ns", "replays", trace) == [
        (0, 2, position, name, 4, 80) for position, name in enumerate(["norm", "attend", "gemm"])
    ]
    text = run("layers", "--infer", trace).stdout
    assert text.count("attend") == 1 and "x4" in text


def test_different_graphs_are_kept_apart(trace):
    replay(replay(trace, 0, ["a", "a", "a"]), 1, ["b", "c"])
    assert select("graph name repeats", "replays", trace) == [(0, "a", 3), (1, "b", 1), (1, "c", 1)]


def test_a_labelled_replay_needs_no_block(trace):
    replay(eager(trace, 0), 1)
    assert rows("replays", trace) and rows("replays", "--infer", trace) == []
