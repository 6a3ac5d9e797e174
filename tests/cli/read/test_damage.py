"""Broken JSON and odd events, as profilers write them: the rows survive and `check` says what was wrong."""

import json
import random
import zlib

import pytest

from support.cli import anomalies, answer, layers, rows, run, select, totals
from support.kineto import Raw
from support.packing import pack
from support.random_trace import random_trace

SYNTAX = {"invalid_utf8", "bare_quote", "bare_word", "missing_value", "control_character", "bad_escape"}
SYNTAX |= {"trailing_comma", "cut_off", "skipped_event"}
INTACT = {("Net_0", "forward"): (2, 130, 200)}


@pytest.fixture
def victim(trace):
    """Two kernels under one op, with spans to damage before them (`op_event`) and between them (`middle`)."""
    trace.module("Net_0", 0, 1000)
    trace.op_event = trace.op("aten::mm", 10, 900)
    trace.kernel("first", 100, 200, trace.launch(20, 30))
    trace.middle = trace.op("aten::view", 40, 50)
    trace.kernel("second", 270, 300, trace.launch(60, 70))
    return trace


def charges(path):
    return layers("events device_ns wall_ns", path)


def defects(path):
    return set(anomalies(path)) & SYNTAX


def rewrite(trace, data):
    trace.path.write_bytes(data)
    return trace.path


def test_the_undamaged_trace(victim):
    assert charges(victim) == INTACT
    assert anomalies(victim) == {}


@pytest.mark.parametrize("layout", ["lines", "compact", "indented"])
@pytest.mark.parametrize(
    ("written", "read", "code"),
    [
        (b'{"device": "cpu"}(12): run', '{"device": "cpu"}(12): run', "bare_quote"),
        (b'say "hi", twice', 'say "hi", twice', "bare_quote"),
        (b'5" disk', '5" disk', "bare_quote"),
        (b"two\nlines", "two\nlines", "control_character"),
        (b"bell\x07", "bell\x07", "control_character"),
        (b"bad\xffbyte", "bad\ufffdbyte", "invalid_utf8"),
        (rb"C:\Users\me\util.py", r"C:\Users\me\util.py", "bad_escape"),
    ],
)
def test_a_broken_name_is_repaired(victim, written, read, code, layout):
    victim.op_event["name"] = Raw(b'"%b"' % written)
    path = victim.write(layout=layout)
    assert totals(rows("ops", path), "op", "device_ns") == {read: 130}
    assert defects(path) == {code}


def test_valid_escapes_are_no_defect(victim):
    victim.op_event["name"] = Raw(rb'"\u00e9\ud83d\ude00\"\\\/\t"')
    assert totals(rows("ops", victim), "op", "device_ns") == {'é😀"\\/\t': 130}
    assert defects(victim) == set()


@pytest.mark.parametrize("written", [rb"a\ud800b", b"a\xed\xa0\x80b", b"a\xc0\x80b", b"a\xe5\x8db"])
def test_output_is_utf8_whatever_the_name(victim, written):
    victim.op_event["name"] = Raw(b'"%b"' % written)
    (name,) = totals(rows("ops", victim), "op", "device_ns")
    assert name.encode().startswith(b"a") and name.endswith("b")


@pytest.mark.parametrize(
    ("value", "code"),
    [(b"", "missing_value"), (b"N/A", "bare_word"), (b"nan", "bare_word"), (b"-inf", "bare_word")],
)
def test_a_broken_value_is_null(victim, value, code):
    kernel = victim.events[-1]
    kernel["args"] = {"odd": Raw(value), **kernel["args"]}
    assert charges(victim) == INTACT
    assert defects(victim) == {code}


def test_a_trailing_comma(victim):
    path = rewrite(victim, victim.text(layout="compact").removesuffix(b"]}") + b",]}")
    assert charges(path) == INTACT
    assert defects(path) == {"trailing_comma"}


def test_repairs_are_told_on_stderr_and_in_notes(victim):
    notes = answer("layers", victim)["notes"]
    victim.middle["args"]["odd"] = Raw(b"N/A")
    assert len(answer("layers", victim)["notes"]) > len(notes)
    assert run("layers", "--format", "csv", victim).stderr


