"""The kinds of an inference server's steps, and what set the slow ones apart."""

from support.cli import run, select
from support.workload import GEMM, Workload

PREFILL = "execute_context_2(512)_generation_0(0)"
DECODE = "execute_context_0(0)_generation_8(8)"
MIXED = "execute_context_1(256)_generation_10(10)"


def serve(trace, *steps):
    """Each step is a name and the length of its attention kernel."""
    work = Workload(trace)
    for name, length in steps:
        with work.inside(trace.range, name):
            for module, each in (("Mlp_0", 1000), ("Attention_0", length)):
                with work.inside(trace.module, module):
                    work.kernel(GEMM, each)
    return trace


def test_kinds_come_from_the_ranges_name(trace):
    serve(trace, (PREFILL, 100), (MIXED, 100), (DECODE, 100))
    assert select("step kind", "steps", trace) == [(0, "prefill"), (1, "mixed"), (2, "decode")]


def test_training_steps_have_no_kind(trace):
    assert select("kind", "steps", serve(trace, ("ProfilerStep#1", 100))) == [None]


def test_a_slow_step_says_what_was_different(trace):
    serve(trace, *[(DECODE, 3100 if step == 2 else 100) for step in range(6)])
    ((step, difference),) = [row for row in select("step difference", "steps", trace) if row[1]]
    assert step == 2 and "3.00 ms more compute" in difference and "Attention_0" in difference
    screen = run("steps", trace, env={"COLUMNS": "110"}).stdout
    assert all(words in screen for words in ("median", "p99", "decode", "Attention_0"))


def test_a_prefill_is_not_slow_for_being_longer_than_a_decode(trace):
    serve(trace, *[(PREFILL, 9000)] * 3, *[(DECODE, 100)] * 5)
    assert set(select("difference", "steps", trace)) == {None}
