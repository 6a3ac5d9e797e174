"""The headline, errors as JSON, and Markdown. tests/heavy/test_markdown_renders.py reads that with GitHub's parser."""

import json
import os
import re

import pytest

from support.cli import answer, run
from support.comparing import gate_runs
from support.exports import hostile, training


def error_of(*args, status):
    done = run(*args, status=status)
    document = json.loads(done.stdout)
    assert document["schema"] == 1 and document["error"]["status"] == status and "rows" not in document
    return document, done.stderr


def test_an_error_is_json_too(tmp_path):
    document, told = error_of("layers", "--format", "json", tmp_path / 'no "such" file', status=1)
    assert document["command"] == "layers" and told == f"opledger: {document['error']['message']}\n"
    assert 'no "such" file' in told


@pytest.mark.parametrize(
    "line", ["ops --nonsense -f json", "ops --format=json --by nonsense", "ops -f json -n nonsense"]
)
def test_so_is_wrong_usage_wherever_the_format_stands(trace, line):
    assert "nonsense" in error_of(*line.split(), training(trace), status=2)[0]["error"]["message"]


def test_a_name_that_is_not_utf8_still_gives_valid_json(tmp_path):
    document, _ = error_of("-f", "json", os.fsdecode(b"absent\xff\xc3.json"), status=1)
    assert "absent\ufffd" in document["error"]["message"]


def test_other_formats_print_nothing_for_an_error(tmp_path):
    assert {run("-f", name, tmp_path / "absent", status=1).stdout for name in ("table", "csv", "markdown")} == {""}


def test_the_summary_leads_with_its_steps_and_verdict(trace):
    document = answer("summary", training(trace))
    headline = document["headline"]
    assert (headline["steps"], headline["median_ns"]) == (2, 1000) and "real_step_ns" in headline
    assert headline["verdict_code"] == document["rows"][0]["verdict"]


def test_a_tripped_gate_prints_the_comparison_alone(tmp_path):
    old, new = gate_runs(tmp_path, "surely slower")
    headline = answer("diff", "--fail-above", "1%", old, new, status=3)["headline"]
    assert (
        headline["verdict_code"] == "slower" and 0 < headline["low_ns"] <= headline["delta_ns"] <= headline["high_ns"]
    )
    assert headline["delta_ns"] == pytest.approx(headline["new_ns"] - headline["old_ns"], abs=1)
    assert headline["delta_share"] == pytest.approx(headline["delta_ns"] / headline["old_ns"])
    assert [answer("diff", *pair)["headline"]["verdict_code"] for pair in ((new, old), (old, old))] == [
        "faster",
        "same",
    ]


def test_markdown_has_every_figure_of_the_screen_in_every_command(trace):
    path = training(trace).write()
    commands = [each for each in json.loads(run("describe", "json").stdout)["commands"] if "format" in each["options"]]
    answered = 0
    for name in {each["name"] for each in commands} - {"remote"}:
        args = [*{"diff": [path], "sql": ["SELECT * FROM steps"]}.get(name, []), path]
        screen = run(name, *args, status=None)
        markdown = run(name, "--format", "markdown", *args, status=screen.returncode).stdout
        assert set(re.findall(r"\d+", screen.stdout)) <= set(re.findall(r"\d+", markdown)), name
        answered += bool(markdown)
    assert answered > 20


def test_markdown_is_a_title_a_table_and_the_notes(trace):
    trace.kernel("gemm|x", 100, 300)
    lines = run("layers", "--sort", "wall", "-f", "markdown", trace).stdout.splitlines()
    assert lines[0] == "**Wall time by module, whole trace**" and lines[3].startswith("|:--|:--|--:|")
    assert lines[4].startswith("| (no launch) | unknown | 1 | 200 ns |") and lines[-1].startswith("> Note: ")


def test_hostile_names_bring_no_markup_into_markdown(trace):
    for view in ("summary", "layers", "kernels"):
        markdown = run(view, "-f", "markdown", hostile(trace)).stdout
        assert not re.search(r"<|\x1b|@SUM", markdown)
