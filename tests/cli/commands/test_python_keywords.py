"""The Python package's signatures follow the command's table, and its paths are expanded as a shell's are."""

import importlib
import inspect
import json
import shutil
import typing

import pytest

from support.cli import BINARY, EXAMPLE, rows, run

# Every method of release 0.1 took these, and so still does.
RELEASED = {"by", "limit", "module", "peak_tflops", "phase", "rank", "raw", "steps"}
# Methods of the table, and arguments of `load` or of a method, stand for these.
ELSEWHERE = {"format", "all", "scheduler", "output", "to", "fail_above", "fail_unsure"}


@pytest.fixture(scope="module")
def opledger():
    if "OPL_SANITIZE:STRING=address" in (BINARY.parent / "CMakeCache.txt").read_text():
        pytest.skip("Python cannot load a sanitized library")
    return importlib.import_module("support.package").opledger


def keywords(function):
    return {name for name, each in inspect.signature(function).parameters.items() if each.kind == each.KEYWORD_ONLY}


def test_a_method_takes_the_options_of_its_command(opledger):
    commands = json.loads(run("describe", "json").stdout)["commands"]
    asked = [each for each in commands if each["is_view"] or each["name"] in ("diff", "sql", "report")]
    assert len(asked) > 20
    for command in asked:
        options = {name.replace("-", "_") for name in command["options"]} - keywords(opledger.load) - ELSEWHERE
        taken = keywords(getattr(opledger.Run, command["name"])) - {"report"}
        assert options <= taken <= options | RELEASED, command["name"]
        assert taken <= keywords(opledger.Run.ask)


def test_every_call_has_hints_that_resolve_and_says_what_it_returns(opledger):
    calls = [opledger.load]
    for kind in (opledger.Run, opledger.Diff):
        calls += [each for name, each in inspect.getmembers(kind, inspect.isfunction) if name[0] != "_"]
    for call in calls:
        parameters = inspect.signature(call).parameters
        assert set(typing.get_type_hints(call)) == {*parameters, "return"} - {"self"}, call
        assert all(each.kind != each.VAR_KEYWORD for each in parameters.values()), call
        assert "Returns " in call.__doc__, call
    assert all(f"{name}: " in opledger.Run.ask.__doc__ for name in keywords(opledger.Run.ask))


def test_the_newer_keywords_reach_the_library(opledger):
    table = opledger.load(EXAMPLE).ops(op="aten::*m*", sort="calls:asc", per_step=True)
    options = ("--op", "aten::*m*", "--sort", "calls:asc", "--per-step")
    assert len(table) > 1 and table.to_csv() == run("ops", "--format", "csv", *options, EXAMPLE).stdout


def test_a_table_has_the_headline_the_details_and_markdown(opledger, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    table, printed = opledger.load(EXAMPLE).layers(), json.loads(run("layers", "--format", "json", EXAMPLE).stdout)
    assert (table.headline, table.details) == (printed["headline"], printed["details"])
    assert table.to_markdown() == run("layers", "--format", "markdown", EXAMPLE).stdout


def test_a_run_displays_as_its_summary_and_never_fails_to(opledger, trace):
    trace.op("<script>x</script>", 0, 10)
    with opledger.load(trace) as loaded, opledger.load(trace) as unseen:
        assert repr(loaded) == str(loaded) == str(loaded.summary())
        assert "&lt;script&gt;" in loaded._repr_html_() and "<script" not in loaded._repr_html_()
    assert "closed" in repr(unseen)


def test_home_and_globs_are_expanded(opledger, trace, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    trace.op("aten::mm", 0, 10)
    (tmp_path / "deep").mkdir()
    first = trace.write(tmp_path / "rank0.json")
    trace.op("aten::add", 20, 30)
    second = trace.write(tmp_path / "deep/rank1.json")
    assert opledger.load("~/rank0.json").ops().rows == rows("ops", first)
    assert opledger.load("~/**/rank?.json").ops().rows == rows("ops", first, second)
    opledger.load(["~/r*0.json"]).export("digest", "~/run.opld")
    assert (tmp_path / "run.opld").exists()
    with pytest.raises(opledger.InputError, match=r"absent\*: no file matches"):
        opledger.load(["~/rank0.json", "~/absent*"])
    # As a pattern, this name would match the first file.
    shutil.copy(second, tmp_path / "rank[0].json")
    assert opledger.load("~/rank[0].json").ops().rows == rows("ops", second)
