"""Which step a device event, and the gap before it, belongs to."""

from support.cli import select

COLUMNS = "step host_ns events device_ns wall_ns"


def steps(*args):
    return {step: tuple(rest) for step, *rest in select(COLUMNS, "steps", *args)}


def test_the_launch_places_a_kernel_and_the_gap_before_it(trace):
    trace.step(3, 0, 100)
    trace.step(4, 100, 250)
    trace.kernel("late", 150, 170, trace.launch(99, 120))
    trace.kernel("later", 900, 905, trace.launch(100, 110, tid=2))
    assert steps(trace) == {3: (100, 1, 20, 170), 4: (150, 1, 5, 735)}


def test_work_outside_steps_has_a_null_row(trace):
    trace.step(1, 100, 200)
    trace.kernel("before", 100, 110, trace.launch(50, 60))
    trace.kernel("no launch", 110, 130)
    trace.kernel("inside", 130, 170, trace.launch(120, 125))
    trace.kernel("at the end", 300, 301, trace.launch(200, 210))
    assert steps(trace) == {1: (100, 1, 40, 70), None: (None, 3, 31, 131)}


def test_steps_ascend_and_none_is_dropped(trace):
    for number, start in ((10, 200), (9, 100), (11, 300)):
        trace.step(number, start, start + 100)
    trace.kernel("k", 500, 510, trace.launch(210, 220))
    assert select(COLUMNS, "steps", trace) == [(9, 100, 0, 0, 0), (10, 100, 1, 10, 310), (11, 100, 0, 0, 0)]


def test_a_step_echoed_on_the_device_is_ignored(trace):
    trace.step(1, 0, 100)
    trace.kernel("k", 200, 210, trace.launch(10, 20))
    trace.kernel("ProfilerStep#1", 199, 211, cat="gpu_user_annotation")
    assert select(COLUMNS, "steps", trace) == [(1, 100, 1, 10, 210)]


def test_a_step_of_another_process_holds_nothing(trace):
    trace.step(1, 0, 100, pid=999)
    trace.kernel("k", 200, 210, trace.launch(10, 20))
    assert steps(trace)[None] == (None, 1, 10, 10)


def test_step_range_picks_other_ranges_and_numbers_them_from_zero(trace):
    trace.step(7, 0, 1000)
    trace.range("batch 50", 500, 700)
    trace.range("batch 90", 100, 200)
    trace.kernel("a", 1000, 1010, trace.launch(110, 120))
    trace.kernel("b", 1010, 1030, trace.launch(510, 520))
    assert steps("--step-range", "batch *", trace) == {0: (100, 1, 10, 910), 1: (200, 1, 20, 20)}


def test_vllm_ranges_are_steps_even_inside_one_profiler_step(trace):
    trace.range("execute_context_1(12)_generation_0(0)", 100, 200)
    trace.range("execute_context_0(0)_generation_1(1)", 500, 700)
    trace.kernel("a", 1000, 1010, trace.launch(110, 120))
    trace.kernel("b", 1010, 1030, trace.launch(510, 520))
    assert steps(trace) == {0: (100, 1, 10, 910), 1: (200, 1, 20, 20)}
    trace.step(7, 0, 1000)
    assert steps(trace) == {0: (100, 1, 10, 910), 1: (200, 1, 20, 20)}
