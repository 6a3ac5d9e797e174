"""Taking the profiler's cost out, and refusing to where the trace cannot be trusted."""

import pytest

from support.cli import answer, rows, run
from support.kineto import Trace
from support.program import MS, US

OPS, PERIOD = 200, 20 * US
TRACED = OPS * PERIOD


def launching(trace, kernel_ns, steps=3):
    """A host that launches a kernel every 20 us, from an op with another inside it."""
    for step in range(steps):
        trace.step(step, step * TRACED, (step + 1) * TRACED)
        for start in range(step * TRACED, (step + 1) * TRACED, PERIOD):
            trace.op("aten::linear", start, start + 15 * US + 300)
            trace.op("aten::mm", start + 3 * US, start + 15 * US)
            trace.kernel(
                "gemm", start + 14 * US, start + 14 * US + kernel_ns, trace.launch(start + 5 * US, start + 12 * US)
            )
    return trace


def unchanged(*args):
    return rows("whatif", *args)[0]


def test_a_host_bound_step_is_shorter_without_the_profiler(trace):
    found = answer("whatif", launching(trace, 2 * US))
    row, headline = found["rows"][0], found["headline"]
    assert row["traced_ns"] == row["replayed_ns"] == TRACED
    assert 0.45 * TRACED <= row["before_ns"] <= 0.65 * TRACED
    assert headline["real_step_low_ns"] < row["before_ns"] < headline["real_step_high_ns"] < TRACED
    assert (row["change"], row["saving_ns"], row["bound_by"]) == (None, 0, "host")
    assert found["rows"][1]["change"] == "--graphs"
    assert rows("summary", trace)[0]["real_step_ns"] == row["before_ns"]
    assert "4.00 ms in this trace, about" in run(trace).stdout


def test_the_real_step_is_never_shorter_than_the_device_needs(trace):
    row = unchanged(launching(trace, 15 * US))
    assert row["before_ns"] == pytest.approx(OPS * 16 * US, rel=0.01)
    assert row["bound_by"] == "compute"


def test_a_job_that_is_host_bound_only_under_the_profiler_is_not_called_so(trace):
    launching(trace, 9 * US)
    assert rows("summary", "--step-time", "4ms", trace)[0]["verdict"] in ("launches", "host")
    assert rows("summary", "--step-time", "2ms", trace)[0]["verdict"] == "compute"


def test_a_given_step_fixes_the_cost_and_beats_a_measured_one(trace):
    launching(trace, 2 * US).header["opledger_step_ns"] = 3 * MS
    measured, given = answer("whatif", "--graphs", trace), answer("whatif", "--graphs", "--step-time", "1.5ms", trace)
    assert [found["headline"]["real_step_source"] for found in (measured, given)] == ["measured", "given"]
    assert [found["rows"][0]["before_ns"] for found in (measured, given)] == [3 * MS, 1500 * US]
    assert given["rows"][0]["after_ns"] == pytest.approx(measured["rows"][0]["after_ns"], rel=0.05)
    assert sum(row["critical_ns"] for row in rows("path", trace)) == 3 * MS


def test_a_step_time_that_no_cost_explains_is_told(trace):
    notes = answer("whatif", "--step-time", "1ms", launching(trace, 15 * US))["notes"]
    assert any("no cost of the profiler explains" in note for note in notes)


@pytest.mark.parametrize("time", ["51", "0ms", "fast", "-3ms", ""])
def test_a_step_time_needs_a_unit(trace, time):
    assert "--step-time takes" in run("whatif", "--step-time", time, launching(trace, US), status=2).stderr


def test_a_stall_of_the_profiler_is_its_cost(tmp_path):
    def before(stall):
        trace = Trace(tmp_path / "t.json")
        trace.step(0, 0, 3 * MS + stall)
        trace.kernel("a", 10 * US, 1 * MS, trace.launch(0, 5 * US))
        trace.op("aten::mm", 1 * MS, 1020 * US + stall)
        call = trace.launch(1005 * US, 1015 * US + stall)
        if stall:
            trace.span("overhead", "Activity Buffer Request", 1006 * US, 1006 * US + stall, pid=-1, tid=0)
        trace.kernel("b", 1017 * US + stall, 3 * MS + stall, call)
        return unchanged(trace)["before_ns"]

    assert before(5 * MS) == pytest.approx(before(0), abs=10 * US)


def assert_refused(trace, reason):
    found = answer("whatif", "--speedup", "kind:compute=2", trace)
    (row,) = found["rows"]
    assert row["traced_ns"] and row["replayed_ns"]
    assert [row[name] for name in ("before_ns", "after_ns", "saving_ns", "low_ns", "high_ns", "bound_by")] == [None] * 6
    assert any(reason in note for note in found["notes"]), found["notes"]
    assert rows("summary", trace)[0]["real_step_ns"] is None
    assert rows("path", trace) == []
    assert rows("layers", "--critical", trace)[0]["critical_ns"] is None
    assert "Cannot predict, because" in run("path", trace).stdout


def test_a_wait_for_unrecorded_work_is_not_predicted(trace):
    trace.step(0, 0, 50 * MS)
    trace.kernel("late", 45 * MS, 49 * MS, trace.launch(0, 5 * US))
    trace.launch(10 * US, 49 * MS + 5 * US, "cudaDeviceSynchronize")
    assert_refused(trace, "something that was not recorded")


def test_a_damaged_capture_is_not_predicted(trace):
    path = launching(trace, US).write()
    path.write_bytes(path.read_bytes()[:-3000])
    assert_refused(path, "cut off")


def test_diff_gives_the_real_change_beside_the_traced_one(tmp_path):
    old, new = launching(Trace(tmp_path / "old.json"), 18 * US), launching(Trace(tmp_path / "new.json"), 14 * US)
    headline = answer("diff", old, new)["headline"]
    assert abs(headline["delta_ns"]) < 10 * US
    assert headline["real_delta_ns"] == pytest.approx(-OPS * 4 * US, rel=0.02)
    assert "Without the profiler, by estimate" in run("diff", old, new).stdout


def test_a_long_capture_replays_its_first_steps_unless_others_are_chosen(trace):
    kernels = 16000
    for step in range(7):
        start = step * 1000 * MS
        trace.step(step, start, start + (400 if step < 6 else 900) * MS)
        call = trace.launch(start, start + 5 * US, "cudaGraphLaunch")
        for at in range(kernels if step < 5 else 1):
            trace.kernel("k", start + (at + 1) * 10 * US, start + (at + 1) * 10 * US + 9 * US, call)
    path = trace.write()
    found = answer("path", path)
    assert found["headline"]["replayed_steps"] == 5
    assert "the first 5 steps were replayed; --steps picks others" in found["notes"]
    assert unchanged("--steps", "6", path)["before_ns"] == pytest.approx(900 * MS, rel=0.001)
