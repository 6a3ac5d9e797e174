"""Recording never harms the program, and what goes wrong is counted."""

import struct
import subprocess
import time

import pytest

from support.cli import BINARY, anomalies, answer, run, select
from support.remote import open_site
from support.scenarios import calls, play, player, recording

MANY = 200_000
FILE_HEADER, CHUNK_HEADER, CHUNK_RECORDS = 16, 24, 3


def chunks(data):
    """(type, offset, length with the header) of each chunk, as docs/recording-format.md lays them out."""
    at = FILE_HEADER
    while at < len(data):
        magic, kind, length = struct.unpack_from("<4sII", data, at)
        assert magic == b"CHNK"
        yield kind, at, CHUNK_HEADER + length
        at += CHUNK_HEADER + length


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A recording of MANY ops, and the offset and length of a large chunk of records in its first half."""
    data = recording("many", tmp_path_factory.mktemp("many")).read_bytes()
    large = [(at, length) for kind, at, length in chunks(data) if kind == CHUNK_RECORDS and length > 30_000]
    return data, *large[2]


def written(folder, data):
    (folder / "damaged.opl").write_bytes(data)
    return folder / "damaged.opl"


def test_an_unmatched_end_is_counted(tmp_path):
    path = recording("unmatched_end", tmp_path)
    assert (calls(path), anomalies(path)) == ({"add": 2}, {"unmatched_end": 2})


def test_a_thread_that_exits_ends_its_spans_and_its_request(tmp_path):
    path = recording("thread_exit", tmp_path)
    assert (calls(path), anomalies(path)) == ({"unfinished": 1, "add": 1}, {"thread_exit": 1})
    assert select("name", "requests", path) == ["abandoned"]


def test_a_forked_child_leaves_the_parents_capture_alone_and_can_start_its_own(tmp_path):
    play("forked", tmp_path)
    parent, child = tmp_path / "parent.opl", tmp_path / "child.opl"
    assert (calls(parent), anomalies(parent)) == ({"around_fork": 1, "parent": 1}, {"fork": 1})
    assert (calls(child), anomalies(child)) == ({"child": 1}, {})


def test_a_program_that_exits_without_stopping_keeps_its_spans(tmp_path):
    path = recording("never_stopped", tmp_path)
    assert (calls(path), anomalies(path)) == ({"add": 1}, {})


def test_a_killed_program_leaves_what_it_had_recorded(tmp_path):
    path = tmp_path / "a.opl"
    with subprocess.Popen([player(), "awaits_kill"], cwd=tmp_path, stdout=subprocess.PIPE) as program:
        try:
            assert program.stdout.readline() == b"ready\n"
            # The spans must reach the file unprompted; a busy machine may take longer over it.
            deadline = time.monotonic() + 30
            while "many,1000," not in run("ops", "-f", "csv", path, status=None).stdout and time.monotonic() < deadline:
                time.sleep(0.02)
        finally:
            program.kill()
    assert calls(path) == {"many": 1000}
    assert select("name cut", "requests", path) == [("request", True)]
    assert anomalies(path)["cut_off"] == 1


def test_a_full_disk_loses_spans_and_counts_each(tmp_path):
    path = recording("full_disk", tmp_path)
    found, kept = anomalies(path), calls(path)["many"]
    assert found["write_failed"] == 1
    assert 0 < kept < MANY and kept + found["lost_spans"] == MANY
    assert answer("ops", path)["notes"]
    assert (calls(tmp_path / "b.opl"), anomalies(tmp_path / "b.opl")) == ({"add": 1}, {})


def test_a_writer_that_cannot_keep_up_never_stops_the_program(tmp_path):
    path = recording("tiny_buffer", tmp_path)
    kept, lost = calls(path)["many"], anomalies(path)["lost_spans"]
    # A span whose end found no room is both shown and counted.
    assert 0 < kept < MANY <= kept + lost <= MANY + 100
    assert answer("ops", path)["notes"]


def test_a_broken_pipe_raises_no_signal_and_spares_other_captures(tmp_path):
    path = recording("broken_pipe", tmp_path)
    assert (calls(path), anomalies(path)) == ({"add": 2}, {})


def test_bad_arguments_are_refused_or_harmless(tmp_path):
    path = recording("bad_arguments", tmp_path)
    assert calls(path)["add"] == 1
    assert any("a word of warning" in text for code, text in select("code message", "check", path))
    assert anomalies(path)["recorder_note"] == 1


def test_calls_leave_errno_alone(tmp_path):
    assert calls(recording("keeps_errno", tmp_path))["many"] == 20_000


def test_a_sound_file_has_every_span(tmp_path, sound):
    path = written(tmp_path, sound[0])
    assert (calls(path), anomalies(path)) == ({"many": MANY}, {})


@pytest.mark.parametrize("into_chunk", [0, 10, CHUNK_HEADER, 1001])
def test_a_file_that_is_cut_off_is_read_up_to_its_last_whole_chunk(tmp_path, sound, into_chunk):
    data, at, _ = sound
    expected = calls(written(tmp_path, data[:at]))
    path = written(tmp_path, data[: at + into_chunk])
    assert calls(path) == expected and 0 < expected["many"] < MANY
    assert anomalies(path)["cut_off"] == 1


@pytest.mark.parametrize(
    "offset", [0, 4, 9, 11, 12, 16, 1001], ids=["magic", "type", "length", "huge", "subject", "sum", "data"]
)
def test_a_flipped_byte_costs_one_chunk(tmp_path, sound, offset):
    data, at, _ = sound
    damaged = bytearray(data)
    damaged[at + offset] ^= 0x10
    path = written(tmp_path, damaged)
    # A block of 64 KiB holds fewer than 5,500 spans.
    assert MANY - 5500 < calls(path)["many"] < MANY
    assert anomalies(path)["bad_chunk"] == 1


def test_no_prefix_of_a_file_crashes_the_reader(tmp_path):
    data = recording("details", tmp_path).read_bytes()
    for length in range(1, len(data), 37):
        assert run("calls", written(tmp_path, data[:length]), status=None).returncode in (0, 1)


def test_a_newer_version_is_refused(tmp_path, sound):
    path = written(tmp_path, sound[0][:8] + struct.pack("<I", 2) + sound[0][12:])
    done = run("ops", path, status=1)
    assert path.name in done.stderr and "version 2" in done.stderr and not done.stdout


@pytest.mark.parametrize(("suffix", "table"), [("a", "--extern-only"), ("so", "--dynamic")])
def test_only_opl_symbols_are_exported(suffix, table):
    library = BINARY.parent / f"libopledger_record.{suffix}"
    listing = subprocess.check_output(["nm", table, "--defined-only", library], text=True)
    # Type A marks a version node; the sanitizers add names of their own.
    names = [fields[2] for fields in map(str.split, listing.splitlines()) if len(fields) == 3 and fields[1] != "A"]
    assert "opl_begin" in {name.partition("@")[0] for name in names}
    assert [name for name in names if not name.startswith(("opl_", "__asan", "__odr_asan", "__ubsan"))] == []


def test_descriptors_that_the_program_has_taken_are_left_alone(tmp_path, monkeypatch):
    with open_site(monkeypatch):
        path = recording("descriptors_taken", tmp_path)
    assert calls(path) == {"before": 1, "after": 1}
    assert not {"write_failed", "lost_spans", "cut_off", "bad_chunk"} & anomalies(path).keys()


def test_a_file_that_took_the_recordings_name_is_left_alone(tmp_path):
    assert recording("descriptors_taken_and_file_gone", tmp_path).read_bytes() == b""
    assert "cut_off" in anomalies(tmp_path / "moved.opl")


def test_a_program_that_keeps_closing_its_descriptors_is_recorded_whole(tmp_path):
    assert calls(recording("descriptors_closed_often", tmp_path)) == {"many": 100_000}
    assert (tmp_path / "own").read_text() == "x" * 100
