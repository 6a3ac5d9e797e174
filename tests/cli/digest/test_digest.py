"""Digest files answer as their traces do."""

import random
import subprocess

import pytest

from support.cli import EXAMPLE, ROOT, anomalies, answer, rows, run, select, shared
from support.kineto import Trace
from support.packing import pack

VIEWS = ("summary", "findings", "layers", "ops", "kernels", "steps", "idle", "copies", "collectives", "ranks")


def rank_trace(path, rank=None, slow=0):
    trace = Trace(path, rank=rank)
    for step in range(3):
        at = 10_000 * (step + 1)
        trace.step(step, at, at + 9000)
        trace.module("Linear_0", at + 100, at + 900)
        trace.op("aten::mm", at + 200, at + 800, shapes=[[4, 8], [8, 2]])
        trace.kernel("gemm", at + 1000, at + 2000 + slow, trace.launch(at + 300, at + 400))
        trace.kernel("ncclKernel_AllReduce", at + 3000 + slow, at + 6000, trace.launch(at + 2000, at + 2100), stream=9)
    return trace.write()


def digest_of(source, target, *options):
    run("digest", *options, source, "-o", target)
    return target


@pytest.fixture
def folders(tmp_path):
    traces, digests = tmp_path / "traces", tmp_path / "digests"
    traces.mkdir(), digests.mkdir()
    for rank in range(3):
        digest_of(rank_trace(traces / f"r{rank}.json", rank, 500 * (rank == 1)), digests / f"r{rank}.opld")
    return traces, digests


@pytest.mark.parametrize("view", VIEWS)
def test_digests_give_the_rows_of_their_traces(folders, view):
    traces, digests = folders
    assert rows(view, digests) == rows(view, traces)
    assert rows(view, "--steps", "1", digests) == rows(view, "--steps", "1", traces)


@pytest.mark.parametrize("name", ["kineto/dlrm_8_ranks", "nsys/h100_2proc_nccl_before.sqlite", "ascend/alexnet_db"])
def test_real_runs_survive_a_digest(tmp_path, name):
    source = shared(f"traces/{name}")
    digest = digest_of(source, tmp_path / "run.opld")
    for view in VIEWS:
        assert rows(view, digest) == rows(view, source), view


def test_a_digest_is_small(tmp_path):
    assert digest_of(EXAMPLE, tmp_path / "d").stat().st_size < EXAMPLE.stat().st_size / 5


def test_diff_and_report_read_digests(folders, tmp_path):
    traces, digests = folders
    assert rows("diff", digests / "r0.opld", digests / "r1.opld") == rows(
        "diff", traces / "r0.json", traces / "r1.json"
    )
    run("report", digests, "-o", tmp_path / "report.html")
    assert "Linear_0" in (tmp_path / "report.html").read_text()


def test_ranks_that_no_file_states_are_numbered_when_read(tmp_path):
    digests = [digest_of(rank_trace(tmp_path / f"{n}.json", slow=n), tmp_path / f"{n}.opld") for n in range(2)]
    assert select("rank", "summary", *digests) == [0, 1]


def test_an_unreadable_rank_is_named_and_the_others_are_reported(folders):
    _, digests = folders
    broken = digests / "r1.opld"
    broken.write_bytes(broken.read_bytes()[:-9])
    document = answer("summary", digests)
    assert [row["rank"] for row in document["rows"]] == [0, 2]
    assert any("r1.opld" in note for note in document["notes"])


def test_what_needs_events_says_so(folders):
    digest = folders[1] / "r0.opld"
    assert "needs single events" in run("kernels", "--raw", digest, status=1).stderr
    assert "list of kernels" in run("ops", "--by", "kernels", digest, status=1).stderr
    assert "options_ignored" in anomalies("--step-range", "x*", digest)


def test_a_newer_version_is_refused(tmp_path):
    path = tmp_path / "future.opld"
    path.write_bytes(pack(b"OPLDIG\r\n" + (99).to_bytes(4, "little"), ".zst"))
    assert "version 99" in run("summary", path, status=1).stderr


def test_damaged_content_is_refused_or_answered(folders, tmp_path):
    plain = subprocess.run(["zstd", "-dc", folders[1] / "r0.opld"], capture_output=True, check=True).stdout
    chance, statuses = random.Random(9), set()
    for _ in range(40):
        damaged = bytearray(plain)
        damaged[chance.randrange(12, len(plain))] = chance.choice((0, 0x7F, 0xFF))
        (tmp_path / "damaged").write_bytes(damaged)
        statuses.add(run("summary", tmp_path / "damaged", status=None).returncode)
    assert statuses == {0, 1}


def test_a_stored_digest_of_version_1_still_opens():
    sample = ROOT / "tests/samples/digest-v1.opld"
    assert select("shapes", "ops", "--by", "shapes", "--module", "Linear_0", sample) == ["[4, 8], [8, 2]"]
    assert select("module phase events device_ns wall_ns", "layers", sample) == [
        ("(no module)", "forward", 3, 9000, 20200),
        ("Linear_0", "forward", 3, 3000, 4800),
    ]
    assert select("name median_ns", "kernels", sample) == [("ncclKernel_AllReduce", 3000), ("gemm", 1000)]
    assert select("type calls", "collectives", sample) == [("all_reduce", 3)]
    assert select("flops", "ops", "--module", "Linear_0", sample) == [3 * 2 * 4 * 8 * 2]
    assert select("code", "check", sample) == ["unknown_category"]


@pytest.mark.parametrize("command", ["metrics", "memory", "requests", "sql", "open"])
def test_commands_that_need_events_offer_no_cluster(command):
    assert "--scheduler" not in run(command, "--help").stdout
    assert "has no --scheduler" in run(command, "--scheduler", "nowhere", "trace.json", status=2).stderr
