"""`opledger export`, read back with Python's own libraries. Perfetto and xlsx are read in tests/heavy."""

import functools
import json
import os
import random
import re
import resource
import subprocess
import zipfile
from collections import Counter, defaultdict
from decimal import Decimal
from xml.etree import ElementTree

import pytest

from support.cli import BINARY, EXAMPLE, ROOT, anomalies, layers, rows, run, select, totals
from support.exports import HOSTILE, SOURCES, export, hostile, query, source, tangled, training, two_ranks
from support.random_trace import random_trace

FORMATS = ("perfetto", "chrome", "folded", "sqlite", "xlsx")
SAMPLE = ROOT / "tests" / "samples" / "export-v1.sqlite"
LEDGER = "events device_ns exposed_ns idle_ns wall_ns host_ns"


def device_events(path):
    events = json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]
    return [event for event in events if event["cat"] in ("kernel", "gpu_memcpy", "gpu_memset")]


def stacks(path):
    return {stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in path.read_text().splitlines())}


def total(column, *args):
    return sum(select(column, "summary", *args))


@pytest.mark.parametrize("name", SOURCES)
def test_chrome_has_the_layers_of_its_source(tmp_path, name):
    given = source(name, tmp_path)
    path = export("chrome", tmp_path, given)
    assert layers(LEDGER, path) == layers(LEDGER, given) != {}
    assert sum(event["dur"] for event in device_events(path)) * 1000 == total("device_ns", given)


@pytest.mark.parametrize("seed", range(8))
def test_chrome_has_the_layers_and_steps_of_a_random_trace(tmp_path, seed):
    given = random_trace(seed, tmp_path / "trace.json").write()
    path = export("chrome", tmp_path, given)
    assert layers(LEDGER, path) == layers(LEDGER, given)
    assert select("step events wall_ns", "steps", path) == select("step events wall_ns", "steps", given)


def assert_viewable(path):
    """Times are exact in a double and not negative, thread ids have 32 bits, and each thread's slices nest."""
    events = json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]
    assert all(0 <= event["ts"] * 1000 <= 2**51 and 0 <= event["tid"] < 2**31 for event in events)
    open_ends = defaultdict(list)
    for event in sorted((event for event in events if event["ph"] == "X"), key=lambda e: (e["ts"], -e["dur"])):
        ends = open_ends[event["pid"], event["tid"]]
        while ends and ends[-1] <= event["ts"]:
            ends.pop()
        assert not ends or event["ts"] + event["dur"] <= ends[-1]
        ends.append(event["ts"] + event["dur"])
    return events


@pytest.mark.parametrize("origin", [0, -5000, 1_700_000_000_123_456_789])
@pytest.mark.parametrize("seed", range(4))
def test_chrome_moves_slices_that_cross_and_reads_them_back(trace, tmp_path, seed, origin):
    trace.origin = origin
    path = export("chrome", tmp_path, tangled(trace, random.Random(seed)))
    events = assert_viewable(path)
    base = json.loads(path.read_text())["baseTimeNanoseconds"]
    starts = sorted(event["ts"] * 1000 + base for event in events if event["cat"] == "kernel")
    assert starts == sorted(select("start_ns", "kernels", "--raw", trace))
    assert layers(LEDGER, path) == layers(LEDGER, trace)
    columns = "stream module phase op evidence"
    assert select(columns, "kernels", "--raw", path) == select(columns, "kernels", "--raw", trace)


def test_chrome_moves_a_frame_and_not_the_step_that_it_crosses(trace, tmp_path):
    trace.frame("profiler.py(1): step", 10, 30)
    trace.step(1, 20, 90)
    events = assert_viewable(export("chrome", tmp_path, trace))
    assert [(event["name"], event["ts"] * 1000) for event in events if event["tid"] == 100] == [("ProfilerStep#1", 20)]


def test_chrome_separates_any_number_of_slices_that_all_cross(trace, tmp_path):
    for at in range(1, 200):
        trace.kernel("gemm", at, at + 1000)
    assert len({event["tid"] for event in assert_viewable(export("chrome", tmp_path, trace))}) == 199


@pytest.mark.parametrize(("lead", "is_kept"), [(10**9, True), (10**17, False), (-(10**17), False)])
def test_chrome_keeps_ranks_in_step_or_says_so(tmp_path, lead, is_kept):
    path = tmp_path / "all.json"
    done = run("export", "--to", "chrome", "-o", path, two_ranks(tmp_path, epochs=(10**18, 10**18 - lead)))
    first, second = (event["ts"] for event in assert_viewable(path) if event["name"] == "ProfilerStep#1")
    assert ((first - second) * 1000 == lead, "do not line up" not in done.stderr) == (is_kept, is_kept)


