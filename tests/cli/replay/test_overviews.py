"""Replay inside the outputs that hold every view."""

from support.cli import answer, run
from support.page import page_data
from support.program import MS, Do, write_traces


def report_tables(tmp_path, *args):
    run("report", *args, "-o", tmp_path / "report.html")
    return page_data(tmp_path / "report.html")["tables"]


def test_the_report_holds_what_the_commands_give(tmp_path, towers):
    tables = report_tables(tmp_path, towers)
    assert tables["whatif"]["rows"] == answer("whatif", towers)["rows"]
    assert tables["path"]["details"] == answer("path", towers)["details"]


def test_a_report_of_many_ranks_replays_as_many_as_the_summary(tmp_path):
    folder = write_traces(tmp_path / "ranks", [[Do("kernel", "model", MS), Do("sync_device")]] * 70, 3)
    assert any("64 of 70 ranks" in note for note in report_tables(tmp_path, folder)["path"]["notes"])
    assert not any("of 70 ranks" in note for note in answer("path", folder)["notes"])
