"""A database whose writer is in the middle of a transaction."""

import sqlite3
from contextlib import closing

import pytest

from support.cli import anomalies, run
from support.nsys import KERNEL, Export


@pytest.fixture
def path(tmp_path):
    export = Export(tmp_path / "run.sqlite")
    export.kernel("gemm", 10, 20, export.launch(0, 5))
    return export.write()


def test_an_open_journal_is_told_and_left_alone(path):
    journal = path.with_name("run.sqlite-journal")
    with closing(sqlite3.connect(path)) as writer:
        writer.execute(f"DELETE FROM {KERNEL}")
        before = path.read_bytes(), journal.read_bytes()
        assert anomalies(path) == {"open_journal": 1}
        assert "journal" in run("summary", path).stderr
        assert (path.read_bytes(), journal.read_bytes()) == before


@pytest.mark.parametrize("mode", ["PERSIST", "TRUNCATE"])
def test_the_journal_of_a_finished_writer_is_not_open(path, mode):
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript(f"PRAGMA journal_mode = {mode}; UPDATE {KERNEL} SET end = 30")
    assert path.with_name("run.sqlite-journal").exists()
    assert anomalies(path) == {}


def test_a_half_written_database_names_its_journal(path):
    path.write_bytes(path.read_bytes()[:5000])
    path.with_name("run.sqlite-journal").write_bytes(bytes(12) + b"\1" * 500)
    assert "journal is open" in run("summary", path, status=1).stderr
