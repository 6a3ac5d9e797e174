"""What `whatif`, `path` and --critical take and give."""

import shlex

import pytest

from support.cli import EXAMPLE, ROOT, answer, rows, run, select
from support.program import MS, US


def test_slack_shows_the_shorter_tower_as_free(towers):
    found = {module: rest for module, *rest in select("module critical_ns slack_ns", "layers", "--critical", towers)}
    assert found["text"] == [0, pytest.approx(3 * MS, abs=20 * US)]
    assert found["image"] == [pytest.approx(10 * MS, abs=20 * US), 0]
    kernels = dict(select("name critical_ns", "kernels", "--critical", towers))
    assert kernels == {"stem_kernel": 2 * MS, "text_kernel": 0, "image_kernel": 10 * MS, "head_kernel": 3 * MS}
    assert "critical_ns" not in rows("layers", towers)[0]
    assert "slack" in run("kernels", "--critical", towers).stdout


def test_each_ranked_change_can_be_asked_for_in_its_own_words(towers):
    _, *ranked = rows("whatif", towers)
    assert [row["saving_ns"] for row in ranked] == sorted((row["saving_ns"] for row in ranked), reverse=True)
    assert {"--speedup module:image=2", "--speedup phase:forward=2"} <= {
        " ".join(shlex.split(row["change"])) for row in ranked
    }
    for row in ranked:
        assert rows("whatif", *shlex.split(row["change"]), towers) == [row]


def test_the_screens_tell_the_story(towers):
    assert "compute on stream 7, forward, most in image: image_kernel" in run("path", towers).stdout
    assert "No gain" in run("whatif", "--speedup", "module:text=2", towers).stdout
    assert "becomes 12.0 ms, which saves 3.00 ms" in run("whatif", "--speedup", "module:image=2", towers).stdout
    assert "which costs 2.00 ms" in run("whatif", "--speedup", "module:stem=0.5", towers).stdout


def test_diff_gives_each_rows_own_device_time(towers):
    row = next(row for row in rows("diff", towers, towers) if row["module"] == "text")
    assert row["old_ns"] < row["old_device_ns"] == row["new_device_ns"] == 7 * MS
    assert "7.00 ms to 7.00 ms" in run("diff", towers, towers).stdout


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--speedup", "module:imgae=2"], "the nearest names are 'image'"),
        (["--remove", "kernel:head"], "the nearest names are 'head_kernel'"),
        (["--remove", "source:*train*"], "with_stack=True"),
        (["--remove", "phase:recompute"], "the nearest names are 'forward'"),
        (["--remove", "rank:3"], "the nearest names are '0'"),
        (["--remove", "module:text+kernel:image*"], "no work has them all"),
        (["--remove", "class:gemm"], "matrix product"),
        (["--remove", "layer:text"], "a selector starts with"),
        (["--remove", "module:"], "nothing follows"),
        (["--speedup", "module:text"], "SELECTOR=FACTOR"),
        (["--speedup", "module:text=0"], "positive factor"),
        (["--speedup", "module:text=nan"], "positive factor"),
    ],
)
def test_a_wrong_change_says_what_would_be_right(towers, option, message):
    assert message in run("whatif", *option, towers, status=2).stderr


@pytest.fixture
def nested(trace):
    """Each step: 4 ms of Python in a frame, then two ops in modules with a kernel of 1 ms each, which one waits for."""
    for step in range(3):
        start = step * 7 * MS
        trace.step(step, start, start + 7 * MS)
        trace.frame("data.py(3): read+decode", start, start + 4 * MS)
        trace.module("Net_0", start + 4 * MS, start + 7 * MS)
        for at, (outer, inner) in enumerate([("aten::linear", "aten::mm"), ("aten::relu", "aten::clamp")]):
            begin = start + 4 * MS + at * 1500 * US
            trace.module(f"Block_{at}", begin, begin + 1500 * US)
            trace.op(outer, begin, begin + 1400 * US)
            trace.op(inner, begin + 400 * US, begin + 1400 * US)
            trace.kernel(
                f"kernel{at}", begin + 410 * US, begin + 1390 * US, trace.launch(begin + 400 * US, begin + 405 * US)
            )
            trace.launch(begin + 406 * US, begin + 1395 * US, "cudaStreamSynchronize")
    return trace.write()


@pytest.mark.parametrize(
    ("selector", "saving_us"),
    [
        ("source:*read+decode", 4000),
        ("op:aten::linear", 1400),
        ("op:aten::mm", 1000),
        ("kernel:kernel1", 1400),
        ("module:Block_1", 1500),
        ("module:Net_0", 3000),
        ("module:Net_0/Block_*+op:aten::relu", 1400),
    ],
)
def test_a_removal_takes_all_that_is_inside(nested, selector, saving_us):
    assert rows("whatif", "--remove", selector, nested)[0]["saving_ns"] == pytest.approx(saving_us * US, abs=40 * US)


def test_a_speedup_of_host_code_says_so(nested):
    found = answer("whatif", "--speedup", "source:data.py*=2", nested)
    assert found["rows"][0]["saving_ns"] == pytest.approx(2 * MS, abs=20 * US)
    assert any("host's time" in note for note in found["notes"])


def test_graphs_take_away_only_what_lies_between_launches(nested):
    assert rows("whatif", "--graphs", nested)[0]["saving_ns"] == pytest.approx(520 * US, abs=40 * US)


def test_a_digest_predicts_as_its_trace_does(nested, tmp_path):
    digest = tmp_path / "d.opld"
    run("digest", "-o", digest, nested)
    for asked in (["whatif"], ["path"], ["kernels", "--critical"], ["whatif", "--remove", "module:Block_0"]):
        assert rows(*asked, digest) == rows(*asked, nested)
    assert rows("whatif", "--speedup", "op:aten::linear=2", digest)[0]["saving_ns"] == pytest.approx(490 * US, abs=US)
    assert "give the trace itself" in run("whatif", "--remove", "source:data.py*", digest).stderr


def test_a_digest_without_a_graph_says_so():
    found = answer("whatif", ROOT / "tests" / "samples" / "67ccc2a-digest.opld")
    assert found["rows"][0]["before_ns"] is None
    assert any("an older opledger made" in note for note in found["notes"])


def test_without_a_device_the_ops_are_the_work():
    unchanged, *ranked = rows("whatif", EXAMPLE)
    products = next(row for row in ranked if "matrix product" in row["change"])
    own_ns = sum(row["host_self_ns"] for row in rows("ops", EXAMPLE) if row["op"] in ("aten::mm", "aten::addmm")) / 5
    assert unchanged["bound_by"] == "host"
    assert products["saving_ns"] == pytest.approx(own_ns / 2, rel=0.15)
    assert "no device events" in run("whatif", "--graphs", EXAMPLE, status=2).stderr


def test_options_that_do_not_apply_are_refused(towers):
    run("layers", "--graphs", towers, status=2)
    run("kernels", "--raw", "--critical", towers, status=2)
    run("layers", "--by", "step", "--critical", towers, status=2)