def test_chrome_keeps_the_captures_options_and_the_real_step_of_whole_steps(trace, tmp_path):
    def facts(*selection):
        written = json.loads(export("chrome", tmp_path, *selection, trace).read_text())
        return [written.get(key) for key in ("with_stack", "profile_memory", "opledger_step_ns")]

    trace.step(1, 10, 900)
    trace.kernel("gemm", 100, 200, trace.launch(20, 30))
    trace.header |= {"with_stack": 1, "opledger_step_ns": 700}
    assert facts() == facts("--steps", "1") == [1, None, 700]
    assert facts("--phase", "forward") == [1, None, None]


def test_chrome_has_the_layers_of_the_example(tmp_path):
    assert layers(LEDGER, export("chrome", tmp_path, EXAMPLE)) == layers(LEDGER, EXAMPLE)


def test_chrome_repairs_a_trace_that_was_cut_short(trace, tmp_path):
    text = training(trace).text()
    trace.path.write_bytes(text[: text.rindex(b"gemm_grad")])
    assert anomalies(trace.path)
    path = export("chrome", tmp_path, trace.path)
    assert len(device_events(path)) == 6
    assert layers(LEDGER, path) == layers(LEDGER, trace.path)
    assert anomalies(path).keys() < anomalies(trace.path).keys()


def test_chrome_cuts_out_one_step(trace, tmp_path):
    path = export("chrome", tmp_path, "--steps", 2, training(trace))
    assert select("step events", "steps", path) == [(2, 4)]
    # The gap that led into the step is outside the new file's window.
    columns = "events device_ns exposed_ns host_ns"
    assert layers(columns, path) == layers(columns, "--steps", 2, trace)


def test_chrome_gives_each_rank_its_own_pid_and_devices(tmp_path):
    ranks, path = two_ranks(tmp_path), tmp_path / "all.json"
    assert "--rank" in run("export", "--to", "chrome", "-o", path, ranks).stderr
    events = json.loads(path.read_text())["traceEvents"]
    assert len({event["pid"] for event in events if event["cat"] == "cpu_op"}) == 2
    assert select("device events", "summary", path) == [(0, 8), (1, 9)]
    assert layers(LEDGER, path) == layers(LEDGER, ranks)


def test_folded_stacks_are_module_phase_op_and_kernel(trace, tmp_path):
    found = stacks(export("folded", tmp_path, training(trace)))
    assert found["Net_0;Linear_0;[forward];aten::mm;gemm"] == 400
    assert found["Net_0;[forward];aten::relu;relu"] == 80
    assert found["Net_0;Linear_0;[backward];MmBackward0;gemm_grad"] == 400
    assert sum(ns for stack, ns in found.items() if stack.endswith(";(idle)")) == total("idle_ns", trace)


@pytest.mark.parametrize("name", SOURCES)
def test_folded_weights_add_up_to_wall_time_or_else_host_time(tmp_path, name):
    given = source(name, tmp_path)
    expected = total("span_ns", given) or sum(layers("host_ns", given).values())
    assert sum(stacks(export("folded", tmp_path, given)).values()) == expected > 0


def assert_tables_balance(path, *args):
    for table, columns in (("ledger", LEDGER), ("events", "device_ns exposed_ns"), ("gaps", "idle_ns")):
        assert totals(query(path, f"SELECT * FROM {table}"), "module phase", columns) == layers(columns, *args), table
    gaps = query(path, "SELECT * FROM gaps")
    assert totals(gaps, "cause detail", "idle_ns") == totals(rows("idle", *args), "cause detail", "idle_ns")


