"""A screen only draws its table, so the JSON holds what it says, and the page folds layers as it does."""

import json
import re

import pytest

from support.cli import answer, run, shared
from support.comparing import GATE_CASES, gate_runs
from support.kineto import Trace
from support.random_trace import random_trace
from support.workload import Workload

UNIT_NS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
DURATION = re.compile(r"\b(\d[\d.]*) (ns|us|ms|s)\b")


def leaves(node):
    if isinstance(node, dict | list):
        return [leaf for child in (node.values() if isinstance(node, dict) else node) for leaf in leaves(child)]
    return [node]


@pytest.fixture
def training(trace):
    """Work before the steps, and then steps that wait for slow host code."""
    work = Workload(trace)
    work.kernel("warm_up", 777)
    work.wait()
    for step in work.steps():
        for block in range(2):
            with work.inside(trace.module, f"Block_{block}"):
                work.kernel("gemm", 310 + 17 * step)
        work.kernel("Memcpy DtoH", 43, cat="gpu_memcpy", args={"bytes": 4096})
        work.wait()
        work.spend(trace.op, "aten::slow", 913)
    return trace.write()


@pytest.mark.parametrize("view", ["summary", "findings", "layers", "ops", "kernels", "steps", "idle", "copies"])
def test_every_duration_on_a_screen_is_in_the_json(training, view):
    document = answer(view, training)
    words = " ".join(leaf for leaf in leaves(document) if isinstance(leaf, str))
    numbers = {leaf for leaf in leaves(document) if isinstance(leaf, int | float)}
    numbers |= {number / document["headline"]["samples"] for number in numbers}
    shown = list(DURATION.finditer(run(view, training).stdout))
    assert shown
    for found in shown:
        time_ns = pytest.approx(float(found[1]) * UNIT_NS[found[2]], rel=0.006, abs=1)
        assert found[0] in words or any(number == time_ns for number in numbers), found[0]


UNITS = {**UNIT_NS, "%": 0.01, None: 1}
NUMBER = re.compile(r"(?<![\w.])(\d[\d,]*(?:\.(\d+))?)(?: ?(ns|us|ms|s|%)(?!\w))?")
# These count lines of the screen itself, or name the interval's fixed level.
ABOUT_THE_SCREEN = re.compile(r"^\d\. |^… [\d,]+ more|^Next, .*|95% interval|<0\.1%|>99\.9%", re.M)


def assert_numbers_are_in_json(*args):
    """Each number is a value of the JSON as it stands, rounded, or part of a name or sentence that the JSON has."""
    document = answer(*args)
    screen = ABOUT_THE_SCREEN.sub("", run(*args, env={"COLUMNS": "9000"}).stdout)
    texts = {leaf for leaf in leaves(document) if isinstance(leaf, str)}
    texts |= {text.rpartition("/")[2] for text in texts}  # A frame may be shown without its folders.
    for text in sorted(texts, key=len, reverse=True):
        screen = screen.replace(text, " ") if re.search(r"\d", text) and not text.isdigit() else screen
    # What is left of a shortened kernel's signature lies between its brackets.
    screen = re.sub(r"(?<=\w)<\w.*?>|\[[^\]]*\]", " ", screen)
    values = {abs(leaf) for leaf in leaves(document) if type(leaf) in (int, float)}
    shown = list(NUMBER.finditer(screen))
    for found in shown:
        unit = UNITS[found[3]]
        number, last_digit = float(found[1].replace(",", "")) * unit, 10 ** -len(found[2] or "") * unit
        assert any(abs(value - number) <= 0.5001 * last_digit for value in values), f"{found[0]} in\n{screen}"
    return len(shown)


@pytest.mark.parametrize("seed", range(4))
def test_each_number_of_summary_and_diff_is_in_the_json(training, tmp_path, seed):
    other = random_trace(seed, tmp_path / "other.json").write()
    for args in (("summary", training), ("summary", other), ("diff", training, other), ("diff", other, other)):
        assert assert_numbers_are_in_json(*args) > 5


@pytest.mark.parametrize("case", GATE_CASES)
def test_so_is_each_number_of_a_doubtful_diff(tmp_path, case):
    assert assert_numbers_are_in_json("diff", *gate_runs(tmp_path, case))


@pytest.mark.parametrize(
    "old, new",
    [
        ("truth/optimizer_bert.stacks.json.xz", "truth/optimizer_bert.plain.json.xz"),
        ("truth/streams_on_path.plain.json.xz", "truth/streams_on_path.after.json.xz"),
        ("traces/h200/ddp", "traces/h200/generate_llama.json.xz"),
    ],
)
def test_so_is_each_number_of_real_runs(old, new):
    for args in (("summary", shared(old)), ("summary", shared(new)), ("diff", shared(old), shared(new))):
        assert assert_numbers_are_in_json(*args) > 5


def test_the_first_screen_opens_with_the_verdict_of_the_json(training):
    document = answer("summary", training)
    assert " ".join(run("summary", training).stdout.split()).startswith(document["headline"]["verdict"])
    assert document["details"]["findings"] == answer("findings", training)["rows"]
    assert sum(part["share"] for part in document["details"]["split"]) == pytest.approx(1)


NAMES = ["Block_0", "Block_1", "Head_0", "linear1", "linear2", "QuantFP8", "QuantFP4", "experts[0]", "experts[1]"]
FOLDED = {"Block_*", "Head_0", "linear1", "linear2", "QuantFP8", "QuantFP4", "experts[*]"}


@pytest.fixture
def layered(tmp_path):
    trace = Trace(tmp_path / "trace.json")
    for number, name in enumerate(NAMES):
        at = 100 * number
        trace.module(name, at, at + 90)
        trace.kernel("gemm", at + 30, at + 130, trace.launch(at + 10, at + 20))
    return trace.write()


def test_only_a_number_that_stands_alone_makes_siblings(layered):
    tree = answer("layers", layered)["details"]["tree"]
    assert {line["name"] for line in tree[1:]} == FOLDED
    assert {line["name"] for line in answer("layers", "--all", layered)["details"]["tree"][1:]} == set(NAMES)
    screen = run("layers", layered).stdout
    assert all(name in screen for name in FOLDED) and "Block_* x2" in screen


def test_the_page_is_given_the_folded_names_of_the_terminal(layered, tmp_path):
    run("report", layered, "-o", tmp_path / "report.html")
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', (tmp_path / "report.html").read_text(), re.S)[1])
    assert {row["folded"] or row["module"] for row in data["tree"]["rows"]} == FOLDED
