"""Programs and captures on which a plain reading of the timeline would give a confident wrong number."""

import pytest

from support.cli import ROOT, answer, rows, run
from support.kineto import Trace
from support.program import MS, US, Do, write_traces
from support.random_trace import random_trace

STEP_STARTS = [step * 10 * MS for step in range(3)]


def about(ms):
    return pytest.approx(ms * MS, abs=150 * US)


def after(*args):
    return rows("whatif", *args)[0]["after_ns"]


def refusal(*args):
    return answer("whatif", *args)["headline"]["no_prediction"]


def steps_of(trace):
    for step, start in enumerate(STEP_STARTS):
        trace.step(step, start, start + 10 * MS)
        yield start


@pytest.mark.parametrize("query", ["cudaEventQuery", "cudaStreamQuery"])
def test_a_polling_loop_waits_for_the_device(trace, query):
    for start in steps_of(trace):
        trace.kernel("gemm", start + 10 * US, start + 8 * MS, trace.launch(start, start + 5 * US))
        if query == "cudaEventQuery":
            trace.launch(start + 6 * US, start + 8 * US, "cudaEventRecord")
        for at in range(start + 20 * US, start + 8 * MS + 50 * US, 50 * US):
            trace.launch(at, at + 2 * US, query)
    assert after("--speedup", "kernel:gemm=2", trace) == about(6)
    assert after("--speedup", "kernel:gemm=0.5", trace) == about(18)


def test_queries_that_go_on_after_the_work_has_ended_are_no_wait(trace):
    for start in steps_of(trace):
        trace.kernel("gemm", start + 10 * US, start + 4 * MS, trace.launch(start, start + 5 * US))
        for at in range(1, 9):
            trace.launch(start + at * MS, start + at * MS + 2 * US, "cudaEventQuery")
    assert after("--speedup", "kernel:gemm=2", trace) == about(10)


def test_a_wait_for_the_device_covers_any_number_of_streams(tmp_path):
    others = [Do("kernel", "small", 100 * US, stream) for stream in range(30, 70)]
    step = [Do("kernel", "large", 8 * MS), *others, Do("sync_device"), Do("work", "log", 2 * MS)]
    assert after("--speedup", "module:large=2", write_traces(tmp_path, [step], 3)) == about(6)


def test_a_stated_wait_for_one_device_leaves_the_other_running(trace):
    for start in steps_of(trace):
        trace.kernel("other", start + 10 * US, start + 5 * MS, trace.launch(start, start + 5 * US), device=1)
        trace.kernel("own", start + 20 * US, start + 6 * MS, trace.launch(start + 10 * US, start + 15 * US))
        call = trace.launch(start + 20 * US, start + 6 * MS + 5 * US, "cudaDeviceSynchronize")
        trace.span("cuda_sync", "Context Sync", start + 20 * US, start + 6 * MS, pid=0, args={"correlation": call})
    assert after("--speedup", "kernel:own=3", trace) == about(6)


def test_the_main_thread_waits_for_every_worker_that_it_joins(trace):
    for start in steps_of(trace):
        trace.op("aten::chunk", start, start + 1 * MS)
        for device, (op, length) in enumerate([("aten::mm", 8 * MS), ("aten::bmm", 5 * MS)]):
            begin, thread = start + 1 * MS + 10 * US, 300 + device
            trace.op(op, begin, begin + length, tid=thread)
            call = trace.launch(begin + 10 * US, begin + 15 * US, tid=thread)
            trace.kernel("gemm", begin + 20 * US, begin + 90 * US, call, device=device)
        trace.op("aten::cat", start + 9 * MS + 20 * US, start + 10 * MS)
    assert after("--remove", "op:aten::mm", trace) == about(7)
    assert after("--remove", "op:aten::bmm", trace) == about(10)


def test_a_thread_that_computes_is_not_waiting_for_another(trace):
    for start in steps_of(trace):
        trace.op("aten::mm", start, start + 9 * MS)
        trace.op("aten::copy_", start + 1 * MS, start + 9 * MS - 10 * US, tid=300)
        trace.copy("HtoD", start + 2 * MS, start + 2100 * US, trace.launch(start + 1990 * US, start + 2 * MS, tid=300))
    assert after("--remove", "op:aten::copy_", trace) == about(10)


