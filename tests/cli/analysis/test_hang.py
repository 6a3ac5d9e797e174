"""`opledger hang`: who is blamed, who is not, and when the dumps cannot decide."""

import gzip
import os
import pickle
import random
import shutil

import pytest

from support.cli import answer, rows, run, select, shared
from support.flight import Call, Job, data_parallel, three_way, write


def suspects(folder):
    """The culprits and the candidates."""
    found = rows("hang", folder)
    return [row["rank"] for row in found if row["culprit"]], [r["rank"] for r in found if r["state"] == "candidate"]


def verdict(folder):
    return answer("hang", folder)["headline"]["verdict"]


@pytest.mark.parametrize("as_json", [False, True])
def test_a_rank_that_never_arrived_is_named_with_the_call_and_its_line(tmp_path, as_json):
    write(tmp_path, data_parallel(host_stops={2: 3}).dumps(), as_json)
    assert select("rank state culprit group collective sequence source", "hang", tmp_path) == [
        (rank, "never_arrived" if rank == 2 else "waiting", rank == 2, "0", "all_reduce", 4, "/job/train.py(13): step")
        for rank in range(4)
    ]
    screen = run("hang", tmp_path).stdout
    assert "At fault: rank 2" in screen and "0-1, 3" in screen and "train.py(13)" in screen
    assert run(tmp_path).stdout == screen
    csv = run("hang", "--format", "csv", "--rank", "2", tmp_path).stdout.splitlines()
    assert csv[0] == "rank,state,culprit,reason,group,collective,sequence,source" and len(csv) == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [({"name": "broadcast"}, "another collective"), ({"size": 9}, "another size"), ({"dtype": "Half"}, "another type")],
)
def test_the_members_vote_on_a_mismatch(tmp_path, change, words):
    job = data_parallel()
    job.change(0, 3, **change)
    write(tmp_path, job.dumps())
    assert suspects(tmp_path) == ([0], [])
    assert rows("hang", tmp_path)[0]["reason"].startswith(words)


def test_a_tie_without_history_lists_both(tmp_path):
    job = data_parallel(2)
    job.change(1, 3, size=9)
    assert suspects(write(tmp_path, job.dumps())) == ([], [0, 1])
    assert "cannot decide" in run("hang", tmp_path).stdout


def test_a_finished_mismatch_is_blamed_only_if_nothing_else_is(tmp_path):
    for stops, culprits in (({}, [1]), ({3: 4}, [3])):
        dumps = data_parallel(host_stops=stops).dumps()
        dumps[1]["entries"][1]["input_dtypes"] = ["Int"]
        assert suspects(write(tmp_path, dumps)) == (culprits, [])
    assert "finished although rank 1 had another type" in run("hang", tmp_path).stderr


def test_uneven_all_to_all_must_only_balance(tmp_path):
    job = Job({"0": range(3)}, [[Call("0", "all_to_all")] * 2] * 3, device_stops={0: 1}, timing=True)
    dumps = job.dumps()
    dumps[1]["entries"][1]["input_sizes"], dumps[2]["entries"][1]["output_sizes"] = [[11]], [[11]]
    assert select("state", "hang", write(tmp_path, dumps)) == ["stopped", "waiting", "waiting"]
    dumps[2]["entries"][1]["output_sizes"] = [[8]]
    assert select("state", "hang", write(tmp_path, dumps))[1] == "mismatch"
    assert suspects(write(tmp_path, [dump | {"version": "2.3"} for dump in dumps])) == ([0], [])


def test_a_stall_with_everyone_present_is_undecided_without_timing(tmp_path):
    assert suspects(write(tmp_path, data_parallel(device_stops={1: 3}).dumps())) == ([], [0, 1, 2, 3])
    assert suspects(write(tmp_path, data_parallel(device_stops={1: 3}, timing=True).dumps())) == ([1], [])


def test_a_root_that_is_past_a_broadcast_does_not_convict_those_who_wait(tmp_path):
    job = Job({"0": range(4)}, [[Call("0"), Call("0", "broadcast"), Call("0")]] * 4, host_stops={2: 1})
    dumps = job.dumps()
    dumps[0] = job.dump(0, 2, False, 100)
    assert suspects(write(tmp_path, dumps)) == ([2], [])


