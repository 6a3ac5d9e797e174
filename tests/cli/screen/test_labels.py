"""What a screen shortens stays apart: two kernels or two sets of shapes never look the same."""

import random
import re

import pytest

from support.cli import run
from support.workload import Workload

SIGNATURE = "void at::native::vectorized_elementwise_kernel<{}, at::native::MulFunctor<float>, {}>(int, {})"


def screen_of(*args, width=110):
    return run(*args, env={"COLUMNS": str(width)}).stdout.splitlines()


def labels_in(lines, heading, next_heading):
    """The cells of the column with this heading, down to the first line that is no row."""
    at = next(number for number, line in enumerate(lines) if line.startswith(heading))
    end = lines[at].index(next_heading)
    return [line[:end].rstrip() for line in lines[at + 1 :] if re.search(r"\d%", line[end:])]


def with_kernels(trace, names):
    work = Workload(trace)
    for number, name in enumerate(names):
        work.kernel(name, 1000 - number)
    return trace.write()


def test_kernels_that_differ_only_in_a_number_gain_that_number(trace):
    path = with_kernels(trace, [SIGNATURE.format(width, "true", "char") for width in (4, 8)])
    expected = [f"vectorized_elementwise_kernel<MulFunctor, float> [{width}]" for width in (4, 8)]
    assert labels_in(screen_of("kernels", path), "name", "events") == expected
    assert all(any(line.startswith(label) for line in screen_of(path)) for label in expected)


def test_one_kernel_on_two_rows_keeps_its_plain_label(trace):
    work = Workload(trace)
    for op in ("aten::a", "aten::b"):
        work.kernel(SIGNATURE.format(4, "true", "char"), 100, op=op)
    labels = labels_in(screen_of("kernels", "--by", "op", trace), "name", "op ")
    assert labels == ["vectorized_elementwise_kernel<MulFunctor, float>"] * 2


@pytest.mark.parametrize("seed", range(12))
def test_different_kernels_have_different_labels_at_any_width(trace, seed):
    chance = random.Random(seed)
    stem = chance.choice(["x" * 150, "é核" * 40, "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize" * 2])
    names = set()
    for _ in range(40):
        parts = [chance.choice(["1", "2", "é", "è", "", "true", "128"]) for _ in range(3)]
        names.add(SIGNATURE.format(*parts) if chance.random() < 0.5 else stem.join(["k", *parts]))
    width = chance.randrange(70, 140)
    lines = screen_of("kernels", "--all", with_kernels(trace, sorted(names)), width=width)
    labels = [re.split(r" {2,}1 {2,}", line)[0] for line in lines if re.search(r" {2,}1 {2,}", line)]
    assert len(set(labels)) == len(names)


@pytest.mark.parametrize("view", [("ops", "--by", "shapes"), ("ops", "--by", "module,phase,shapes")])
@pytest.mark.parametrize("tensors", [1, 40])
def test_shapes_are_shown_as_far_as_they_differ(trace, view, tensors):
    for number, last in enumerate((77777, 88888)):
        at = 1000 * number
        trace.op("aten::cat", at + 10, at + 100, shapes=[[2, 16, 4096, 4096]] * tensors + [[2, 16, 4096, last]])
        trace.kernel("cat", at + 100, at + 300, trace.launch(at + 20, at + 30))
    shown = "\n".join(screen_of(*view, trace, width=100))
    assert "77777" in shown and "88888" in shown
