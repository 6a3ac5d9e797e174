"""GitHub's own parser reads `--format markdown`, and finds a trace's text as text."""

import random
import re
import subprocess
from xml.etree import ElementTree

import pytest

from support.cli import run
from support.workload import Workload

PIECES = [
    *"\\`*_{}[]()#+-.!|~$&<>:@=\"' ",
    *["**", "__", "``", "](", "![", "<b>", "</td>", "<!--", "&amp;", "&#64;", "\\|", "[^1]", "- [x] ", "1. ", "é"],
    *["http://a.example", "www.a.example", "me@a.example", "@team", "#12", "GH-3", ":tada:", "word", "7"],
]
OURS = {"p", "strong", "code", "blockquote", "table", "thead", "tbody", "tr", "th", "td"}
# What GitHub makes links and pictures of after parsing, in any text outside code.
LINKED_LATER = re.compile(r"(?<!\w)@\w|#\d|GH-\d|(?<![\w:]):\w+:", re.ASCII)


def rendered(*args):
    markdown = run(*args, "--format", "markdown").stdout
    extensions = [
        word for name in ("table", "strikethrough", "autolink", "tasklist", "footnotes") for word in ("-e", name)
    ]
    html = subprocess.run(
        ["cmark-gfm", "--unsafe", *extensions], input=markdown, text=True, capture_output=True, check=True
    )
    page = ElementTree.fromstring(f"<p>{html.stdout}</p>")
    assert {node.tag for node in page.iter()} <= OURS, markdown
    for node in page.iter():
        assert not LINKED_LATER.search(("" if node.tag == "code" else node.text or "") + "\n" + (node.tail or "")), (
            markdown
        )
    return page


def awkward_names(seed, count):
    chance = random.Random(seed)
    return {"".join(chance.choices(PIECES, k=chance.randrange(1, 7))).strip() or "x" for _ in range(count)}


@pytest.mark.parametrize("seed", range(5))
def test_a_cell_reads_as_its_name(trace, seed):
    names = awkward_names(seed, 400)
    work = Workload(trace)
    for name in names:
        work.kernel(name, 100)
    page = rendered("sql", "SELECT name, device_ns FROM events", "--all", trace)
    assert {"".join(row[0].itertext()) for row in page.find("table/tbody")} == names


@pytest.mark.parametrize("seed", range(60))
def test_a_name_in_a_sentence_brings_no_markup(trace, seed):
    (name,) = awkward_names(seed, 1)
    trace.header["deviceProperties"] = [{"id": 0, "name": name}]
    work = Workload(trace)
    for _ in work.steps():
        for number in range(4):
            with work.inside(trace.module, f"{name}_{number}"):
                work.kernel(name, 9000 if number == 2 else 1000, op=f"aten::{name}")
        work.wait()
    for view in ("summary", "layers", "path"):
        assert rendered(view, trace).find("table") is not None or view == "path"