def test_a_byte_order_mark_and_crlf_are_no_defect(victim):
    path = rewrite(victim, b"\xef\xbb\xbf" + victim.text().replace(b"\n", b"\r\n"))
    assert charges(path) == INTACT
    assert defects(path) == set()


@pytest.mark.parametrize("before", [False, True])
def test_bare_quotes_in_the_log_lose_no_events(victim, before):
    log = b'"INFO": ["opened "/tmp/a b" for "writing", ok", "5" more"]'
    text = victim.text()
    assert charges(rewrite(victim, b"{%b,%b" % (log, text[1:]) if before else b"%b,%b}" % (text[:-1], log))) == INTACT


def test_an_event_with_a_broken_key_is_skipped(victim):
    path = rewrite(victim, victim.text().replace(b'"name": "aten::view"', b'name": "aten::view"'))
    assert charges(path) == INTACT
    assert anomalies(path)["skipped_event"] == 1
    assert "aten::view" not in select("op", "ops", path)


def test_a_file_cut_at_any_byte_of_its_last_event_keeps_the_rest(victim):
    victim.kernel("lost", 400, 500, args={"grid": [1, 2]})
    text = victim.text(layout="compact")
    for size in range(text.rindex(b'{"ph"') - 1, len(text) - len(b"]}"), 3):
        document = answer("kernels", "-", stdin=text[:size])
        assert [row["name"] for row in document["rows"]] == ["first", "second"], text[:size]
    assert defects(rewrite(victim, text[:-20])) == {"cut_off"}