def test_a_window_picks_its_part_of_a_capture_without_steps(trace):
    for start, name in ((0, "early"), (10 * MS, "late"), (20 * MS, "late")):
        trace.kernel(name, start + 10 * US, start + 10 * MS - 10 * US, trace.launch(start, start + 5 * US))
        trace.launch(start + 20 * US, start + 10 * MS - 5 * US, "cudaDeviceSynchronize")
    (row,) = rows("whatif", "--window", "9ms:", "--speedup", "kernel:late=2", trace)
    assert (row["before_ns"], row["after_ns"]) == (about(20), about(10))


def test_a_wait_for_work_from_before_the_capture_is_no_part_of_the_step(trace):
    trace.step(0, 0, 20 * MS)
    trace.launch(10 * US, 14 * MS, "cudaDeviceSynchronize")
    for at in range(14):
        trace.kernel("earlier", at * MS + 50 * US, (at + 1) * MS - 5 * US)
    trace.kernel("gemm", 14 * MS + 20 * US, 20 * MS, trace.launch(14 * MS + 10 * US, 14 * MS + 15 * US))
    assert rows("whatif", trace)[0]["before_ns"] == about(6)


@pytest.mark.parametrize(("waited_ms", "is_refused"), [(6, True), (1.2, False)])
def test_a_wait_that_no_recorded_work_explains(trace, waited_ms, is_refused):
    for start in steps_of(trace):
        trace.kernel("gemm", start + 10 * US, start + 100 * US, trace.launch(start, start + 5 * US))
        trace.launch(start + 1 * MS, start + 1 * MS + int(waited_ms * MS), "cudaStreamSynchronize")
        trace.kernel(
            "gemm", start + 9 * MS + 10 * US, start + 9100 * US, trace.launch(start + 9 * MS, start + 9005 * US)
        )
    if is_refused:
        assert "the host waits beyond the device's recorded work for 6.00 ms a step" in refusal(trace)
    else:
        assert sum(row["critical_ns"] for row in rows("path", trace) if row["resource"] == "wait") == about(1.2)
        assert after("--graphs", trace) == about(2.2)


def test_a_device_that_idles_with_work_queued_is_refused_even_where_the_host_binds(trace):
    for start in steps_of(trace):
        trace.kernel("first", start + 10 * US, start + 1 * MS, trace.launch(start, start + 5 * US))
        trace.kernel("second", start + 7 * MS, start + 8 * MS, trace.launch(start + 10 * US, start + 15 * US))
    assert "the device stands idle with work queued" in refusal(trace)


@pytest.mark.parametrize("waits_in", ["launches", "synchronisation"])
def test_a_device_that_runs_half_a_step_behind_sets_the_pace(trace, waits_in):
    for step in range(3):
        start = step * 100 * MS
        trace.step(step, start, start + 100 * MS)
        for at in range(10):
            begin = start + at * (10 * MS if waits_in == "launches" else 20 * US)
            call = trace.launch(begin + US, begin + (10 * MS - 9 * US if waits_in == "launches" else 6 * US))
            trace.kernel(
                "gemm" if at < 6 else "ncclKernel", start + (5 + at) * 10 * MS, start + (6 + at) * 10 * MS, call
            )
        if waits_in == "synchronisation":
            trace.launch(start + 300 * US, start + 100 * MS - 100 * US, "cudaStreamSynchronize")
    assert after("--speedup", "kind:comm=1000", trace) == about(60)


def test_a_recording_waits_where_its_thread_stands_still_until_the_device_is_done():
    recording = ROOT / "examples/opencl_model.opl"
    found = answer("whatif", "--speedup", "kind:compute=2", recording)
    assert found["rows"][0]["after_ns"] == pytest.approx(found["rows"][0]["before_ns"] / 2, rel=0.05)
    assert any("does not show waits" in note for note in found["notes"])


