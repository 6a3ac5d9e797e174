"""Pipelines, Gloo's collectives, the split of a collective into wait and transfer, and throughput."""

import random

import pytest

from support.cli import answer, rows, run, select
from support.kineto import Trace

US, STEPS = 1000, 3
MEMBERS = {"Process Group Name": "0", "In msg nelems": 1000, "Out msg nelems": 1000, "dtype": "Float"}


def job(folder, ranks):
    traces = [Trace(folder / f"{rank}.json", rank=rank, origin=(rank + 1) * 10**9) for rank in range(ranks)]
    for trace in traces:
        trace.header["distributedInfo"]["world_size"] = ranks
    return traces


def written(traces):
    for trace in traces:
        trace.write()
    return traces[0].path.parent


def launch(trace, at, name, start, end, op="aten::mm", **args):
    trace.op(op, at, at + 500)
    trace.kernel(name, start, end, trace.launch(at + 100, at + 400), args=args)


def device_pipeline(folder, work, batches=4, transfer=10 * US):
    """GPipe's forward pass on one stream a rank. Returns the folder and the step's length."""
    traces, ready, events = job(folder, len(work)), [5 * US] * len(work), [[] for _ in work]
    for batch in range(batches):
        for rank, own in enumerate(work):
            events[rank].append((batch, None, ready[rank], ready[rank] + own))
            ready[rank] += own
            if rank + 1 < len(work):
                end = max(ready[rank : rank + 2]) + transfer
                events[rank].append((batch, "send", ready[rank], end))
                events[rank + 1].append((batch, "recv", ready[rank + 1], end))
                ready[rank] = ready[rank + 1] = end
    length = max(ready) + 15 * US
    for rank, trace in enumerate(traces):
        for step in range(STEPS):
            base = step * length
            trace.step(step, base, base + length)
            for place, (batch, kind, start, end) in enumerate(events[rank]):
                at, times = base + (place + 1) * US, (base + start, base + end)
                trace.range(f"PP:{rank}{kind.upper() + '_' if kind else ''}F{batch}", at - 1, at + 501)
                if kind is None:
                    launch(trace, at, "gemm", *times)
                else:
                    other = {"Dst Rank": rank + 1} if kind == "send" else {"Src Rank": rank - 1}
                    args = MEMBERS | other | {"Collective name": kind}
                    launch(trace, at, "ncclDevKernel_SendRecv", *times, op="record_param_comms", **args)
            times, args = (base + ready[rank], base + length - 5 * US), MEMBERS | {"Collective name": "allreduce"}
            launch(trace, base + 30 * US, "ncclDevKernel_AllReduce", *times, op="record_param_comms", **args)
            trace.launch(base + 40 * US, base + length - 4 * US, "cudaDeviceSynchronize")
    return written(traces), length


def test_the_slow_stage_is_named_and_balancing_is_priced(tmp_path):
    folder, length = device_pipeline(tmp_path, [1000 * US, 4000 * US, 1000 * US])
    assert select("stages work_ns is_slow", "pipeline", folder) == [
        ("0", 4000 * US, False),
        ("1", 16_000 * US, True),
        ("2", 4000 * US, False),
    ]
    assert set(select("forward_ns", "pipeline", "--raw", "--rank", 1, folder)) == {4000 * US}
    found = {row["finding"]: row for row in rows("findings", folder)}
    assert "exposed_communication" not in found and "straggler" not in found
    # Four micro-batches pass three stages of 2 ms in six turns.
    assert found["slow_stage"]["saving_ns"] == pytest.approx(length - 12_000 * US, rel=0.03)
    assert "rank 1 is the slow stage" in answer("ranks", folder)["headline"]["verdict"]


def test_a_balanced_pipeline_has_a_bubble_and_no_slow_stage(tmp_path):
    folder, _ = device_pipeline(tmp_path, [1000 * US] * 4, batches=2)
    found = {row["finding"]: row for row in rows("findings", folder)}
    assert not {"slow_stage", "exposed_communication"} & set(found)
    assert "interconnect" not in str(found) and found["pipeline_bubble"]["saving_ns"] > 500 * US
    assert select("role matched transfer_ns", "collectives", folder)[0] == ("pipeline", 36, 36 * 10 * US)


def test_slow_transfers_are_no_bubble(tmp_path):
    folder, _ = device_pipeline(tmp_path, [100 * US] * 2, transfer=2000 * US)
    found = select("finding", "findings", folder)
    assert "exposed_communication" in found and "pipeline_bubble" not in found


def test_a_digest_gives_the_same_pipeline(tmp_path):
    folder, _ = device_pipeline(tmp_path, [100 * US, 400 * US])
    digest = tmp_path.parent / f"{tmp_path.name}.opld"
    run("digest", "-o", digest, folder)
    for question in (["pipeline"], ["pipeline", "--raw"], ["collectives", "--by", "module"]):
        assert rows(*question, digest) == rows(*question, folder) != []


