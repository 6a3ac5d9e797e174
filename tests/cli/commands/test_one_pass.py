"""Every command reads each input once, so a pipe gives what a file gives."""

import ctypes
import json
import os
import struct
from collections import Counter

import pytest

from support.cli import ROOT, answer, rows, run, select
from support.kineto import MAIN, PID, Trace, microseconds
from support.nsys import Export
from support.page import page_data
from support.workload import Workload

IN_CLOSE_NOWRITE, IN_OPEN = 0x10, 0x20
VIEWS = "summary findings layers ops kernels steps idle copies metrics memory calls requests replays collectives ranks"
COMMANDS = [
    *([view] for view in [*VIEWS.split(), "check"]),
    *([view, "--raw"] for view in ("kernels", "idle", "copies", "metrics", "collectives")),
    ["ops", "--by", "shapes,kernels"],
    ["metrics", "--by", "kernel"],
    ["layers", "--infer"],
    ["kernels", "--raw", "--rank", "1"],
    ["sql", "SELECT count(*) FROM events, gaps"],
    ["sql", "SELECT count(*) FROM ledger"],
    ["report", "-o", "OUT"],
    ["digest", "-o", "OUT"],
    *(["export", "--to", to, "-o", "OUT"] for to in ("perfetto", "chrome", "folded", "sqlite", "xlsx", "tvm")),
    ["export", "--to", "timeline", "-o", "OUT"],
    ["export", "--to", "perfetto", "--steps", "1", "-o", "OUT"],
]


def training(path, rank=None, length=100):
    """Three steps, each of which allocates 1,000 bytes more."""
    trace = Trace(path, rank=rank)
    work = Workload(trace)
    for step in work.steps():
        with work.inside(trace.module, "Linear_0"):
            args = {"Addr": step, "Bytes": 1000, "Device Type": 1, "Device Id": 0}
            when = microseconds(work.host_ns + 1)
            trace.event(ph="i", cat="cpu_instant_event", name="[memory]", pid=PID, tid=MAIN, ts=when, args=args)
            work.kernel("gemm", length)
        work.pause(1000 - 5)
    return trace.write()


def opens_in(folder, action):
    """How often each file of the folder is opened during the action."""
    libc = ctypes.CDLL(None)
    watcher = libc.inotify_init1(os.O_NONBLOCK)
    if watcher < 0:
        pytest.skip("needs inotify")
    # Closes are watched too, because the kernel merges equal events that follow each other.
    assert libc.inotify_add_watch(watcher, os.fsencode(folder), IN_OPEN | IN_CLOSE_NOWRITE) >= 0
    action()
    events, opens = os.read(watcher, 1 << 16), Counter()
    os.close(watcher)
    while events:
        _, mask, _, length = struct.unpack_from("iIII", events)
        name, events = events[16 : 16 + length].rstrip(b"\0").decode(), events[16 + length :]
        if name and mask & IN_OPEN:
            opens[name] += 1
    return opens


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "run").mkdir()
    return tmp_path / "run"


@pytest.mark.parametrize("states_ranks", [True, False])
@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_each_input_is_read_once(folder, command, states_ranks):
    for rank in range(2):
        training(folder / f"r{rank}.json", rank if states_ranks else None, 100 + rank)
    words = [folder.parent / "output" if word == "OUT" else word for word in command]
    assert opens_in(folder, lambda: run(*words, folder)) == {"r0.json": 1, "r1.json": 1}


def test_diff_reads_each_side_once(folder):
    old, new = training(folder / "old.json"), training(folder / "new.json", length=101)
    options = ["--steps", "1-", "--fail-above", "50%", "-o", folder.parent / "diff.html"]
    assert opens_in(folder, lambda: run("diff", *options, old, new)) == {"old.json": 1, "new.json": 1}


def test_events_get_the_ranks_of_the_summary_when_a_later_file_states_a_low_one(folder):
    training(folder / "a.json", length=100)
    training(folder / "b.json", rank=0, length=200)
    assert select("rank device_ns", "summary", folder) == [(0, 600_000), (1, 300_000)]
    assert set(select("rank device_ns", "kernels", "--raw", folder)) == {(0, 200_000), (1, 100_000)}
    assert select("device_ns", "kernels", "--raw", "--rank", 0, folder) == [200_000] * 3
    run("export", "--to", "chrome", "-o", folder.parent / "file.json", folder)
    assert run("export", "--to", "chrome", "-o", "-", folder).stdout == (folder.parent / "file.json").read_text()


def sampled(path):
    export = Export(path)
    export.range("aten::mm, seq = 1", 0, 40)
    export.kernel("gemm", 50, 3900, export.launch(20, 30))
    export.samples("SM Active", {0: 10, 1000: 30, 2000: 50, 3000: 70, 4000: 0})
    export.write()
    return path


def report_data(tmp_path, source, **options):
    run("report", source, "-o", tmp_path / "report.html", **options)
    data = page_data(tmp_path / "report.html")
    del data["title"]
    return data


@pytest.mark.parametrize(("make", "view"), [(training, "memory"), (sampled, "metrics")])
def test_a_report_is_the_same_from_a_pipe_and_from_a_digest(tmp_path, make, view):
    path = make(tmp_path / "capture")
    data = report_data(tmp_path, path)
    assert data["curves"] and data["tables"][view]["rows"] == rows(view, path)
    assert report_data(tmp_path, "-", stdin=path.read_bytes()) == data
    run("digest", path, "-o", tmp_path / "capture.opld")
    from_digest = report_data(tmp_path, tmp_path / "capture.opld")
    assert "a digest holds totals" in from_digest.pop("timeline")["refusal"] and data.pop("timeline")["steps"]
    assert from_digest == data
    assert rows(view, tmp_path / "capture.opld") == rows(view, path)


def test_a_tvm_report_is_the_same_from_a_pipe(tmp_path):
    path = training(tmp_path / "trace.json")
    run("export", "--to", "tvm", "-o", tmp_path / "file.json", path)
    run("export", "--to", "tvm", "-o", tmp_path / "pipe.json", "-", stdin=path.read_bytes())
    assert (tmp_path / "pipe.json").read_text() == (tmp_path / "file.json").read_text()
    calls = json.loads((tmp_path / "pipe.json").read_text())["calls"]
    assert [call["Percent"]["percent"] for call in calls] == pytest.approx([100 / 30] * 3)


def test_a_window_picks_the_peak_of_memory(tmp_path):
    path = training(tmp_path / "trace.json")
    assert select("peak_bytes step bytes", "memory", path) == [(3000, 2, 3000)]
    assert select("peak_bytes step bytes", "memory", "--window", "500us:1500us", path) == [(2000, 1, 2000)]
    assert "in this --window" in answer("memory", "--window", "100us:200us", path)["notes"][0]


def test_a_window_picks_the_samples_that_start_in_it(tmp_path):
    path, window = sampled(tmp_path / "run.sqlite"), ("--window", "1us:3us")
    assert select("samples mean min max", "metrics", *window, path) == [(2, 40, 30, 50)]
    assert select("start_ns value", "metrics", "--raw", *window, path) == [(1000, 30), (2000, 50)]


@pytest.mark.parametrize("view", ["memory", "metrics"])
def test_a_digest_that_predates_a_section_is_not_taken_for_an_empty_one(view):
    assert "an older opledger" in run(view, ROOT / "tests/samples/digest-v1.opld", status=1).stderr
