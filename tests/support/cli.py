"""Runs the opledger program ($OPLEDGER, else build/opledger) and reads its answers."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("OPLEDGER", ROOT / "build" / "opledger")).resolve()
EXAMPLE = ROOT / "examples" / "transformer.json.gz"
SHARED = ROOT.parent / "shared"

COMMANDS = ("summary", "layers", "ops", "kernels", "steps", "idle", "copies", "check")

# What the program says when it is asked for a workbook that it cannot write.
WITHOUT_XLSX = "built without libxlsxwriter"


def run(*args, status=0, stdin=b"", env=None):
    """Run the program, and require its exit status (None: any) and UTF-8 output."""
    command = [str(BINARY), *(os.fspath(arg) if isinstance(arg, os.PathLike) else str(arg) for arg in args)]
    done = subprocess.run(command, input=stdin, capture_output=True, env={**os.environ, **(env or {})}, timeout=120)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
    # Sanitizers exit with 1 or carry on, which would pass for the program's own behaviour.
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    if WITHOUT_XLSX in done.stderr:
        pytest.skip(WITHOUT_XLSX)
    assert status in (None, done.returncode), f"{' '.join(command)}\n{done.stderr}"
    return done


def answer(command, *args, **options):
    """The whole JSON document: schema, command, rows and notes."""
    return json.loads(run(command, "--format", "json", *args, **options).stdout)


def rows(*args, **options):
    return answer(*args, **options)["rows"]


def recorded_rows(*args, **options):
    """The rows without the real step, which is replayed from the files together and so depends on their company."""
    return [{name: cell for name, cell in row.items() if name != "real_step_ns"} for row in rows(*args, **options)]


def select(columns, *args, **options):
    """Rows as tuples of the named columns, in order; bare values if one column is named."""
    names = columns.split()
    found = [tuple(row[name] for name in names) for row in rows(*args, **options)]
    return found if len(names) > 1 else [value for (value,) in found]


def totals(table, keys, columns):
    """Add up rows into {key: sums}, leaving out all-zero sums. Single names give bare values, as in `select`."""
    keys, columns = keys.split(), columns.split()
    sums = {}
    for row in table:
        key = tuple(row[name] for name in keys) if len(keys) != 1 else row[keys[0]]
        sums.setdefault(key, Counter()).update({name: row[name] for name in columns})
    return {
        key: tuple(total[name] for name in columns) if len(columns) > 1 else total[columns[0]]
        for key, total in sums.items()
        if any(total.values())
    }


def layers(column, *args):
    """{(module, phase): value} where the column is not zero."""
    return totals(rows("layers", *args), "module phase", column)


def anomalies(*args, **options):
    """{code: count} from `check`."""
    return totals(rows("check", *args, **options), "code", "count")


def shared(path):
    """A path in the folder of real traces beside the repository; skips the test if that folder is absent."""
    if not SHARED.is_dir():
        pytest.skip("needs the real traces in ../shared")
    assert (SHARED / path).exists(), f"../shared has no {path}"
    return SHARED / path


def assert_ledger(name, *args):
    """Compare with ../shared/expected/ledger/NAME. `args` replace the trace that the file names."""
    expected = json.loads(shared(f"expected/ledger/{name.removesuffix('.json')}.json").read_text())
    args = args or (shared(expected["trace"]),)
    summary = rows("summary", *args)
    assert {column: sum(row[column] for row in summary) for column in expected["summary"]} == expected["summary"]
    for command, keys, columns in (
        ("layers", "module phase", "events device_ns exposed_ns idle_ns"),
        ("ops", "op", "events device_ns"),
        ("steps", "step", "events device_ns wall_ns"),
        ("idle", "cause", "idle_ns"),
    ):
        assert totals(rows(command, *args), keys, columns) == totals(expected[command], keys, columns), command
