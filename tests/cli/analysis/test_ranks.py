"""`ranks`: matching collectives, and telling a slow rank from a late start."""

import pytest

from support.cli import answer, rows, run, select
from support.kineto import Trace

MS = 1_000_000


def all_reduce(trace, at, start, end, *, size, group="0", sequence=None, name="allreduce"):
    args = {"Collective name": name, "Group size": size, "Process Group Name": group}
    trace.op("record_param_comms", at, at + 50, args=args | ({} if sequence is None else {"Seq": sequence}))
    trace.kernel("ncclDevKernel_Generic", start, end, trace.launch(at + 10, at + 20), stream=20)


def write_durations(folder, *ranks, size=None):
    """Each rank is a list of collectives: a duration, or (duration, options of `all_reduce`)."""
    for rank, collectives in enumerate(ranks):
        trace = Trace(folder / f"rank{rank}.json", rank=rank)
        for place, each in enumerate(collectives):
            ns, options = each if isinstance(each, tuple) else (each, {})
            at = place * 10_000
            all_reduce(trace, at, at + 5000 - ns, at + 5000, **{"size": size or len(ranks)} | options)
        trace.write()
    return folder


def write_training(folder, *, slow=None, late=None, present=4, clock_error=0):
    """3 steps of two layers and an all-reduce. Rank `slow` takes 6 ms more over the MLP; `late` starts 9 ms late."""
    traces = [Trace(folder / f"rank{rank}.json", rank=rank, origin=rank * clock_error) for rank in range(4)]
    starts = [9 * MS * (rank == late) for rank in range(4)]
    for step in range(3):
        arrivals = []
        for rank, trace in enumerate(traces):
            now = starts[rank] + 1000
            for place, (module, op) in enumerate((("Attention_0", "aten::bmm"), ("MLP_0", "aten::addmm"))):
                at, ns = starts[rank] + place * 100, (8 if rank == slow and place else 2) * MS
                trace.module(module, at + 10, at + 90)
                trace.op(op, at + 20, at + 80)
                trace.kernel("gemm", now, now + ns, trace.launch(at + 30, at + 40))
                now += ns
            arrivals.append(now)
        end = max(arrivals) + MS
        for trace, start, arrival in zip(traces, starts, arrivals, strict=True):
            trace.step(step, start, end)
            all_reduce(trace, start + 500, arrival, end, size=4)
        starts = [end] * 4
    for trace in traces[:present]:
        trace.write()
    return folder


def findings(folder):
    return select("finding", "findings", folder)


def notes(folder):
    return "\n".join(answer("ranks", folder)["notes"])


def test_the_shortest_kernel_came_last(tmp_path):
    write_durations(tmp_path, [100, 900, 700], [400, 200, 300], [600, 500, 100])
    assert select("rank collectives last_count wait_ns", "ranks", tmp_path) == [
        (0, 3, 1, 1300),
        (1, 3, 1, 500),
        (2, 3, 1, 800),
    ]


def test_selecting_a_rank_still_matches_all(tmp_path):
    write_durations(tmp_path, [100], [400])
    assert select("rank last_count wait_ns", "ranks", "--rank", 1, tmp_path) == [(1, 0, 300)]


def test_order_counts_within_each_group(tmp_path):
    a, b = {"group": "a"}, {"group": "b"}
    write_durations(tmp_path, [(100, a), (2000, b)], [(1500, b), (300, a)])
    assert select("last_count wait_ns", "ranks", tmp_path) == [(1, 500), (1, 200)]


def test_sequence_numbers_match_captures_that_only_overlap(tmp_path):
    first = [(ns, {"sequence": n}) for n, ns in {5: 10, 6: 900, 7: 800}.items()]
    second = [(ns, {"sequence": n}) for n, ns in {6: 100, 7: 200, 8: 4000, 9: 4000}.items()]
    write_durations(tmp_path, first, second)
    assert select("collectives last_count wait_ns", "ranks", tmp_path) == [(3, 0, 1400), (4, 2, 0)]


@pytest.mark.parametrize("odd", [0, 1, 2])
@pytest.mark.parametrize("its_own", [[10], [10, (10, {"name": "broadcast"})]], ids=["count", "type"])
def test_an_odd_rank_is_reported_and_never_mismatched(tmp_path, odd, its_own):
    ranks, expected = [[100, 100], [300, 400]], [(2, 0), (0, 500)]
    ranks.insert(odd, its_own)
    expected.insert(odd, (None, None))
    assert select("last_count wait_ns", "ranks", write_durations(tmp_path, *ranks)) == expected
    assert f"rank {odd} has {len(its_own)} collective" in notes(tmp_path)


def test_a_straggler_is_followed_down_to_its_module_and_op(tmp_path):
    found = rows("ranks", write_training(tmp_path, slow=2))
    assert [(row["last_count"], row["wait_ns"], row["caused_ns"]) for row in found] == [
        (3, 0, 18 * MS) if rank == 2 else (0, 18 * MS, 0) for rank in range(4)
    ]
    assert [row["rank"] for row in found if row["explanation"]] == [2]
    assert "MLP_0" in found[2]["explanation"] and "aten::addmm" in found[2]["explanation"]
    assert "straggler" in findings(tmp_path)
    assert "Rank 2 comes last" in run("ranks", tmp_path).stdout


@pytest.mark.parametrize("clock_error", [0, 1000 * MS])
def test_a_late_start_is_skew_whatever_the_clocks_say(tmp_path, clock_error):
    found = rows("ranks", write_training(tmp_path, late=3, clock_error=clock_error))
    assert [row["entry_skew_ns"] for row in found] == [0, 0, 0, 9 * MS]
    assert [row["skew_count"] for row in found] == [0, 0, 0, 1]
    assert [row["caused_ns"] for row in found] == [0] * 4
    assert "skew" in found[3]["explanation"] and "straggler" not in findings(tmp_path)


def test_skew_does_not_hide_the_slow_rank(tmp_path):
    found = rows("ranks", write_training(tmp_path, slow=1, late=3))
    assert [row["rank"] for row in found if row["caused_ns"]] == [1]
    assert "MLP_0" in found[1]["explanation"] and "skew" in found[3]["explanation"]


def test_no_culprit_from_part_of_a_group(tmp_path):
    found = rows("ranks", write_training(tmp_path, slow=2, present=3))
    assert [(row["caused_ns"], row["explanation"]) for row in found] == [(None, None)] * 3
    assert "3 of the 4 ranks" in notes(tmp_path) and "straggler" not in findings(tmp_path)
    assert "Cannot tell" in run("ranks", tmp_path).stdout


def test_one_rank_alone_waits_for_nobody(tmp_path):
    write_durations(tmp_path, [100, 200], size=8)
    assert select("collectives last_count caused_ns", "ranks", tmp_path) == [(2, 0, None)]
    assert "1 of the 8 ranks" in notes(tmp_path)
