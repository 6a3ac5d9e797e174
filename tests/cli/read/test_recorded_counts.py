"""The counters of a recording's spans."""

from support.cli import rows
from support.scenarios import recording


def test_a_span_keeps_the_last_reading_of_each_of_thousands(tmp_path):
    ops = {row["op"]: row for row in rows("ops", recording("many_counts", tmp_path))}
    assert [ops["outer"][f"c{number}"] for number in range(2000)] == list(range(2000))
    assert {ops["inner"][f"c{number}"] for number in range(2000)} == {7}
