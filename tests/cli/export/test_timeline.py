"""What the report's timeline holds. tests/heavy/report/ drives it in a browser."""

import importlib
import itertools
import json
import random
from collections import defaultdict

import pytest

from support.cli import BINARY, rows, run, shared
from support.kineto import Trace
from support.page import bars, page_data, timeline_of
from support.program import ALL_REDUCE, COMM_STREAM, MS, US, Do, hand_over, write_traces

PATH = "Critical path"


def steps_of(path, lengths_us, rank=None):
    """Each step has one kernel of its length, launched after a pause in the user's own function."""
    trace, start = Trace(path, rank=rank, origin=MS), 0
    for number, length in enumerate(lengths_us):
        end = start + (length + 120) * US
        trace.step(number, start, end)
        trace.frame("train.py(7): train", start, end)
        trace.frame("train.py(3): prepare", start + 10 * US, start + 90 * US)
        trace.module("Linear_0", start + 95 * US, start + 115 * US)
        trace.op("aten::mm", start + 100 * US, start + 110 * US, shapes=[[8, 4], [4, 2]])
        launch = trace.launch(start + 102 * US, start + 107 * US)
        trace.kernel("gemm", start + 110 * US, start + (110 + length) * US, launch)
        trace.launch(start + 116 * US, end - 5 * US, "cudaDeviceSynchronize")
        start = end
    return trace.write()


def roles(timeline):
    return {step["number"]: step["role"] for step in timeline["steps"]}