def test_a_cut_off_gzip_gives_every_whole_event(trace):
    for index in range(2000):
        trace.kernel(f"k{index * 7919 % 1009}", 1000 + 10 * index, 1005 + 10 * index)
    packed = pack(trace.text(layout="compact"), ".gz")
    packed = packed[: len(packed) // 2]
    whole = zlib.decompressobj(wbits=31).decompress(packed).count(b"}}")
    path = rewrite(trace, packed)
    assert 0 < whole < 2000
    assert select("events", "summary", path) == [whole]
    assert defects(path) == {"cut_off"}


def test_a_cut_off_zstd_keeps_its_whole_frames(victim):
    path = rewrite(victim, pack(victim.text()[:-3], ".zst") + pack(b" " * 999 + b"]}", ".zst")[:-6])
    assert charges(path) == INTACT
    assert "cut_off" in defects(path)


def test_a_wrong_gzip_checksum_is_not_passed_over(victim):
    packed = bytearray(pack(victim.text(), ".gz"))
    packed[-6] ^= 0xFF
    done = run("layers", "--format", "csv", rewrite(victim, packed), status=None)
    assert done.returncode in (0, 1)
    assert done.stderr


def test_a_kernel_at_time_zero_is_left_out(victim):
    victim.kernel("lost", 0, 0)
    assert charges(victim) == INTACT
    assert anomalies(victim)["zero_time_event"] == 1


def test_a_kernel_of_no_duration_is_valid(victim):
    victim.kernel("instant", 150, 150, victim.launch(80, 90))
    assert charges(victim) == {("Net_0", "forward"): (3, 130, 200)}
    assert anomalies(victim) == {}


def test_a_negative_duration_is_clamped(victim):
    victim.kernel("unfinished", 150, -5000, victim.launch(80, 90))
    assert charges(victim) == {("Net_0", "forward"): (3, 130, 200)}
    assert anomalies(victim)["negative_duration"] == 1


@pytest.mark.parametrize("duration", [b"18446744073709551.615", b"9223372036854775.807", b"1e300", b"9" * 40])
def test_a_huge_duration_does_not_overflow(victim, duration):
    for start in (150, 160):
        victim.kernel("unfinished", start, start, victim.launch(start - 70, start - 65))["dur"] = Raw(duration)
    (row,) = rows("summary", victim)
    assert row["device_ns"] >= 130
    assert row["span_ns"] == row["compute_ns"] + row["idle_ns"] >= 200
    assert anomalies(victim)


def test_far_off_instants_and_metadata_do_not_stretch_the_window(victim):
    victim.event(name="Record Window End", ph="i", s="g", pid="", tid="", ts=9e12)
    victim.event(name="process_name", ph="M", pid=100, tid=0, ts=0, args={"name": "python"})
    victim.event(name="power", ph="C", pid=0, ts=8e12, args={"watts": 300})
    victim.span("Trace", "PyTorch Profiler (0)", 0, 10**15, pid="Spans", tid="PyTorch Profiler")
    assert charges(victim) == INTACT


@pytest.mark.parametrize(
    ("op_tid", "launch_tid", "op"),
    [
        ("25738", 25738, "aten::mm"),
        ("worker", "worker", "aten::mm"),
        ("worker", "other", "(no op)"),
        (-1234567890123, -1234567890123, "aten::mm"),
        (5, 2**32 + 5, "(no op)"),
    ],
)
def test_spellings_of_a_thread(trace, op_tid, launch_tid, op):
    trace.op("aten::mm", 0, 100, tid=op_tid)
    trace.kernel("k", 200, 210, trace.launch(10, 20, tid=launch_tid))
    assert totals(rows("ops", trace), "op", "device_ns") == {op: 10}


def test_a_time_given_as_a_string(victim):
    victim.events[-1]["ts"] = "0.270"
    assert charges(victim) == INTACT


def test_the_exporter_from_before_kineto(trace):
    trace.event(name="addmm", ph="X", ts=10.5, dur=4, tid=1, pid="CPU functions", args={})
    trace.event(name="expand", ph="X", ts=11, dur=1, tid=1, pid="CPU functions", args={})
    assert select("op host_ns host_self_ns", "ops", trace.write(bare=True)) == [
        ("addmm", 4000, 3000),
        ("expand", 1000, 1000),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_never_crashes_or_unbalances(seed):
    rng = random.Random(seed)
    text = random_trace(seed, steps=1).text()
    for _ in range(10):
        data = bytearray(text)
        for _ in range(rng.randint(1, 8)):
            at = rng.randrange(len(data) // 10, len(data))
            data[at : at + rng.randrange(3)] = rng.choice((b'"', b"\\", b"{", b"}", b"[", b"]", b",", b"\0", b"-", b""))
        for row in rows("summary", "-", stdin=bytes(data)):
            assert row["compute_ns"] + row["comm_ns"] + row["copy_ns"] + row["idle_ns"] == row["span_ns"] >= 0


@pytest.mark.parametrize("block", ["16", "262144"])
@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(b'{"ph": "i"}], {"ph": "i"}', id="stray bracket"),
        pytest.param(b'{"ph": "i"}] {"ph": "i"}', id="bracket for a comma"),
        pytest.param(b'{"ph" "i", "args": {"list": [{"a": 1}], "b": 2}}', id="list in a broken event"),
    ],
)
def test_a_bracket_that_closes_the_events_too_early_loses_none_after_it(victim, damage, bare, block):
    events = [json.dumps(event).encode() for event in json.loads(victim.text())["traceEvents"]]
    text = b"[" + b",\n".join([*events[:2], damage, *events[2:]]) + b"]"
    victim.path.write_bytes(text if bare else b'{"traceEvents": ' + text + b', "distributedInfo": {"rank": 3}}')
    env = {"OPLEDGER_BLOCK_BYTES": block}
    assert totals(rows("layers", victim.path, env=env), "module phase", "events device_ns wall_ns") == INTACT
    assert select("rank", "summary", victim.path, env=env) == [0 if bare else 3]
    assert "skipped_data" in anomalies(victim.path, env=env)


@pytest.mark.parametrize("between", [b"", b"\n==> rank1.json <==\n"])
def test_a_second_document_is_not_mixed_into_the_first(victim, between):
    victim.path.write_bytes(victim.text() + between + victim.text())
    assert charges(victim.path) == INTACT
    assert anomalies(victim.path)["skipped_data"] == 1