@pytest.mark.parametrize("name", SOURCES)
def test_sqlite_totals_equal_the_ledgers(tmp_path, name):
    given = source(name, tmp_path)
    path = export("sqlite", tmp_path, given)
    assert query(path, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    assert_tables_balance(path, given)


@pytest.mark.parametrize(
    "options", [(), ("--steps", 2), ("--phase", "backward"), ("--module", "*Linear*"), ("--window", "500ns:1.3us")]
)
def test_sqlite_balances_under_a_selection(trace, tmp_path, options):
    assert_tables_balance(export("sqlite", tmp_path, *options, training(trace)), *options, trace)


def test_sqlite_ids_join_events_to_the_spans_of_their_own_rank(tmp_path):
    found = query(
        export("sqlite", tmp_path, two_ranks(tmp_path)),
        """SELECT e.rank, launch.rank AS host_rank, launch.name, forward.name AS op, layer.name AS layer, steps.step
           FROM events e JOIN spans launch ON launch.id = e.launch_id JOIN spans forward ON forward.id = e.forward_op_id
           JOIN spans layer ON layer.id = forward.parent_id JOIN steps ON (steps.rank, steps.step) = (e.rank, e.step)
           WHERE e.name = 'gemm_grad' ORDER BY e.rank, e.step""",
    )
    assert [tuple(row.values()) for row in found] == [
        (rank, rank, "cudaLaunchKernel", "aten::mm", "Linear_0", step) for rank in (0, 1) for step in (1, 2)
    ]


def test_sqlite_keeps_every_table_and_column_of_version_1(trace, tmp_path):
    def schema(path):
        statement = "SELECT t.name AS owner, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
        return {tuple(row.values()) for row in query(path, statement)}

    path = export("sqlite", tmp_path, training(trace))
    assert {table for table, _, _ in schema(SAMPLE)} == {"meta", "events", "gaps", "spans", "steps", "ledger"}
    assert schema(SAMPLE) <= schema(path)
    for each in (SAMPLE, path):
        assert query(each, "PRAGMA user_version") == [{"user_version": 1}]
        assert query(each, "SELECT value FROM meta WHERE key = 'schema'") == [{"value": "1"}]


@pytest.mark.parametrize(
    "options, kernels",
    [
        (("--rank", 0), {"gemm": 2, "relu": 2, "gemm_grad": 2, "Memcpy HtoD": 2}),
        (("--rank", 1, "--steps", 2), {"gemm": 1, "relu": 1, "gemm_grad": 1, "Memcpy HtoD": 1, "extra": 1}),
        (("--window", ":200ns"), {"gemm": 2}),
        (("--window", "1.9us:"), {"extra": 1}),
        (("--window", "280ns:850ns"), {"relu": 2, "gemm_grad": 2}),
        (("--window", "0s:0.0002ms"), {"gemm": 2}),
    ],
)
def test_ranks_steps_and_windows_select(tmp_path, options, kernels):
    args = (*options, two_ranks(tmp_path))
    assert dict(select("name events", "kernels", *args)) == kernels
    assert Counter(event["name"] for event in device_events(export("chrome", tmp_path, *args))) == kernels
    assert Counter(row["name"] for row in query(export("sqlite", tmp_path, *args), "SELECT * FROM events")) == kernels
    assert {stack.split(";")[-1] for stack in stacks(export("folded", tmp_path, *args))} - {"(idle)"} == set(kernels)


def test_a_window_is_measured_from_the_first_span(trace):
    trace.origin = 1_700_000_000_000_000_000
    assert select("name events", "kernels", "--window", ":200ns", training(trace)) == [("gemm", 1)]


@pytest.mark.parametrize("window", ["5ms", "2ms:1ms", "1h:", "a:b", "1ms:2ms:3ms"])
def test_a_bad_window_is_wrong_usage(trace, window):
    assert "--window" in run("summary", "--window", window, training(trace), status=2).stderr


def test_hostile_names_stay_text(trace, tmp_path):
    hostile(trace)
    chrome = export("chrome", tmp_path, trace)
    assert tuple(event["name"] for event in device_events(chrome)) == HOSTILE
    assert layers(LEDGER, chrome) == layers(LEDGER, trace)
    assert tuple(row["name"] for row in query(export("sqlite", tmp_path, trace), "SELECT * FROM events")) == HOSTILE
    busy = {stack: ns for stack, ns in stacks(export("folded", tmp_path, trace)).items() if "(idle)" not in stack}
    assert [(stack.count(";"), stack.isprintable(), ns) for stack, ns in busy.items()] == [(3, True, 30)] * len(HOSTILE)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize("old", [{}, {"result": "old"}])
@pytest.mark.parametrize("to", FORMATS)
def test_a_failed_write_leaves_the_folder_as_it_was(trace, tmp_path, to, old):
    folder = tmp_path / "out"
    folder.mkdir()
    for name, text in old.items():
        (folder / name).write_text(text)
    command = [BINARY, "export", "--to", to, "-o", folder / "result", training(trace)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size, timeout=60)
    assert (done.returncode, "result: cannot be written" in done.stderr) == (1, True), done.stderr
    assert "Sanitizer" not in done.stderr
    assert {path.name: path.read_text() for path in folder.iterdir()} == old


@pytest.mark.parametrize("to", FORMATS)
def test_a_missing_folder_is_named(trace, tmp_path, to):
    path = tmp_path / "missing" / "result"
    assert str(path) in run("export", "--to", to, "-o", path, training(trace), status=1).stderr
    assert os.listdir(tmp_path) == ["trace.json"]


@pytest.mark.parametrize("to", FORMATS)
def test_an_input_is_never_replaced(trace, tmp_path, to):
    path = training(trace).write()
    (tmp_path / "link").symlink_to(path)
    for output, given in ((path, path), (tmp_path / "link", path), (path, tmp_path)):
        assert "is an input" in run("export", "--to", to, "-o", output, given, status=1).stderr
        assert path.read_bytes() == trace.text()


@pytest.mark.parametrize("to", FORMATS)
def test_an_unreadable_input_keeps_the_old_output(tmp_path, to):
    (tmp_path / "notes.txt").write_text("not a trace")
    (tmp_path / "result").write_text("old")
    run("export", "--to", to, "-o", tmp_path / "result", tmp_path / "notes.txt", status=1)
    assert (tmp_path / "result").read_text() == "old"


def test_an_unknown_format_lists_the_known_ones(trace, tmp_path):
    message = run("export", "--to", "pdf", "-o", tmp_path / "result", training(trace), status=2).stderr
    assert all(name in message for name in FORMATS)


@pytest.mark.parametrize("to", [*FORMATS, "tvm", "html"])
@pytest.mark.parametrize(
    "option", ["--steps=999", "--module=typo", "--rank=7", "--phase=data", "--window=1s:", "--steps=1 --window=1.5us:"]
)
def test_a_selection_that_matches_nothing_is_an_error(trace, tmp_path, to, option):
    (tmp_path / "result").write_text("old")
    done = run("export", "--to", to, "-o", tmp_path / "result", *option.split(), training(trace), status=2)
    assert "nothing matches the selection" in done.stderr and (tmp_path / "result").read_text() == "old"


@pytest.mark.parametrize("to", ["perfetto", "chrome", "sqlite"])
def test_a_selection_may_match_only_ranges(trace, tmp_path, to):
    trace.range("early", 0, 10)
    trace.range("late", 100, 110)
    exported = export(to, tmp_path, "--window", "50ns:", trace).read_bytes()
    assert b"late" in exported and b"early" not in exported


def workbook_parts(path):
    with zipfile.ZipFile(path) as book:
        return {name: ElementTree.fromstring(book.read(name)) for name in book.namelist()}


def test_a_workbook_is_whole_or_refused_under_any_file_size_limit(trace, tmp_path):
    for at in range(0, 30_000, 100):
        trace.kernel(f"kernel {at} " + "x" * 300, at, at + 50)
    path = export("xlsx", tmp_path, trace)
    good = path.read_bytes()
    with zipfile.ZipFile(path) as book:
        sizes = sorted(part.file_size for part in book.infolist())
    # The packed workbook fits under these limits, and its largest parts do not.
    assert len(good) < sizes[-2] // 2
    command = [BINARY, "export", "--to", "xlsx", "-o", path, trace.path]
    for limit in (sizes[-2] // 2, sizes[-2], sizes[-1] - 1, sizes[-1]):
        restrict = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
        done = subprocess.run(command, capture_output=True, text=True, preexec_fn=restrict, timeout=60)
        if limit < sizes[-1]:
            assert (done.returncode, "cannot be written" in done.stderr, path.read_bytes()) == (1, True, good)
        else:
            assert done.returncode == 0 and len(workbook_parts(path)) == len(sizes)


def test_a_workbook_keeps_characters_that_xml_forbids(trace, tmp_path):
    names = [f"a{chr(code)}b" for code in (*range(1, 32), 0x7F, 0x85, 0xFFFD, 0xFFFE, 0xFFFF, 0x1FFFF)]
    names += ["_x0041_", "a/>?></b>", "\uffff\x01_xFFFF_"]
    for at, name in enumerate([*names, "\uffff" * 20_000]):
        trace.kernel(name, 10 * at + 10, 10 * at + 15)
    strings = workbook_parts(export("xlsx", tmp_path, trace))["xl/sharedStrings.xml"]
    found = {re.sub("_x([0-9A-F]{4})_", lambda escape: chr(int(escape[1], 16)), text) for text in strings.itertext()}
    assert set(names) <= found