def test_a_kernel_has_its_owners_and_its_launch(tmp_path):
    timeline = timeline_of(tmp_path, steps_of(tmp_path / "trace.json", [500] * 3))
    (kernel,) = bars(timeline, track="stream")
    assert (kernel.name, kernel.op, kernel.module, kernel.phase) == ("gemm", "aten::mm", "Linear_0", "forward")
    assert (kernel.start, kernel.end, kernel.launch, kernel.lead) == (110 * US, 610 * US, "cudaLaunchKernel", 8 * US)
    assert "[8, 4]" in kernel.shapes and kernel.source == "train.py(7): train"
    depths = {bar.name: bar.row[1] for bar in bars(timeline, track="thread")}
    assert [depths[name] for name in ("Linear_0", "aten::mm", "cudaLaunchKernel")] == [1, 2, 3]
    assert [(bar.name.split()[-1], bar.start // US, bar.end // US) for bar in bars(timeline, track="sources")] == [
        ("train", 0, 10),
        ("prepare", 10, 90),
        ("train", 90, 620),
    ]


def test_a_long_capture_gives_a_typical_step_and_the_slowest_and_others_on_request(tmp_path):
    lengths = [900] * 10 + [500] * 30
    lengths[27] = 4000
    path = steps_of(tmp_path / "trace.json", lengths)
    typical, slowest, *_ = timeline_of(tmp_path, path)["steps"]
    assert (typical["role"], typical["time_ns"]) == ("typical", 620 * US)
    assert (slowest["role"], slowest["number"], slowest["time_ns"]) == ("slowest", 27, 4120 * US)
    assert set(roles(timeline_of(tmp_path, "--steps", "15-24,33", path))) == {*range(15, 25), 33}


def random_trace(path, rng, kernels):
    """Three steps on two streams, whose host runs ahead of its device."""
    trace, host, free = Trace(path, origin=MS), 0, defaultdict(int)
    for step in range(3):
        start = host
        for _ in range(kernels):
            at, stream = host + rng.choice([1, 1, 1, 40]) * US, rng.choice([7, 7, 8])
            host = at + 9 * US
            trace.module(f"Block_{rng.randrange(4)}", at, host)
            trace.op("aten::add", at + US, host - US)
            begin = max(free[stream], at + 5 * US)
            free[stream] = begin + rng.randrange(1, 50 * US)
            trace.kernel(
                f"k{rng.randrange(5)}", begin, free[stream], trace.launch(at + 2 * US, at + 4 * US), stream=stream
            )
        trace.step(step, start, host)
    return trace.write()


@pytest.mark.parametrize("seed", range(4))
def test_the_bars_of_each_step_add_up_to_its_row_of_the_ledger(tmp_path, seed):
    path = random_trace(tmp_path / "trace.json", random.Random(seed), 40)
    timeline, ledger = timeline_of(tmp_path, path), {row["step"]: row for row in rows("steps", path)}
    assert len(timeline["steps"]) == 3
    for step in timeline["steps"]:
        events, idle = (
            [bar for bar in bars(timeline, step, track) if not bar.is_aside] for track in ("stream", "idle")
        )
        row = ledger[step["number"]]
        assert (len(events), sum(bar.busy for bar in events)) == (row["events"], row["device_ns"])
        assert (sum(bar.busy for bar in idle), step["time_ns"]) == (row["idle_ns"], row["step_ns"])
        assert all(bar.start >= 0 and bar.end <= step["length_ns"] for bar in events + idle)
        for _, row in itertools.groupby(bars(timeline, step), lambda bar: bar.row):
            assert all(a.end <= b.start for a, b in itertools.pairwise(row))


def test_too_many_events_are_merged_and_none_is_lost(tmp_path):
    trace, count = Trace(tmp_path / "trace.json"), 6000
    for at in range(count):
        length = 9 * US if at == 1234 else 300
        start = at * 10 * US if at > 1234 else at * US
        trace.kernel(f"{at}_{'x' * 600}", start, start + length)
    timeline = timeline_of(tmp_path, trace.write())
    assert 1_000_000 < len(json.dumps(timeline, separators=(",", ":"))) < 2_000_000
    assert (tmp_path / "report.html").stat().st_size < 3_000_000
    events = bars(timeline, track="stream")
    assert len(events) < count == sum(bar.count for bar in events)
    assert sum(bar.busy for bar in events) == 300 * (count - 1) + 9 * US
    assert any(bar.name.startswith("1234_") for bar in events)


def test_a_capture_without_steps_is_drawn_whole(tmp_path):
    trace = Trace(tmp_path / "trace.json")
    trace.range("fetch", MS, 3 * MS)
    trace.op("aten::add", 4 * MS, 5 * MS)
    timeline = timeline_of(tmp_path, trace.write())
    assert roles(timeline) == {None: "typical"}
    assert [(bar.name, bar.start, bar.end) for bar in bars(timeline, track="thread")] == [
        ("fetch", 0, 2 * MS),
        ("aten::add", 3 * MS, 4 * MS),
    ]


def test_a_selection_sets_the_rest_aside(tmp_path):
    path = random_trace(tmp_path / "trace.json", random.Random(0), 40)
    events = bars(timeline_of(tmp_path, "--module", "Block_2", path), track="stream")
    assert {bar.module for bar in events if not bar.is_aside} == {"Block_2"} != {bar.module for bar in events}


def job(tmp_path, delays_ms, steps=3):
    def rank(delay_ms):
        model = [Do("work", "load", delay_ms * MS), Do("kernel", "model", 4 * MS), *hand_over(7, COMM_STREAM, 1)]
        return [*model, Do("collective", "reduce", 2 * MS, COMM_STREAM), Do("sync_device")]

    return write_traces(tmp_path / "ranks", [rank(delay_ms) for delay_ms in delays_ms], steps)


def test_ranks_on_wrong_clocks_are_moved_to_leave_their_collectives_together(tmp_path):
    timeline = timeline_of(tmp_path, job(tmp_path, [1, 21]))
    early, late = (bar for bar in bars(timeline, track="stream") if bar.name == ALL_REDUCE)
    assert early.end == late.end and late.start - early.start == 20 * MS
    assert any("rank 1 by -7.00 s" in note for note in timeline["notes"])


def test_ranks_without_a_common_clock_or_collectives_start_together_and_say_so(tmp_path):
    (step, *_) = timeline_of(tmp_path, write_traces(tmp_path / "ranks", [[Do("kernel", "model", MS)]] * 2, 2))["steps"]
    assert step["is_realigned"] and [part["start_ns"] for part in step["parts"]] == [0, 0]


def test_the_path_goes_through_the_slow_rank_and_only_the_transfer_of_a_collective(tmp_path):
    timeline = timeline_of(tmp_path, job(tmp_path, [1, 21]))
    assert [bar.rank for bar in bars(timeline) if bar.name == "model_kernel" and PATH in bar.lights] == [1]
    assert [bar.end - bar.start for bar in bars(timeline, track="transfers")] == [2 * MS]
    assert [bar.rank for bar in bars(timeline, track="path") if bar.end - bar.start > 20 * MS] == [1]


def test_a_finding_and_a_change_light_their_own_events(tmp_path):
    timeline = timeline_of(tmp_path, job(tmp_path, [1, 21]))

    def lit(title):
        return {(bar.rank, bar.name) for bar in bars(timeline) if title in bar.lights and not bar.is_aside}

    assert {(1, "load")} <= lit("A slow rank") and not any(rank == 0 for rank, _ in lit("A slow rank"))
    assert lit("--speedup 'class:communication=2'") == {(0, ALL_REDUCE), (1, ALL_REDUCE)}


def test_of_many_ranks_the_one_that_the_others_wait_for_is_drawn(tmp_path):
    folder = job(tmp_path, [1] * 11 + [21] + [1] * 58)
    timeline = timeline_of(tmp_path, folder)
    assert [part["rank"] for part in timeline["steps"][0]["parts"]][-1] == 11
    assert "8 of 70 ranks are drawn; --rank picks others" in timeline["notes"]
    chosen = timeline_of(tmp_path, "--rank", "9,69", folder)
    assert [part["rank"] for part in chosen["steps"][0]["parts"]] == [9, 69]
    assert "the critical path also runs through ranks that are not drawn" in chosen["notes"]


def test_threads_do_not_change_the_page(tmp_path):
    folder = job(tmp_path, [1, 5, 3, 9])
    assert timeline_of(tmp_path, "--threads", 1, folder) == timeline_of(tmp_path, "--threads", 4, folder)


def test_digests_have_no_timeline_and_the_page_says_why(tmp_path):
    folder = job(tmp_path, [1, 21])
    run("digest", folder / "rank1.json", "-o", tmp_path / "rank1.opld")
    assert "a digest holds totals" in timeline_of(tmp_path, tmp_path / "rank1.opld")["refusal"]
    refused = run("export", "--to", "timeline", tmp_path / "rank1.opld", "-o", tmp_path / "alone.html", status=1)
    assert "a digest holds totals" in refused.stderr and not (tmp_path / "alone.html").exists()
    mixed = timeline_of(tmp_path, folder / "rank0.json", tmp_path / "rank1.opld")
    assert [part["rank"] for part in mixed["steps"][0]["parts"]] == [0]
    assert any("rank 1 is given as a digest" in note for note in mixed["notes"])


def test_the_timeline_alone_is_that_of_the_report(tmp_path):
    folder = job(tmp_path, [1, 21])
    run("export", "--to", "timeline", folder, "-o", tmp_path / "alone.html")
    assert page_data(tmp_path / "alone.html")["timeline"] == timeline_of(tmp_path, folder)


def test_a_loaded_run_is_read_again_for_its_events_or_says_that_it_cannot_be(tmp_path):
    if "OPL_SANITIZE:STRING=address" in (BINARY.parent / "CMakeCache.txt").read_text():
        pytest.skip("Python cannot load a sanitized library")
    path, page = steps_of(tmp_path / "trace.json", [500] * 9), tmp_path / "page.html"
    loaded = importlib.import_module("support.package").opledger.load(path)
    for step in (7, 8):
        loaded.report(page, steps=step)
        assert roles(page_data(page)["timeline"]) == {step: "typical"}
    path.unlink()
    loaded.report(page)
    assert "cannot be read again" in page_data(page)["timeline"]["refusal"]


def test_a_diff_has_the_timeline_of_each_run(tmp_path):
    old, new = (steps_of(tmp_path / f"{length}.json", [length] * 3) for length in (500, 300))
    run("diff", old, new, "-o", tmp_path / "diff.html")
    data = page_data(tmp_path / "diff.html")
    assert [bars(data[side], track="stream")[0].busy for side in ("old_timeline", "new_timeline")] == [
        500 * US,
        300 * US,
    ]


@pytest.mark.parametrize("view", ["layers", "ops", "kernels", "idle"])
def test_the_tables_are_per_step(tmp_path, view):
    path = random_trace(tmp_path / "trace.json", random.Random(0), 10)
    run("report", path, "-o", tmp_path / "report.html")
    tables = page_data(tmp_path / "report.html")["tables"]
    assert tables[view]["rows"] == rows(view, "--per-step", path) != rows(view, path)
    assert tables["shapes"]["rows"] == rows("ops", "--by", "shapes", "--per-step", path)


def test_a_server_shows_a_step_of_each_kind(tmp_path):
    steps = timeline_of(tmp_path, shared("traces/h200/generate_llama.json.xz"))["steps"]
    assert [(step["role"], step["kind"]) for step in steps[:3]] == [
        ("typical", "decode"),
        ("slowest", "decode"),
        ("other_kind", "prefill"),
    ]