def test_a_recorded_thread_that_outlasts_the_device_is_not_waiting(trace):
    trace.header["opledger_profiler"] = "opledger"
    for start in steps_of(trace):
        trace.kernel("gemm", start + 10 * US, start + 6 * MS, trace.launch(start, start + 5 * US))
    assert after("--speedup", "kernel:gemm=2", trace) == about(10)


def test_a_send_on_the_host_that_is_collected_late_holds_nothing_up(tmp_path):
    sender, receiver = (Trace(tmp_path / f"{rank}.json", rank=rank) for rank in range(2))
    for start in steps_of(sender):
        sender.op("aten::mm", start, start + 4 * MS)
        sender.range("gloo:send", start + 4 * MS, start + 10 * MS - 10 * US)
        sender.op("aten::add", start + 4 * MS + 10 * US, start + 10 * MS - 20 * US)
    for start in steps_of(receiver):
        receiver.range("gloo:recv", start + 10 * US, start + 4 * MS + 20 * US)
        receiver.op("aten::bmm", start + 4 * MS + 30 * US, start + 10 * MS)
    sender.write()
    receiver.write()
    assert after("--rank", "0", "--remove", "op:aten::add", tmp_path) == about(4)


def test_the_story_keeps_phases_apart_when_fills_cut_up_the_compute(trace):
    trace.step(0, 0, 20 * MS + 10 * US)
    for number in range(200):
        launched, start = number * 10 * US, 10 * US + number * 100 * US
        if number == 100:
            trace.range("backward", launched, launched + MS)
        call = trace.launch(launched, launched + 5 * US)
        trace.fill(start, start + 99 * US, call) if number % 4 == 3 else trace.kernel("k", start, start + 99 * US, call)
    story = answer("path", trace)["details"]["story"]
    assert [(row["phase"], row["time_ns"]) for row in story] == [("forward", about(10)), ("backward", about(10))]


@pytest.mark.parametrize("name", ["a+class:b", "a=b", "[a]", " ", "a\\"])
def test_no_name_makes_the_unasked_changes_fail(tmp_path, name):
    step = [Do("kernel", name, 5 * MS), Do("kernel", "plain", 4 * MS), Do("sync_device")]
    assert "--speedup 'module:plain=2'" in [row["change"] for row in rows("whatif", write_traces(tmp_path, [step], 3))]


@pytest.mark.parametrize("seed", range(12))
def test_a_crowded_random_trace_is_predicted_consistently_or_refused(tmp_path, seed):
    for rank in range(1 + seed % 2):
        random_trace(seed + 100 * rank, tmp_path / f"{rank}.json", rank=rank, steps=seed % 4 + 1).write()
    found = answer("whatif", tmp_path)
    before_ns = found["rows"][0]["before_ns"]
    assert (before_ns is None) == bool(found["headline"]["no_prediction"])
    assert sum(row["critical_ns"] for row in rows("path", tmp_path)) == (before_ns or 0)
    assert all(row["after_ns"] >= 0 for row in found["rows"] if before_ns is not None)
    run("export", "--to", "perfetto", "-o", tmp_path / "out.pftrace", tmp_path)


@pytest.mark.parametrize("closes_late_ms", [-1, 3])
def test_a_thread_waits_for_a_host_collective_whose_range_closes_after_it_woke(tmp_path, closes_late_ms):
    for rank, load_ms in enumerate([1, 101]):
        trace = Trace(tmp_path / f"{rank}.json", rank=rank)
        for step in range(3):
            start, asked = step * 110 * MS, (step * 110 + load_ms) * MS
            trace.step(step, start, start + 110 * MS)
            trace.range("load", start, asked)
            trace.op("c10d::allreduce_", asked, asked + 50 * US)
            closes = start + (104 + (-1 if rank else closes_late_ms)) * MS
            trace.range("gloo:all_reduce", asked + 60 * US, closes, tid=300)
            trace.op("aten::add_", start + 104 * MS, start + 110 * MS)
        trace.write()
    assert after("--rank", "0", "--speedup", "module:load+rank:1=101", tmp_path) == pytest.approx(10 * MS, rel=0.02)
