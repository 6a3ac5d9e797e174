"""Each kind of dependency, on a program whose answer can be worked out by hand."""

import pytest

from support.cli import answer, rows
from support.kineto import AUTOGRAD, Trace
from support.program import COMM_STREAM, MS, US, Do, hand_over, write_traces


def about(ms):
    return pytest.approx(ms * MS, abs=60 * US)


def after(*args):
    return rows("whatif", *args)[0]["after_ns"]


def test_inferred_waits_keep_the_shorter_tower_in_the_way(towers):
    assert after("--speedup", "module:text=2", towers) == about(15)
    assert after("--speedup", "module:image=2", towers) == about(12)
    assert after("--speedup", "module:image=2", "--speedup", "module:text=2", towers) == about(10)
    assert after("--speedup", "module:stem=0.5", towers) == about(17)
    assert any("inferred" in note for note in answer("whatif", towers)["notes"])


def test_the_main_thread_waits_for_autograd(trace):
    for step in range(3):
        start = step * 10 * MS
        trace.step(step, start, start + 10 * MS)
        trace.op("aten::mm", start, start + 1 * MS, seq=step)
        trace.kernel("forward", start + 20 * US, start + 120 * US, trace.launch(start + 10 * US, start + 15 * US))
        trace.backward("MmBackward0", start + 1 * MS + 10 * US, start + 9 * MS, seq=step)
        trace.kernel(
            "backward",
            start + 2 * MS,
            start + 2100 * US,
            trace.launch(start + 1990 * US, start + 1995 * US, tid=AUTOGRAD),
        )
        trace.op("aten::add_", start + 9 * MS + 10 * US, start + 10 * MS)
    assert after("--remove", "phase:backward", trace) == about(2)


def test_a_pageable_copy_holds_the_host(trace):
    for step in range(3):
        start = step * 10 * MS
        trace.step(step, start, start + 10 * MS)
        trace.op("aten::copy_", start, start + 6 * MS)
        call = trace.launch(start + 1 * US, start + 6 * MS - 1 * US, "cudaMemcpyAsync")
        trace.copy("HtoD (Pageable -> Device)", start + 5 * US, start + 6 * MS - 5 * US, call)
    assert after("--speedup", "kind:copy=3", trace) == about(6)
    assert after("--remove", "kind:copy", trace) == about(4)


def test_a_free_waits_for_the_device(trace):
    for step in range(3):
        start = step * 10 * MS
        trace.step(step, start, start + 10 * MS)
        trace.kernel("gemm", start + 10 * US, start + 8 * MS, trace.launch(start, start + 5 * US))
        trace.launch(start + 20 * US, start + 8 * MS + 5 * US, "cudaFree")
    assert after("--speedup", "kernel:gemm=2", trace) == about(6)


def test_a_graph_launch_starts_all_its_kernels(trace):
    for step in range(3):
        start = step * 10 * MS
        trace.step(step, start, start + 10 * MS)
        call = trace.launch(start, start + 10 * US, "cudaGraphLaunch")
        for at in range(4):
            trace.kernel(f"k{at % 2}", start + 12 * US + at * 2 * MS, start + 11 * US + (at + 1) * 2 * MS, call)
        trace.launch(start + 20 * US, start + 8 * MS + 15 * US, "cudaStreamSynchronize")
    assert after("--speedup", "kernel:k1=2", trace) == about(8)


def test_the_host_cannot_run_further_ahead_than_the_queue_holds(tmp_path):
    # The host needs 26 ms to launch 20 ms of kernels, and then works for 50 ms. With kernels ten times as slow, it
    # ends its launches only when 1,024 are left, which take 51 ms and so still hide its work.
    step = [Do("kernel", "", 5 * US)] * 4000 + [Do("work", "", 80 * MS), Do("sync_device")]
    folder = write_traces(tmp_path, [step], 1)
    unbounded = 4000 * 51 * US
    assert after("--speedup", "kind:compute=0.1", folder) == pytest.approx(
        unbounded - 1024 * 51 * US + 80 * MS, rel=0.01
    )


def reducing(delay_ms):
    return [
        Do("work", "load", delay_ms * MS),
        Do("kernel", "model", 4 * MS),
        *hand_over(7, COMM_STREAM, 1),
        Do("collective", "reduce", 2 * MS, COMM_STREAM),
        Do("sync_device"),
    ]


@pytest.fixture
def straggling(tmp_path):
    return write_traces(tmp_path / "ranks", [reducing(1), reducing(1), reducing(21)], 3, states_waits=False)


def test_a_collective_is_a_wait_for_the_last_rank_and_then_a_transfer(straggling):
    assert after("--speedup", "kind:comm=2", straggling) == about(26)
    assert after("--speedup", "module:model+rank:0-1=4", straggling) == about(27)
    assert after("--remove", "module:load+rank:2", straggling) == about(7)


def test_the_path_goes_through_the_slow_rank(straggling):
    found = answer("path", "--rank", "0", straggling)
    assert {name: found["rows"][0][name] for name in ("rank", "resource", "module", "critical_ns")} == {
        "rank": 2,
        "resource": "host",
        "module": "load",
        "critical_ns": about(21),
    }
    story = [(row["rank"], row["resource"]) for row in found["details"]["story"]]
    assert story == [(2, "host"), (2, "compute"), (0, "comm")]


def test_with_one_rank_a_collective_keeps_its_duration(straggling):
    found = answer("whatif", "--remove", "module:load", straggling / "rank0.json")
    assert found["rows"][0]["after_ns"] == about(26)
    assert any("could not be matched" in note for note in found["notes"])


def test_a_receive_waits_for_its_send(tmp_path):
    for rank, (work_ms, name) in enumerate([(8, "send"), (1, "recv"), (3, None)]):
        trace = Trace(tmp_path / f"{rank}.json", rank=rank)
        for step in range(3):
            start = step * 10 * MS
            trace.step(step, start, start + 10 * MS)
            trace.kernel(f"stage{rank}", start + 10 * US, start + work_ms * MS, trace.launch(start, start + 5 * US))
            if name:
                partner = {"Collective name": name, "Dst Rank" if rank == 0 else "Src Rank": 1 - rank}
                call = trace.launch(start + 6 * US, start + 11 * US)
                trace.kernel(
                    "ncclDevKernel_SendRecv", start + work_ms * MS + 1 * US, start + 9 * MS, call, args=partner
                )
                trace.launch(start + 20 * US, start + 9 * MS + 5 * US, "cudaDeviceSynchronize")
        trace.write()
    assert after("--rank", "1", "--speedup", "kernel:stage0=2", tmp_path) == about(6)
    assert after("--rank", "1", "--speedup", "kernel:stage1=2", tmp_path) == about(10)
