"""The Python package gives what the command gives."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cli import COMMANDS, EXAMPLE, ROOT, answer, rows, run
from support.comparing import GATE_CASES, gate_runs
from support.package import ENVIRONMENT, opledger

RECORDING = ROOT / "examples" / "opencl_model.opl"


@pytest.fixture(scope="module")
def example():
    with opledger.load(EXAMPLE) as loaded:
        yield loaded


@pytest.mark.parametrize("view", [*COMMANDS, "findings", "calls"])
def test_rows_and_screen_are_the_commands(view, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    table = getattr(opledger.load(RECORDING), view)()
    expected = answer(view, RECORDING)
    assert json.loads(table.to_json()) == expected
    for row, printed in zip(table.rows, expected["rows"], strict=True):
        assert row == {name: pytest.approx(x, rel=1e-4) if isinstance(x, float) else x for name, x in printed.items()}
    assert table.notes == expected["notes"]
    assert str(table) == run(view, RECORDING).stdout.rstrip("\n")


def test_options_reach_the_library(example):
    table = example.ops(steps=range(3, 5), phase=["forward", "backward"], by="module", module="*Block*", limit=7)
    options = "--steps 3,4 --phase forward,backward --by module --module *Block* --limit 7"
    assert table.to_csv() == run("ops", "--format", "csv", *options.split(), EXAMPLE).stdout
    assert len(table) == 7
    assert opledger.load(EXAMPLE, scopes="python").layers().rows == rows("layers", "--scopes", "python", EXAMPLE)


def test_diff_sql_export_and_report(example, tmp_path):
    same = example.diff(example, report=tmp_path / "diff.html")
    assert same.change.low_ns <= same.change.new_ns - same.change.old_ns == 0 <= same.change.high_ns
    assert {row["verdict"] for row in same} == {"same"}
    assert example.sql("SELECT count(*) AS n FROM steps").rows == [{"n": 5}]
    example.export("digest", tmp_path / "run.opld")
    assert opledger.load(tmp_path / "run.opld").layers().rows == example.layers().rows
    example.report(tmp_path / "run.html")
    assert all("<html" in (tmp_path / name).read_text() for name in ("run.html", "diff.html"))


@pytest.mark.parametrize("fail_unsure", [False, True])
@pytest.mark.parametrize("case", GATE_CASES)
def test_the_gate_is_the_commands(case, fail_unsure, tmp_path):
    (old, new), statuses = gate_runs(tmp_path, case), GATE_CASES[case].statuses
    gate = opledger.load(old).diff(opledger.load(new)).gate(2, fail_unsure=fail_unsure)
    assert gate.status == statuses[fail_unsure]
    done = run("diff", "--fail-above", "2%", *["--fail-unsure"][:fail_unsure], old, new, status=gate.status)
    assert gate.reason is None if case == "within the limit" else gate.reason in done.stderr


def test_the_gate_refuses_what_it_cannot_judge(example):
    with pytest.raises(opledger.UsageError, match="nothing matches"):
        example.diff(example, module="typo").gate(2)
    with pytest.raises(opledger.UsageError, match="percentage"):
        example.diff(example).gate(float("nan"))


def test_pandas_keeps_large_integers_beside_nulls(example):
    frame = example.sql("SELECT 9007199254740993 AS ns, 0.5 AS share UNION ALL SELECT NULL, NULL").to_pandas()
    assert list(frame.columns) == ["ns", "share"]
    assert frame["ns"][0] == 9007199254740993 and frame["ns"].isna()[1]


def test_notebook_display_escapes_names(trace):
    trace.op("<script>x</script>", 0, 10)
    shown = opledger.load(trace).ops()._repr_html_()
    assert "&lt;script&gt;" in shown and "<script" not in shown


def test_failures_are_exceptions(example, tmp_path):
    with pytest.raises(opledger.InputError, match=r"absent\.json"):
        opledger.load(tmp_path / "absent.json")
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(opledger.InputError, match="not a trace"):
        opledger.load(tmp_path / "notes.txt")
    for wrong in ({"by": "colour"}, {"limit": -1}, {"steps": []}, {"module": "a\0b"}):
        with pytest.raises(opledger.UsageError):
            example.ops(**wrong)
    with pytest.raises(TypeError, match="ranks"):
        example.ops(ranks=0)


def test_a_table_outlives_its_run():
    with opledger.load(EXAMPLE) as loaded:
        table = loaded.steps()
    assert table.rows == rows("steps", EXAMPLE)
    with pytest.raises(opledger.UsageError, match="closed"):
        loaded.steps()


def test_threads_share_a_run(example):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: example.layers().to_csv(), range(12))) == {example.layers().to_csv()}


def test_ctrl_c_stops_the_reading_of_an_endless_trace(tmp_path):
    pipe = tmp_path / "endless.json"
    os.mkfifo(pipe)
    script = (
        "import opledger, signal, sys\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "try: opledger.load(sys.argv[1])\nexcept KeyboardInterrupt: print('interrupted'); sys.stdin.read()"
    )
    events = b'{"ph":"X","cat":"cpu_op","name":"op","pid":1,"tid":1,"ts":1,"dur":1},' * 20_000
    command = [sys.executable, "-c", script, pipe]
    with subprocess.Popen(command, env=os.environ | ENVIRONMENT, stdin=-1, stdout=-1) as child:
        with pytest.raises(BrokenPipeError), open(pipe, "wb") as feed:  # the library lets go while Python lives on
            feed.write(b'{"traceEvents":[' + events)
            child.send_signal(signal.SIGINT)
            for _ in range(1000):
                feed.write(events)
        assert child.communicate(timeout=60)[0] == b"interrupted\n"


def test_ctrl_c_stops_an_endless_query_and_frees_the_run():
    script = (
        "import opledger, signal, sys\nsignal.signal(signal.SIGALRM, signal.default_int_handler)\n"
        "run = opledger.load(sys.argv[1])\nsignal.alarm(1)\n"
        "try: run.sql('WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n')\n"
        "except KeyboardInterrupt: print(run.sql('SELECT 7 AS answer').rows)"
    )
    command = [sys.executable, "-c", script, EXAMPLE]
    assert subprocess.check_output(command, env=os.environ | ENVIRONMENT, timeout=60) == b"[{'answer': 7}]\n"


def test_no_output_replaces_a_profile_or_comes_from_an_empty_selection(example, tmp_path):
    kept = tmp_path / "other.opl"
    kept.write_bytes(RECORDING.read_bytes())
    for write in (example.report, lambda to: example.export("chrome", to), lambda to: example.diff(example, report=to)):
        with pytest.raises(opledger.InputError, match="never replaced"):
            write(kept)
    assert kept.read_bytes() == RECORDING.read_bytes()
    with pytest.raises(opledger.UsageError, match="nothing matches"):
        example.export("chrome", tmp_path / "empty.json", steps=999)
    assert os.listdir(tmp_path) == ["other.opl"]
