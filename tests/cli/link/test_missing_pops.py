"""A range that a loop pushes and never pops."""

import pytest

from support import nsys
from support.cli import anomalies, answer, layers, rows


def leaking_loop(tmp_path, iterations, *names):
    export = nsys.Export(tmp_path / "report.sqlite")
    export.range("train", 1, None)
    for at in range(iterations):
        start = 100 * (at + 1)
        for depth, name in enumerate(names):
            export.range(name(at), start + depth, None)
        export.kernel("k", start + 30, start + 40, export.launch(start + 10, start + 20))
    return export.write()


def test_each_ends_where_the_next_begins(tmp_path):
    path = leaking_loop(tmp_path, 500, lambda at: "batch", lambda at: "forward")
    assert layers("events", path) == {("train/batch/forward", "forward"): 500}
    assert anomalies(path)["missing_pop"] == 2 * 499
    assert any("a pop is probably missing" in note and "batch" in note for note in answer("layers", path)["notes"])


def test_a_number_in_the_name_makes_no_difference(tmp_path):
    path = leaking_loop(tmp_path, 20, lambda at: f"batch {at} of 20")
    assert layers("events", path) == {(f"train/batch {at} of 20", "forward"): 1 for at in range(20)}


def test_names_that_never_repeat_stop_nesting_at_some_depth(tmp_path):
    path = leaking_loop(tmp_path, 1000, lambda at: "".join(chr(ord("a") + int(digit)) for digit in str(at)))
    assert max(row["module"].count("/") for row in rows("layers", path)) < 256
    assert "missing_pop" in anomalies(path)


@pytest.mark.parametrize("depth", [1, 4])
def test_a_recursion_that_the_capture_cut_short_stays_nested(tmp_path, depth):
    path = leaking_loop(tmp_path, depth, lambda at: "solve")
    assert ("train" + "/solve" * depth, "forward") in layers("events", path)
    assert "missing_pop" not in anomalies(path)
