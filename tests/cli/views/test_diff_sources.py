"""`diff --by source`: a function is one row, though an edit moved it."""

import pytest

from support.cli import run, select
from support.kineto import Trace


def calling(path, frames):
    """Two steps, in which each frame launches a kernel of that many nanoseconds. The device never idles."""
    trace, now = Trace(path), 2_000_000
    for step in range(2):
        trace.step(step, step * 1000, step * 1000 + 1000)
        for place, (frame, ns) in enumerate(frames.items()):
            at = step * 1000 + place * 100
            if frame:
                trace.frame(frame, at + 10, at + 90)
            trace.op("aten::mm", at + 20, at + 80)
            trace.kernel("gemm", now, now + ns, trace.launch(at + 30, at + 40))
            now += ns
    return trace


CASES = {
    "lines move": (
        {"train.py(5): load": 10, "train.py(20): step": 20},
        {"train.py(5): load": 10, "train.py(26): step": 50},
        {"train.py(5): load": (10, 10), "train.py(26): step": (20, 50)},
    ),
    "namesakes keep their order": (
        {"net.py(9): forward": 1, "net.py(90): forward": 2, "net.py(99): forward": 3},
        {"net.py(9): forward": 4, "net.py(95): forward": 5, "net.py(104): forward": 6},
        {"net.py(9): forward": (1, 4), "net.py(95): forward": (2, 5), "net.py(104): forward": (3, 6)},
    ),
    "a namesake no longer runs": (
        {"net.py(9): forward": 1, "net.py(40): forward": 2, "net.py(90): forward": 3},
        {"net.py(9): forward": 4, "net.py(90): forward": 6},
        {"net.py(9): forward": (1, 4), "net.py(40): forward": (2, 0), "net.py(90): forward": (3, 6)},
    ),
    "a new namesake moves another": (
        {"net.py(9): forward": 1, "net.py(40): forward": 2},
        {"net.py(9): forward": 4, "net.py(45): forward": 5, "net.py(60): forward": 6},
        {"net.py(9): forward": (1, 4), "net.py: forward": (2, 11)},
    ),
    "other namesakes run": (
        {"net.py(9): forward": 1, "net.py(40): forward": 2},
        {"net.py(40): forward": 2, "net.py(70): forward": 6},
        {"net.py: forward": (3, 8)},
    ),
    "two checkouts": (
        {"/ci/base/text/net.py(9): forward": 1, "/ci/base/image/net.py(9): forward": 2},
        {"/ci/head/image/net.py(12): forward": 5, "/ci/head/text/net.py(9): forward": 4},
        {"/ci/head/text/net.py(9): forward": (1, 4), "/ci/head/image/net.py(12): forward": (2, 5)},
    ),
    "other files and functions stay apart": (
        {"net.py(9): forward": 1, "loss.py(3): mean": 2},
        {"subnet.py(9): forward": 4, "loss.py(3): total": 5},
        {
            "net.py(9): forward": (1, 0),
            "subnet.py(9): forward": (0, 4),
            "loss.py(3): mean": (2, 0),
            "loss.py(3): total": (0, 5),
        },
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_function_is_one_row(tmp_path, name):
    old, new, expected = CASES[name]
    runs = calling(tmp_path / "old.json", old), calling(tmp_path / "new.json", new)
    found = select("source old_ns new_ns", "diff", "--by", "source", *runs)
    assert sorted(found) == sorted((source, *times) for source, times in expected.items())


def test_a_library_of_another_version_lines_up(tmp_path):
    old = calling(tmp_path / "old.json", {"torch/nn/modules/linear.py(124): forward": 10})
    new = calling(tmp_path / "new.json", {"torch/nn/modules/linear.py(130): forward": 30})
    assert select("source library_source delta_ns", "diff", "--by", "source", old, new) == [
        (None, "torch/nn/modules/linear.py(130): forward", 20)
    ]
    assert "linear.py(130): forward" in run("diff", "--by", "source", old, new).stdout


def test_what_a_function_calls_does_not_split_its_row(tmp_path):
    calls = {"torch/nn/functional.py(7): relu": 10, "torch/nn/functional.py(9): gelu": 20}
    old, new = calling(tmp_path / "old.json", calls), calling(tmp_path / "new.json", calls)
    for trace, line in ((old, 3), (new, 8)):
        for step in range(2):
            trace.frame(f"train.py({line}): step", step * 1000 + 5, step * 1000 + 900)
    assert select("source library_source old_ns new_ns", "diff", "--by", "source", old, new) == [
        ("train.py(8): step", None, 30, 30)
    ]


def test_runs_without_stacks_say_how_to_get_them(tmp_path):
    old, new = calling(tmp_path / "old.json", {None: 10}), calling(tmp_path / "new.json", {None: 30})
    assert select("source delta_ns", "diff", "--by", "source", old, new) == [(None, 20)]
    assert "with_stack=True" in run("diff", "--by", "source", old, new).stderr
