"""Steps without stacks borrow their frames from the outline that `opledger profile` stores."""

import json
import random

import pytest

from support.cli import rows, run, select

MAIN, FIRST, SECOND = "train.py(1): <module>", "train.py(10): first", "train.py(20): second"
OPS = [f"aten::op{number}" for number in range(8)]


def outline():
    """`first` runs four ops and `second` the other four, ten times as slowly as the steps do."""
    names = ["step", MAIN, FIRST, SECOND, *OPS]
    spans = [0, 0, 9000] + [n for at in range(8) for n in (4 + at, 1000 * at + 500, 1000 * at + 1000)]
    return {"names": names, "spans": spans, "frames": [1, 0, 9000, 2, 400, 4100, 3, 4400, 8100]}


def write(trace, steps, stacks):
    for number, ops in enumerate(steps):
        start = 10_000 * number
        trace.step(number, start, start + 10_000)
        for at, name in enumerate(ops):
            trace.op(name, start + 100 * at + 50, start + 100 * at + 100)
            trace.op("aten::inner", start + 100 * at + 60, start + 100 * at + 70)
    trace.path.write_text(json.dumps({**json.loads(trace.text()), "opledger_stacks": stacks}))
    return trace.path


def sources(path):
    found = select("op source", "ops", "--by", "source", path)
    return {(op, source) for op, source in found if op != "aten::inner"}


def test_each_step_gets_the_lines(trace):
    path = write(trace, [OPS] * 3, outline())
    assert sources(path) == {(op, FIRST if at < 4 else SECOND) for at, op in enumerate(OPS)}


def test_ops_that_the_outline_lacks_get_only_the_function_around_them(trace):
    path = write(trace, [OPS, [*OPS[:4], "aten::item", *OPS[4:]], [*OPS[:7], "aten::log", OPS[7]]], outline())
    expected = {(op, FIRST if at < 4 else SECOND) for at, op in enumerate(OPS)}
    assert sources(path) == expected | {("aten::item", MAIN), ("aten::log", SECOND)}


def test_borrowed_frames_cost_the_real_step_nothing(trace):
    path = write(trace, [OPS] * 3, outline())
    bare = path.with_name("bare.json")
    bare.write_bytes(trace.text())
    (bare_ns,) = select("real_step_ns", "summary", bare)
    assert select("real_step_ns", "summary", path) == [pytest.approx(bare_ns, abs=10)]
    assert rows("layers", path) == rows("layers", bare)


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_outline_changes_no_time(trace, seed):
    dice, stacks = random.Random(seed), outline()
    for _ in range(3):
        numbers = stacks[dice.choice(["spans", "frames", "names"])]
        numbers[dice.randrange(len(numbers))] = dice.choice([-1, 0, 3, 700, 2**61, 2**70, None, "x", [], 0.5])
    path = write(trace, [dice.choices(OPS, k=12) for _ in range(3)], stacks)
    assert sum(select("host_self_ns", "ops", "--by", "source", path)) == sum(select("host_self_ns", "ops", path))
    run("findings", path)
