"""A capture that cannot be trusted says so on the first screen, and gets no invented finding."""

from pathlib import Path

import pytest

from support.cli import rows, run, select
from support.nsys import Export

US, MS = 1000, 1_000_000


def first_screen(*args):
    return " ".join(run("summary", *args).stdout.split())


def verdict(*args):
    return select("verdict", "summary", *args)[0]


def busy_steps(trace, is_lost=lambda step, kernel: False, names=("gemm",) * 5):
    """Four steps of 1 ms. Each launches five kernels at once, which fill it, and waits for them."""
    for step in range(4):
        at = step * MS
        trace.step(step, at, at + MS)
        for kernel, name in enumerate(names):
            trace.op("aten::mm", at + (12 * kernel + 1) * US, at + (12 * kernel + 9) * US)
            launch = trace.launch(at + (12 * kernel + 3) * US, at + (12 * kernel + 7) * US)
            if not is_lost(step, kernel):
                trace.kernel(name, at + (200 * kernel + 20) * US, at + (200 * kernel + 220) * US, launch)
        trace.launch(at + 70 * US, at + 990 * US, "cudaStreamSynchronize")
    return trace


def test_a_whole_capture_raises_no_doubt(trace):
    assert "Beware" not in first_screen(busy_steps(trace)) and verdict(trace) == "compute"


def test_steps_without_their_kernels_make_the_capture_incomplete(trace):
    busy_steps(trace, lambda step, _: step in (1, 2), ("gemm", "gemm", "gemm", "ncclKernel_AllReduce", "gemm"))
    screen = first_screen(trace)
    assert screen.startswith("Incomplete capture: the profiler lost the kernels of 10 launches, so 500 us (50%)")
    assert "a step takes 1.0" in screen
    assert verdict(trace) == "incomplete" and not rows("findings", trace)
    assert "No findings are given" in run("findings", trace).stdout


def test_the_whole_steps_of_such_a_capture_can_still_be_judged(trace):
    busy_steps(trace, lambda step, _: step in (1, 2))
    assert verdict("--steps", 0, trace) == "compute"
    assert "Beware: the profiler lost the kernels of 10 launches" in first_screen("--steps", 0, trace)


def test_a_capture_that_lost_every_kernel_is_not_one_of_the_host_alone(trace):
    busy_steps(trace, lambda *_: True)
    assert verdict(trace) == "incomplete" and "20 launches" in first_screen(trace)


def test_a_lost_kernel_may_have_hidden_the_communication(trace):
    busy_steps(trace, lambda *where: where == (1, 1), ("gemm", "gemm", "gemm", "ncclKernel_AllReduce", "gemm"))
    assert verdict(trace) == "compute" and "lost the kernel of 1 launch," in first_screen(trace)
    assert select("finding is_guess", "findings", trace) == [("exposed_communication", True)]


def test_only_the_chosen_ranks_are_doubted(tmp_path, trace):
    for rank in range(2):
        trace.events.clear()
        trace.header["distributedInfo"] = {"rank": rank}
        busy_steps(trace, lambda step, _, rank=rank: rank and step == 1).write(tmp_path / f"{rank}.json")
    assert "lost" in first_screen("--rank", 1, tmp_path).split("Next")[0]
    assert "lost" not in first_screen("--rank", 0, tmp_path).split("Next")[0]


def test_an_impossible_duration_does_not_decide_the_verdict(trace):
    busy_steps(trace, lambda *where: where == (1, 1))
    launch = next(event for event in trace.events if event["ts"] == b"1015.000")["args"]["correlation"]
    trace.copy("DtoD", 1220 * US, 3000 * MS, launch)
    assert verdict(trace) == "compute" and "Beware: a duration ran over later events" in first_screen(trace)


@pytest.mark.parametrize("late_us", [0, 300])
def test_a_late_clock_is_not_taken_for_a_queue(trace, late_us):
    for at in range(40):
        start = at * 50 * US
        trace.kernel(
            "add", start + (6 + late_us) * US, start + (11 + late_us) * US, trace.launch(start, start + 4 * US)
        )
    screen = first_screen(trace)
    assert verdict(trace) == ("unknown" if late_us else "launches")
    assert ("clock runs about 300 us late" in screen) == bool(late_us)
    assert "already queued" not in screen and ("after its launch" in screen) == (not late_us)


@pytest.mark.parametrize("is_stall", [True, False])
def test_a_stall_of_the_profiler_does_not_make_a_step_host_bound(trace, is_stall):
    trace.kernel("gemm", 10 * US, 1000 * US, trace.launch(0, 5 * US))
    trace.op("aten::mm", 990 * US, 6008 * US)
    trace.kernel("gemm", 6010 * US, 7000 * US, trace.launch(6002 * US, 6006 * US))
    if is_stall:
        trace.span("overhead", "Activity Buffer Request", 1000 * US, 6000 * US, pid=-1, tid=0)
    assert verdict(trace) == ("compute" if is_stall else "host")
    assert select("finding", "findings", trace) == ([] if is_stall else ["host_work"])
    assert ("profiler's own stalls idle the device for 5.00 ms" in first_screen(trace)) == is_stall


def test_a_file_that_is_cut_off_is_doubted(trace):
    path = busy_steps(trace).write()
    path.write_bytes(path.read_bytes()[:-60])
    assert "Beware: a file is cut off" in first_screen(path)


def test_a_database_with_an_open_journal_is_doubted(tmp_path):
    export = Export(tmp_path / "run.sqlite")
    export.kernel("gemm", 50, 3900, export.launch(20, 30))
    export.write()
    Path(f"{tmp_path}/run.sqlite-journal").write_bytes(bytes.fromhex("d9d505f920a163d7") + bytes(504))
    assert "Beware: the database was still being written" in first_screen(tmp_path / "run.sqlite")
