"""`opledger sql`: one read-only statement over the tables of the sqlite export."""

import csv
import io
import os
import random
import statistics

import pytest

from support.cli import answer, layers, rows, run, select, totals
from support.exports import HOSTILE, SOURCES, export, hostile, query, source, training, two_ranks


@pytest.mark.parametrize("name", SOURCES)
def test_the_tables_are_those_of_the_export(tmp_path, name):
    given = source(name, tmp_path)
    path = export("sqlite", tmp_path, given)
    for table in ("meta", "events", "gaps", "spans", "steps", "ledger"):
        assert rows("sql", f"SELECT * FROM {table}", given) == query(path, f"SELECT * FROM {table}"), table


def test_events_and_gaps_add_up_to_the_wall_time_of_each_layer(trace):
    statement = """WITH time AS (SELECT module, phase, exposed_ns AS ns FROM events
                                 UNION ALL SELECT module, phase, idle_ns FROM gaps)
                   SELECT module, phase, sum(ns) AS wall_ns FROM time GROUP BY module, phase"""
    assert totals(rows("sql", statement, training(trace)), "module phase", "wall_ns") == layers("wall_ns", trace)


@pytest.mark.parametrize("table", ["events", "EVENTS", "main.events", "(SELECT 1 FROM Events)"])
def test_a_table_is_filled_even_if_no_column_is_read(trace, table):
    assert select("n", "sql", f"SELECT count(*) AS n FROM {table};", training(trace)) == [8]


@pytest.mark.parametrize(
    "options, count", [((), 17), (("--rank", 1), 9), (("--steps", 1), 8), (("--window", ":200ns"), 2)]
)
def test_options_select_before_the_query(tmp_path, options, count):
    assert select("n", "sql", *options, "SELECT count(*) AS n FROM events", two_ranks(tmp_path)) == [count]


def test_values_keep_their_types_in_each_format(trace):
    args = ("SELECT 9007199254740993 AS big, 1.5 AS half, 'word' AS text, NULL AS absent", training(trace))
    found = answer("sql", *args)
    assert found["command"] == "sql"
    assert found["rows"] == [{"big": 2**53 + 1, "half": 1.5, "text": "word", "absent": None}]
    assert run("sql", "--format", "csv", *args).stdout.split() == ["big,half,text,absent", "9007199254740993,1.5,word,"]
    assert "word" in run("sql", *args).stdout


def test_columns_of_one_name_are_both_kept(trace):
    assert rows("sql", "SELECT 1 AS a, 2 AS a", training(trace)) == [{"a": 1, "a:2": 2}]


def test_no_rows_is_an_answer(trace):
    assert rows("sql", "SELECT name FROM events WHERE 0", training(trace)) == []


def test_blobs_and_infinities_leave_the_json_valid(trace):
    assert select("huge", "sql", "SELECT x'ff00fe' AS bytes, 1e999 AS huge", training(trace)) == [None]


@pytest.mark.parametrize(
    "statement",
    [
        "",
        "SELEC 1",
        "SELECT absent FROM events",
        "SELECT 1; SELECT 2",
        "SELECT 1; DROP TABLE events",
        "DELETE FROM events RETURNING name",
        "CREATE TABLE more (a)",
        "PRAGMA user_version = 2",
        "ATTACH '{}/new.db' AS other",
        "VACUUM INTO '{}/new.db'",
        "SELECT abs(-9223372036854775807 - 1)",
    ],
)
def test_anything_but_one_working_select_is_wrong_usage(trace, tmp_path, statement):
    done = run("sql", statement.format(tmp_path), training(trace), status=2)
    assert done.stdout == "" and "SELECT" in done.stderr
    assert os.listdir(tmp_path) == ["trace.json"]


def test_a_statement_needs_a_path():
    assert run("sql", "SELECT 1", status=2).stderr


def test_hostile_names_stay_text(trace):
    args = ("SELECT name FROM events ORDER BY start_ns", hostile(trace))
    assert tuple(select("name", "sql", *args)) == HOSTILE
    cells = [row["name"] for row in csv.DictReader(io.StringIO(run("sql", "--format", "csv", *args).stdout))]
    assert cells[1:5] == [f"'{name}" for name in HOSTILE[1:5]]
    assert "\x1b" not in run("sql", *args).stdout


@pytest.mark.parametrize("seed", range(5))
def test_median_and_percentile_interpolate_and_skip_nulls(trace, seed):
    chance = random.Random(seed)
    values = [chance.randrange(-50, 1000) for _ in range(chance.randrange(2, 60))]
    listed = ", ".join(f"({value})" for value in [*values, "NULL"])
    columns = "median(x) AS m, percentile(x, 0) AS least, percentile(x, 99) AS p99, percentile(x, 100) AS most"
    found = select(
        "m least p99 most", "sql", f"WITH t(x) AS (VALUES {listed}) SELECT {columns} FROM t", training(trace)
    )
    p99 = statistics.quantiles(values, n=100, method="inclusive")[98]
    assert found == [(statistics.median(values), min(values), pytest.approx(p99), max(values))]


def test_a_median_is_taken_for_each_group_and_is_null_for_none(trace):
    statement = "SELECT name, median(device_ns) AS median_ns FROM events GROUP BY name"
    assert set(select("name median_ns", "sql", statement, training(trace))) == set(
        select("name median_ns", "kernels", trace)
    )
    assert select("m", "sql", "SELECT median(device_ns) AS m FROM events WHERE 0", trace) == [None]


@pytest.mark.parametrize(
    "pattern, expected",
    [("^(gemm|relu)$", 4), ("grad", 2), ("", 8), (r"^\D+$", 8), (r"\d", 0), (r"^gem[\dm]_\w+$", 2), (r"\\d", 0)],
)
def test_regexp_matches_anywhere_in_a_name(trace, pattern, expected):
    assert select("n", "sql", f"SELECT count(*) AS n FROM events WHERE name REGEXP '{pattern}'", training(trace)) == [
        expected
    ]


@pytest.mark.parametrize(
    "value, told",
    [("percentile(device_ns, 101)", "0 to 100"), ("median(name)", "take numbers"), ("name REGEXP '('", "POSIX")],
)
def test_a_function_that_is_misused_says_how(trace, value, told):
    assert told in run("sql", f"SELECT {value} FROM events", training(trace), status=2).stderr


def test_an_unknown_column_is_answered_with_those_of_the_tables_in_the_query(trace):
    told = run("sql", "SELECT speed FROM Events JOIN steps USING (step)", training(trace), status=2).stderr
    for table in ("events", "steps"):
        assert f"{table} has {', '.join(rows('sql', f'SELECT * FROM {table}', trace)[0])};" in told
    assert "gaps has" not in told