def test_several_ranks_left_in_a_finished_collective_are_only_candidates(tmp_path):
    job = data_parallel()
    assert suspects(write(tmp_path, [job.dump(r, done, False, 9) for r, done in enumerate((3, 2, 2, 3))])) == (
        [],
        [1, 2],
    )


def test_a_missing_or_cut_off_dump_is_evidence(tmp_path):
    write(tmp_path, data_parallel(device_stops={3: 2}).dumps())
    whole = (tmp_path / "rank_3").read_bytes()
    for length in (0, 1, 30, 150, len(whole) - 200):
        (tmp_path / "rank_3").write_bytes(whole[:length])
        assert suspects(tmp_path) == ([3], [])
        assert "cut off" in rows("hang", tmp_path)[3]["reason"]
    (tmp_path / "rank_3").unlink()
    assert select("state culprit", "hang", tmp_path)[3] == ("no_dump", True)
    (tmp_path / "rank_1").unlink()
    assert suspects(tmp_path) == ([], [1, 3])


def test_a_waiting_rank_without_a_dump_is_not_blamed(tmp_path):
    dumps = three_way(2, 2, 2, host_stops={5: 12}).dumps()
    for lost in (0, 4, 7):
        folder = write(tmp_path / f"lost{lost}", [None if rank == lost else dump for rank, dump in enumerate(dumps)])
        culprits, candidates = suspects(folder)
        assert culprits == [5] or (not culprits and 5 in candidates)


