"""Files, folders, ranks, compression and standard input."""

import os

import pytest

from support.cli import anomalies, answer, rows, run, select
from support.kineto import Trace
from support.packing import pack
from support.random_trace import random_trace


def one_kernel(path, duration=10, *, rank=None, start=100):
    trace = Trace(rank=rank)
    trace.step(1, 0, 50)
    trace.kernel("k", start, start + duration, trace.launch(10, 20))
    return trace.write(path)


@pytest.fixture
def ranks(tmp_path):
    """A folder of four ranks, whose file names are in the opposite order."""
    for rank, name in enumerate(("d.json", "c.json.gz", "b.json.zst", "a.json")):
        one_kernel(tmp_path / name, 10 * (rank + 1), rank=rank)
    return tmp_path


def test_a_folder_is_one_run(ranks):
    assert select("rank device_ns", "summary", ranks) == [(0, 10), (1, 20), (2, 30), (3, 40)]
    assert select("rank step wall_ns", "steps", ranks) == [(0, 1, 110), (1, 1, 120), (2, 1, 130), (3, 1, 140)]
    assert select("events device_ns min_ns median_ns max_ns", "kernels", ranks) == [(4, 100, 10, 25, 40)]


def test_rank_filter(ranks):
    assert select("rank", "summary", "--rank", "0,2-3", ranks) == [0, 2, 3]
    assert select("device_ns median_ns", "kernels", "--rank", "0,2-3", ranks) == [(80, 30)]


def test_other_files_in_a_folder_are_ignored(ranks):
    expected = rows("summary", ranks)
    (ranks / "notes.txt").write_text("not a trace\n")
    (ranks / "config.json").write_text('{"layers": [{"name": "x"}]}')
    (ranks / "weights.bin").write_bytes(bytes(range(256)))
    (ranks / "empty").touch()
    assert rows("summary", ranks) == expected


def test_a_pipe_in_a_folder_is_not_waited_for(ranks):
    os.mkfifo(ranks / "pipe")
    assert select("rank", "summary", ranks) == [0, 1, 2, 3]


def test_nothing_is_written_beside_the_inputs(ranks):
    before = {path: path.read_bytes() for path in ranks.iterdir()}
    run("layers", ranks)
    assert {path: path.read_bytes() for path in ranks.iterdir()} == before


def test_unstated_ranks_are_numbered_by_file_name(tmp_path):
    second, first = one_kernel(tmp_path / "b.json", 20), one_kernel(tmp_path / "a.json", 10)
    assert select("rank device_ns", "summary", second, first) == [(0, 10), (1, 20)]


def test_the_rank_may_be_stated_after_the_events(trace):
    trace.kernel("k", 100, 110)
    trace.path.write_bytes(trace.text()[:-1] + b', "distributedInfo": {"rank": 5}}')
    assert select("rank", "summary", trace.path) == [5]


def test_files_of_one_rank_each_have_their_own_window(tmp_path):
    one_kernel(tmp_path / "early.json", 10, rank=3)
    one_kernel(tmp_path / "late.json", 20, rank=3, start=2_000_000)
    assert select("rank events span_ns idle_ns", "summary", tmp_path) == [(3, 2, 110 + 20, 100)]


def test_a_file_given_twice_is_read_once(tmp_path):
    path = one_kernel(tmp_path / "a.json")
    (tmp_path / "link.json").symlink_to(path)
    assert select("rank events", "summary", path, path, tmp_path, tmp_path / "link.json") == [(0, 1)]


@pytest.mark.parametrize("suffix", [".json", ".gz", ".zst"])
def test_compression_is_told_by_content_in_files_and_on_standard_input(tmp_path, suffix):
    trace = random_trace(2, tmp_path / "plain.json")
    data = pack(trace.text(), suffix)
    (tmp_path / "misnamed.json.gz").write_bytes(data)
    assert rows("layers", tmp_path / "misnamed.json.gz") == rows("layers", "-", stdin=data) == rows("layers", trace)


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_several_members_are_one_text(tmp_path, suffix):
    trace = random_trace(3, tmp_path / "plain.json")
    text = trace.text()
    parts = (text[:1], text[1:1001], b"", text[1001:])
    (tmp_path / "parts").write_bytes(b"".join(pack(part, suffix) for part in parts))
    assert rows("layers", tmp_path / "parts") == rows("layers", trace)
    assert "cut_off" not in anomalies(tmp_path / "parts")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(b"", id="empty"),
        pytest.param(b" \n", id="blank"),
        pytest.param(b"hello, world\n", id="text"),
        pytest.param(b'{"name": "package"}', id="other object"),
        pytest.param(b"[1, 2, 3]", id="other array"),
        pytest.param(b"[" * 100_000, id="deep nesting"),
        pytest.param(bytes(range(256)) * 4, id="binary"),
        pytest.param(pack(b"", ".gz"), id="empty gzip"),
        pytest.param(pack(b"hello", ".gz"), id="gzip of text"),
        pytest.param(b"\x1f\x8b\x08", id="gzip header only"),
    ],
)
def test_a_file_that_is_no_trace_gets_one_line_and_status_1(tmp_path, content):
    (tmp_path / "input.json").write_bytes(content)
    done = run(tmp_path / "input.json", status=1)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert "input.json" in line


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"PK\x03\x04\x14\x00", "zip archive"),
        (pack(b"traces/".ljust(257, b"\0") + b"ustar\0", ".gz"), "tar archive"),
        (b"BZh91AY&SY", "bunzip2"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"),
        (b"\n\n<!DOCTYPE html>\n<html>", "web page"),
        (b'# From rank 0\n```json\n{"traceEvents": []}\n```\n', "before the JSON on line 3"),
        (b"Name,Type,Accelerator Core,Duration(us)\nAdd,Add,AI_CORE,1.5\n", 'no column "Start Time(us)"'),
        (b"Name;Accelerator Core;Start Time(us)\nAdd;AI_CORE;1,5\n", 'no column "Duration(us)"'),
        (b"Name,Percent,Count,Argument Shapes\nadd,100,1,\n", 'no column "Duration (us)"'),
        (b'{"schema": "1.1.1-chakra", "nodes": []}', "no trace events"),
    ],
)
def test_a_near_miss_is_explained_and_stays_a_stray_file_in_a_folder(ranks, content, words):
    (ranks / "other").write_bytes(content)
    assert words in run(ranks / "other", status=1).stderr
    assert anomalies(ranks).keys() & {"skipped_file", "unreadable_file"} == {"skipped_file"}


def test_a_folder_without_traces_is_status_1(tmp_path):
    (line,) = run(tmp_path, status=1).stderr.splitlines()
    assert str(tmp_path) in line


def test_a_missing_path_is_status_1_even_beside_a_good_one(tmp_path):
    for others in ((), (one_kernel(tmp_path / "good.json"),)):
        (line,) = run("summary", *others, tmp_path / "absent.json", status=1).stderr.splitlines()
        assert "absent.json" in line


def test_a_bad_file_among_good_ones_is_named(tmp_path):
    good, bad = one_kernel(tmp_path / "good.json"), tmp_path / "bad.json"
    bad.write_text("hello")
    document = answer("summary", bad, good)
    assert [(row["rank"], row["events"]) for row in document["rows"]] == [(0, 1)]
    assert any("bad.json" in note for note in document["notes"])
    assert anomalies(bad, good)["unreadable_file"] == 1
