"""--op, --kernel, --by stream, --sort and --per-step, against what the plain rows give."""

import fnmatch
import re

import pytest

from support.cli import ROOT, answer, rows, run, select, totals
from support.exports import training
from support.kineto import Trace
from support.random_trace import random_trace
from support.workload import Workload

SEEDS = range(4)


@pytest.fixture(params=SEEDS)
def any_trace(request, tmp_path):
    return random_trace(request.param, tmp_path / "trace.json").write()


@pytest.mark.parametrize("option, column", [("--op", "op"), ("--kernel", "name")])
def test_a_glob_picks_the_same_events_in_every_view(any_trace, option, column):
    events = rows("kernels", "--raw", any_trace)
    glob = "*" + events[0][column][-2:]
    wanted = [event for event in events if fnmatch.fnmatchcase(event[column], glob)]
    assert rows("kernels", "--raw", option, glob, any_trace) == wanted
    for view in ("layers", "ops", "kernels", "steps"):
        found = totals(rows(view, option, glob, any_trace), "", "events device_ns")
        assert found == {(): (len(wanted), sum(event["device_ns"] for event in wanted))}, view
    assert not any(select("idle_ns", "layers", option, glob, any_trace))


def test_an_op_keeps_its_host_time_and_the_whole_step_stays_the_basis(trace):
    document = answer("ops", "--op", "aten::mm", training(trace))
    assert [(row["op"], row["calls"], row["host_ns"], row["device_ns"]) for row in document["rows"]] == [
        ("aten::mm", 2, 140, 400)
    ]
    assert document["headline"]["median_ns"] == 1000


@pytest.mark.parametrize("glob", ["scale_kernel<float>", "scale_k…", "*ns::scale_kernel*"])
def test_a_kernel_is_picked_by_its_signature_or_as_a_screen_shows_it(trace, glob):
    work = Workload(trace)
    work.kernel("void ns::scale_kernel<4, float>(int)", 100)
    work.kernel("other", 200)
    assert select("device_ns", "kernels", "--kernel", glob, trace) == [100_000]


def test_a_glob_that_matches_nothing_says_so_and_passes_no_gate(trace):
    document = answer("kernels", "--kernel", "absent", training(trace))
    assert not document["rows"] and any("nothing matches" in note for note in document["notes"])
    assert "nothing matches" in run("diff", "--op", "absent", "--fail-above", "1", trace, trace, status=2).stderr


def test_diff_compares_only_what_is_picked(trace):
    assert answer("diff", "--kernel", "gemm", training(trace), trace)["headline"]["new_ns"] == 200


@pytest.mark.parametrize("view", ["layers", "ops", "kernels"])
def test_streams_add_up_to_their_events_also_from_a_digest(any_trace, tmp_path, view):
    expected = totals(rows("kernels", "--raw", any_trace), "stream", "device_ns")
    run("digest", any_trace, "-o", tmp_path / "digest.opld")
    for path in (any_trace, tmp_path / "digest.opld"):
        assert totals(rows(view, "--by", "stream", path), "stream", "device_ns") == expected


def test_streams_beyond_32_bits_stay_apart(trace):
    streams = [0, 7, 7 + 2**32]
    for number, stream in enumerate(streams):
        trace.kernel("gemm", 100 * number + 10, 100 * number + 50 - number, stream=stream)
    assert select("stream", "kernels", "--by", "stream", trace) == streams


def test_a_digest_without_streams_says_so():
    document = answer("kernels", "--by", "stream", next((ROOT / "tests" / "samples").glob("*.opld")))
    assert {row["stream"] for row in document["rows"]} == {None}
    assert any("without streams" in note for note in document["notes"])


@pytest.mark.parametrize(
    "order, column, falls",
    [
        ("events", "events", True),
        ("max", "max_ns", True),
        ("device_ns:asc", "device_ns", False),
        ("name", "name", False),
        ("name:desc", "name", True),
    ],
)
def test_sorting_is_stable_and_comes_before_the_limit(any_trace, order, column, falls):
    expected = sorted(rows("kernels", any_trace), key=lambda row: row[column], reverse=falls)
    assert rows("kernels", "--sort", order, any_trace) == expected
    assert rows("kernels", "--sort", order, "--limit", 2, any_trace) == expected[:2]