@pytest.mark.parametrize("seed", range(3))
def test_wait_and_transfer_add_up(tmp_path, seed):
    chance, traces = random.Random(seed), job(tmp_path, 3)
    transfers = [chance.randrange(10, 90) * US for _ in range(5)]
    for place, transfer in enumerate(transfers):
        last, end = chance.randrange(3), (place + 1) * 1000 * US
        for rank, trace in enumerate(traces):
            start = end - transfer - (0 if rank == last else chance.randrange(1, 500) * US)
            args = MEMBERS | {"Collective name": "allreduce", "Process Group Description": "mesh_tp"}
            launch(trace, start - US, "ncclDevKernel_Generic", start, end, op="record_param_comms", **args)
    (row,) = rows("collectives", written(traces))
    assert (row["role"], row["transfer_ns"]) == ("tensor", 3 * sum(transfers))
    assert row["wait_ns"] + row["transfer_ns"] == row["device_ns"]
    assert row["bus_gb_per_s"] == pytest.approx(4000 * 4 / 3 * 5 / sum(transfers))
    assert select("wait_ns transfer_ns", "collectives", traces[0].path, traces[1].path) == [(None, None)]


def test_a_slow_rank_is_found_on_gloo_and_small_differences_are_not_told(tmp_path):
    traces = job(tmp_path, 2)
    for rank, trace in enumerate(traces):
        for step in range(STEPS):
            base, asks = step * 10_000 * US, (2000 + 7000 * rank) * US
            trace.step(step, base, base + 10_000 * US)
            trace.op("aten::mm", base + US, base + (1680 + rank) * US)
            trace.op("c10d::allreduce_", base + asks, base + asks + 10 * US)
            trace.range("gloo:all_reduce", base + asks + 20 * US, base + 9990 * US, tid=300)
    folder = written(traces)
    assert select("collectives last_count wait_ns", "ranks", folder) == [(3, 0, 21_000 * US), (3, 3, 0)]
    explanation = rows("ranks", folder)[1]["explanation"]
    assert "outside ops" in explanation and "aten::mm" not in explanation
    first = rows("findings", folder)[0]
    assert first["finding"] == "straggler" and first["saving_ns"] == pytest.approx(7000 * US, rel=0.05)


def test_gloo_sends_are_matched_along_three_stages_that_do_not_name_their_partners(tmp_path):
    traces = job(tmp_path, 3)
    plans = [
        [("send", 100, 110), ("recv", 120, 700), ("backward", 710, 790)],
        [("recv", 0, 110), ("send", 200, 210), ("recv", 220, 500), ("backward", 510, 680), ("send", 690, 700)],
        [("recv", 0, 210), ("backward", 300, 480), ("send", 490, 500)],
    ]
    for trace, plan in zip(traces, plans, strict=True):
        trace.step(0, 0, 800 * US)
        for kind, start, end in plan:
            if kind == "backward":
                trace.backward("MmBackward0", start * US, end * US, tid=100)
            else:
                trace.op(f"c10d::{kind}", start * US, (start + 5) * US)
                trace.range(f"gloo:{kind}", (start + 4) * US, end * US)
    assert select("wait_ns", "ranks", written(traces)) == [570 * US, (100 + 270) * US, 200 * US]


def test_tokens_and_flop_utilisation(trace):
    def op(at, name, shapes, types, kernel):
        trace.op(name, at, at + 500, shapes=shapes, args={"Input type": types})
        trace.kernel(kernel, at + 600, at + 100 * US, trace.launch(at + 100, at + 400))

    for step in range(STEPS):
        base = step * 1000 * US
        trace.step(step, base, base + 1000 * US)
        op(base + US, "aten::embedding", [[128, 64], [1, 128]], ["float", "long int"], "gather")
        op(base + 200 * US, "aten::embedding", [[5000, 64], [4, 128]], ["float", "long int"], "gather")
        op(base + 400 * US, "aten::mm", [[1000, 1000], [1000, 1000]], ["float", "float"], "gemm")
    question = ("throughput", "--step-time", "1ms", "--peak-tflops", 40)
    (row,) = rows(*question, trace)
    assert (row["tokens"], row["tokens_per_s"], row["flops"]) == (512, 512_000, 2 * 10**9)
    assert row["mfu"] == pytest.approx(0.05)
    assert answer(*question, "--tokens", 2000, trace)["headline"]["tokens_per_s"] == 2_000_000
    trace.kernel("gemm", 700 * US, 900 * US, trace.launch(600 * US, 601 * US, "cudaGraphLaunch"))
    assert select("flops mfu", *question, trace) == [(None, None)]