@pytest.mark.parametrize(("lost", "expected"), [(7, ([0], [])), (1, ([], [0, 1]))])
def test_a_lost_dump_does_not_hide_a_deadlock(tmp_path, lost, expected):
    job = Job(
        {"0": range(8)} | {str(1 + pair): [2 * pair, 2 * pair + 1] for pair in range(4)},
        [[Call(str(1 + rank // 2)), Call("0")] * 4 for rank in range(8)],
    )
    if lost == 1:
        job.change(0, 6, size=9)
    else:
        del job.programs[0][6]
    dumps = job.dumps()
    dumps[lost] = None
    assert suspects(write(tmp_path, dumps)) == expected


def test_health_needs_every_dump_and_some_calls(tmp_path):
    dumps = three_way(2, 2, 2).dumps()
    assert "Healthy" in run(write(tmp_path / "all", dumps)).stdout
    assert verdict(write(tmp_path / "active", three_way(2, 2, 2).dumps(only_unfinished=True))) == "healthy"
    assert verdict(write(tmp_path / "some", dumps[:-1])) == "undecided"
    assert verdict(write(tmp_path / "off", [{"version": "2.10", "pg_config": {}, "entries": []}])) == "undecided"


def test_an_earlier_dump_is_no_proof_of_absence(tmp_path):
    dumps = data_parallel(device_stops={0: 5}).dumps()
    dumps[2] = data_parallel(calls=2).dumps()[2]
    assert not suspects(write(tmp_path, dumps))[0]
    assert "went on after rank 2" in run("hang", tmp_path).stderr


@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_calls_that_a_timeout_retired_are_unfinished(tmp_path, backend):
    dumps = data_parallel(host_stops={1: 3}, backend=backend).dumps()
    for dump in dumps:
        for entry in dump["entries"]:
            entry.update(retired=True, state="scheduled" if backend == "gloo" else entry["state"])
    assert suspects(write(tmp_path, dumps)) == ([1], [])


@pytest.mark.parametrize("only_unfinished", [False, True])
def test_the_calls_of_a_batch_share_its_state(tmp_path, only_unfinished):
    programs = [
        [Call("0", "send", peer=1 - rank), Call("0", "recv", peer=1 - rank)][:: 1 - 2 * rank] for rank in (0, 1)
    ]
    dumps = Job({"0": [0, 1]}, programs).dumps()
    for dump in dumps:
        end = dump["entries"][0] | {"profiling_name": "nccl:coalesced", "record_id": 2}
        for entry in dump["entries"]:
            entry.update(state="scheduled", retired=False, p2p_seq_id=1)
        dump["entries"] += [end] * (not only_unfinished)
    assert verdict(write(tmp_path, dumps)) == "healthy"


def plant(job, kind, rank, at):
    if kind == "absent":
        job.host_stops[rank] = at
    elif kind == "error":
        job.errors[rank], job.device_stops[rank] = at, at + 8
    elif kind in ("stall", "timed stall", "dead"):
        job.device_stops[rank], job.timing = at, kind == "timed stall"
    elif kind == "skip":
        del job.programs[rank][at]
    else:
        job.change(rank, at, **({"size": 7} if kind == "size" else {"dtype": "Half"}))


@pytest.mark.parametrize("kind", ["absent", "error", "stall", "timed stall", "dead", "skip", "size", "type"])
def test_a_planted_fault_is_found_and_nobody_else_is_blamed(tmp_path, kind):
    for seed in range(int(os.environ.get("HANG_SEEDS", "8"))):
        chance = random.Random(f"{kind}{seed}")
        job = three_way(
            *(chance.choice(sizes) for sizes in ((2, 4), (2, 3), (1, 2, 3))), ahead=chance.choice((0, 3, 9))
        )
        rank = chance.randrange(len(job.programs))
        step = len(job.programs[rank]) // 5
        at = chance.choice(
            [at for at in range(2 * step, 3 * step) if (kind, job.programs[rank][at].name) != ("size", "all_to_all")]
        )
        plant(job, kind, rank, at)
        only_unfinished = chance.random() < 0.4
        dumps = job.dumps(only_unfinished, ring=chance.choice((32, 2000)))
        if kind == "dead":
            dumps[rank] = None
        culprits, candidates = suspects(write(tmp_path / str(seed), dumps, as_json=seed % 4 == 0))
        may_tie = kind == "stall" or (only_unfinished and kind in ("skip", "size", "type"))
        assert (culprits, candidates) == ([rank], []) or (may_tie and not culprits and rank in candidates), (
            seed,
            rank,
            at,
        )


def test_names_with_hosts_and_compression_and_other_files(tmp_path):
    for rank, dump in enumerate(data_parallel(host_stops={1: 2}).dumps()):
        (tmp_path / f"node-7_trace_{rank}.pkl.gz").write_bytes(gzip.compress(pickle.dumps(dump)))
    (tmp_path / "job_1.log").write_text("Watchdog caught collective operation timeout")
    assert suspects(tmp_path) == ([1], [])
    assert "ignored 1 file" in run(tmp_path).stderr


def test_dumps_of_two_jobs_or_none_are_refused(tmp_path, trace):
    trace_path = os.fspath(trace)
    assert "no flight recorder dump" in run("hang", trace_path, status=1).stderr
    for name in "ab":
        write(tmp_path / name, data_parallel().dumps())
    assert "both dumps of rank 0" in run("hang", tmp_path, status=1).stderr


def test_hostile_pickles_end_with_one_line(tmp_path):
    class Command:
        def __reduce__(self):
            return os.system, (f"touch {tmp_path}/ran",)

    for content, reason in (
        (pickle.dumps(Command()), "names a class or a function"),
        (pickle.dumps({"pg_config": {}, "entries": [Command()]}, 2), "names a class or a function"),
        (b"\x80\x02" + b"]" * 10**6 + b"a" * (10**6 - 1) + b".", "nested"),
        (b"\x80\x02" + b"](" * 10**6, "nested"),
        (b"\x80\x02K\x01" + b"q\x01h\x01\x86" * 60 + b".", "expands"),
    ):
        (tmp_path / "rank_0").write_bytes(content)
        (line,) = run("hang", tmp_path, status=1).stderr.splitlines()
        assert reason in line and "rank_0" in line
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("sample", "culprits"),
    [
        ("gpu_error_1st", [12, 14]),
        ("lock_gil_1st", [9, 14]),
        ("gloo_skip", [2]),
        ("gloo_skip_json", [2]),
        ("gloo_ok", []),
        ("nccl_ok", []),
    ],
)
def test_real_hangs(tmp_path, sample, culprits):
    for path in shared(f"traces/hangs/{sample}").glob("*[0-9]"):
        shutil.copy(path, tmp_path)
    assert suspects(tmp_path) == (culprits, [])
    assert verdict(tmp_path) == ("faulty" if culprits else "healthy")
