"""`syncs`: what counts as a wait for the device, where it is, and what it costs."""

import pytest

from support.cli import ROOT, answer, rows, run, select, shared
from support.kineto import Trace

US, MS = 1000, 1000000
LOG, STEP = "train.py(4): log", "train.py(9): step"


def loop(path, *, stacks=True, steps=8):
    """Each step launches 4 ms of work, reads its result, and then spends 3 ms on the host with the device idle."""
    trace = Trace(path)
    for step in range(steps):
        start = step * 7200 * US
        trace.step(step, start, start + 7200 * US)
        trace.kernel("k", start + 30 * US, start + 4030 * US, trace.launch(start + 20 * US, start + 25 * US))
        trace.range("metrics", start + 90 * US, start + 4110 * US)
        trace.op("aten::item", start + 98 * US, start + 4102 * US)
        trace.op("aten::_local_scalar_dense", start + 99 * US, start + 4101 * US)
        copy = trace.launch(start + 100 * US, start + 4050 * US, "cudaMemcpyAsync")
        trace.copy("DtoH (Device -> Pageable)", start + 4032 * US, start + 4035 * US, copy, size=4)
        trace.launch(start + 4060 * US, start + 4070 * US, "cudaStreamSynchronize")
        if stacks:
            trace.frame(STEP, start + US, start + 7199 * US)
            trace.frame(LOG, start + 95 * US, start + 4105 * US)
    return trace


def test_an_op_that_waits_in_two_calls_is_one_place_with_one_price(tmp_path):
    found = answer("syncs", loop(tmp_path / "t.json"))
    (row,) = found["rows"]
    assert (row["source"], row["library_source"], row["module"], row["phase"]) == (LOG, None, "metrics", "forward")
    assert (row["op"], row["outer_op"], row["call"]) == ("aten::_local_scalar_dense", "aten::item", "cudaMemcpyAsync")
    assert (row["count"], row["wait_ns"]) == (8, 8 * 3960 * US)
    # The host's 3 ms then hide behind the device's 4.
    assert row["low_ns"] < row["saving_ns"] == pytest.approx(3150 * US, abs=100 * US)
    assert found["headline"]["joint_saving_ns"] == row["saving_ns"] < row["high_ns"]
    assert any("on which its function begins" in note for note in found["notes"])


def test_without_stacks_a_place_is_a_module_and_an_op(tmp_path):
    trace = loop(tmp_path / "t.json", stacks=False)
    found = answer("syncs", trace)
    assert [(row["source"], row["module"]) for row in found["rows"]] == [(None, "metrics")]
    assert found["rows"][0]["saving_ns"] == pytest.approx(3150 * US, abs=100 * US)
    assert any("with_stack=True" in note for note in found["notes"])
    assert select("count", "syncs", "--steps", "2-4", trace) == [3]
    assert rows("syncs", "--phase", "backward", trace) == []


def test_the_screen_is_per_step_and_leaves_out_the_profilers_closing_sync(tmp_path):
    trace = loop(tmp_path / "t.json")
    trace.launch(60 * MS, 61 * MS, "cudaDeviceSynchronize")
    assert select("call saving_ns", "syncs", trace)[1] == ("cudaDeviceSynchronize", None)
    screen = run("syncs", trace).stdout
    assert screen.splitlines()[2].split()[:6] == [*LOG.split(), "aten::item", "cudaMemcpyAsync", "1", "3.96"]
    assert "Outside steps: 1 more" in screen and "cudaDeviceSynchronize" not in screen


def test_blocking_copies_and_frees_count_and_other_slow_calls_do_not(tmp_path):
    trace = Trace(tmp_path / "t.json")
    calls = [
        ("free", "cudaFree", None),
        ("blocking", "cudaMemcpy_v3020", "HtoD (Pinned -> Device)"),
        ("pageable", "cudaMemcpyAsync", "HtoD (Pageable -> Device)"),
        ("event", "cudaEventSynchronize", None),
        ("pinned", "cudaMemcpyAsync", "HtoD (Pinned -> Device)"),
        ("on the device", "cudaMemcpy", "DtoD (Device -> Device)"),
        ("ordered free", "cudaFreeAsync", None),
        ("stream", "cudaStreamWaitEvent", None),
    ]
    for at, (name, call, copy) in enumerate(calls):
        trace.range(name, at * MS, at * MS + 900 * US)
        launch = trace.launch(at * MS + US, at * MS + 800 * US, call)
        if copy:
            trace.copy(copy, at * MS + 500 * US, at * MS + 700 * US, launch)
    trace.launch(3 * MS + 2 * US, 3 * MS + 799 * US, "cuEventSynchronize", cat="cuda_driver")
    trace.kernel("behind a full queue", 30 * MS, 31 * MS, trace.launch(10 * MS, 15 * MS))
    assert sorted(select("module call count wait_ns", "syncs", trace)) == [
        ("blocking", "cudaMemcpy", 1, 799 * US),
        ("event", "cudaEventSynchronize", 1, 799 * US),
        ("free", "cudaFree", 1, 799 * US),
        ("pageable", "cudaMemcpyAsync", 1, 799 * US),
    ]


def test_a_refused_replay_leaves_the_waits_and_no_price(tmp_path):
    trace = loop(tmp_path / "t.json")
    trace.op("cut off", 58 * MS, 59 * MS)
    path = trace.write()
    path.write_bytes(path.read_bytes()[:-40])
    found = answer("syncs", path)
    assert [(row["count"], row["saving_ns"]) for row in found["rows"]] == [(8, None)]
    assert found["headline"]["no_prediction"] and "cannot tell" in run("syncs", path).stdout


def test_only_so_many_places_are_priced(tmp_path):
    trace = Trace(tmp_path / "t.json")
    for at in range(40):
        trace.range(f"place {at}", at * MS, (at + 1) * MS)
        trace.kernel("k", at * MS + 10 * US, at * MS + 500 * US, trace.launch(at * MS + US, at * MS + 5 * US))
        trace.launch(at * MS + (20 + at) * US, at * MS + 505 * US, "cudaStreamSynchronize")
    found = answer("syncs", trace)
    assert {row["module"] for row in found["rows"] if row["saving_ns"] is None} == {f"place {n}" for n in range(32, 40)}
    assert any("only the 32 places" in note for note in found["notes"])


def test_a_digest_answers_alike_and_an_older_one_says_that_it_cannot(tmp_path):
    trace = loop(tmp_path / "t.json")
    run("digest", "-o", tmp_path / "d.opld", trace)
    assert rows("syncs", tmp_path / "d.opld") == rows("syncs", trace)
    assert "older opledger" in run("syncs", ROOT / "tests" / "samples" / "67ccc2a-digest.opld", status=1).stderr


def test_a_trace_without_waits_says_so(tmp_path):
    trace = Trace(tmp_path / "t.json")
    trace.op("aten::item", 0, MS)
    assert rows("syncs", trace) == [] and "Nowhere" in run("syncs", trace).stdout


def test_the_known_cause_comes_first():
    first = rows("syncs", shared("truth/sync_gpt2.stacks.json.xz"))[0]
    assert first["source"] == "workloads.py(15): log_gradient_norms" and first["count"] == 3 * 148
    assert first["low_ns"] < 102083964 - 99575741 < first["high_ns"]