def test_the_longest_single_events_come_from_the_whole_trace(any_trace):
    longest = sorted(select("device_ns", "kernels", "--raw", any_trace), reverse=True)
    assert select("device_ns", "kernels", "--raw", "--sort", "device_ns", "-n", 3, any_trace) == longest[:3]


def test_unknown_values_come_last_either_way(trace):
    for order in ("flops:asc", "flops:desc"):
        assert select("flops", "ops", "--sort", order, training(trace))[0] is not None


def test_the_screen_keeps_the_order_and_shows_its_column(trace):
    lines = run("kernels", "--sort", "min:asc", training(trace)).stdout.splitlines()
    assert "min" in lines[1].split() and [line.split()[0] for line in lines[2:4]] == ["Memcpy", "relu"]


def test_diff_can_be_sorted(trace):
    modules = select("module", "diff", "--sort", "module", training(trace), trace)
    assert modules == sorted(modules) and len(modules) > 2


def test_an_unknown_column_is_answered_with_the_columns(trace):
    assert "host_self_ns" in run("ops", "--sort", "speed", training(trace), status=2).stderr


TOTALS = {
    "layers": "events device_ns exposed_ns idle_ns wall_ns host_ns flops tensor_bytes estimated_ns",
    "ops": "calls host_ns host_self_ns events device_ns flops tensor_bytes estimated_ns lost_ns",
    "kernels": "events device_ns exposed_ns small_grid_ns",
    "idle": "gaps idle_ns",
    "copies": "events bytes device_ns wait_ns exposed_ns pageable_events pinned_events",
}


@pytest.mark.parametrize("view", TOTALS)
def test_totals_within_steps_are_divided_and_nothing_else(any_trace, view):
    document = answer(view, "--per-step", any_trace)
    samples, within = document["headline"]["samples"], rows(view, "--steps", "0-", any_trace)
    assert samples > 1 and len(document["rows"]) == len(within)
    for mean, total in zip(document["rows"], within, strict=True):
        for name, cell in total.items():
            is_divided = name in TOTALS[view].split() and cell is not None
            assert mean[name] == (pytest.approx(cell / samples, abs=0.5) if is_divided else cell), name
            assert not name.endswith("_ns") or not isinstance(mean[name], float)


def test_a_count_per_step_may_be_a_fraction(trace):
    work = Workload(trace)
    for step in work.steps(4):
        work.kernel("rare" if step == 1 else "usual", 100)
    assert dict(select("name events", "kernels", "--per-step", trace)) == {"usual": 0.75, "rare": 0.25}


@pytest.mark.parametrize("view", ["layers", "ops", "kernels", "idle", "copies"])
def test_the_screen_is_the_same_with_rows_per_step(trace, view):
    assert run(view, "--per-step", training(trace)).stdout == run(view, trace).stdout


def test_each_rank_is_divided_by_its_own_steps(tmp_path):
    for rank, steps in enumerate((2, 5)):
        work = Workload(Trace(tmp_path / f"rank{rank}.json", rank=rank))
        for _ in work.steps(steps):
            work.kernel("gemm", 100)
            work.wait()
        work.trace.write()
    found = select("rank events device_ns", "kernels", "--by", "rank", "--per-step", tmp_path)
    assert sorted((rank, events) for rank, events, _ in found) == [(0, 1), (1, 1)]
    assert len({device_ns for _, _, device_ns in found}) == 1


@pytest.mark.parametrize(
    "line", ["kernels --raw --per-step", "summary --op x", "whatif --sort change", "layers --critical --by stream"]
)
def test_what_makes_no_sense_is_refused(trace, line):
    assert re.search("has no|cannot go with", run(*line.split(), training(trace), status=2).stderr)
