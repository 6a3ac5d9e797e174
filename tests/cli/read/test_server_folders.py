"""A server's folder also holds traces of its front end and of its graph captures. Those are no ranks."""

import pytest

from support.cli import anomalies, answer, rows, select, shared
from support.kineto import Trace

FRONT_END = "host_50.async_llm.1700.pt.trace.json.gz"


def worker(path, rank, *, origin=10**6):
    path.parent.mkdir(exist_ok=True)
    trace = Trace(path, rank=rank, origin=origin)
    trace.kernel("ncclKernel_AllReduce", 100 + 500 * rank, 1000, trace.launch(10, 20))
    trace.write()
    return trace


def front_end(path):
    trace = Trace(path)
    trace.op("aten::tolist", 0, 30)
    return trace.write()


def graph_capture(path):
    trace = worker(path, 0, origin=1000)
    trace.range("capture_32_DECODE", 2000, 3000)
    trace.launch(2100, 2200, "cudaStreamBeginCapture")
    trace.launch(2800, 2900, "cudaStreamEndCapture")
    trace.write()
    return trace


@pytest.fixture
def served(tmp_path):
    for rank in range(2):
        worker(tmp_path / f"dp0_pp0_tp{rank}_rank{rank}.pt.trace.json", rank)
    return tmp_path


@pytest.mark.parametrize(
    "name",
    [
        "capture_traces/bs_32_rank0.json.gz",
        "graph_capture_profile/CudaGraphRunner_bs_8_rank0.json.gz",
        "graph_capture_rank_0.pt.trace.json",
    ],
)
def test_side_files_are_left_out_and_named(served, name):
    expected = rows("ranks", served)
    worker(served / name, 0, origin=1000)
    front_end(served / FRONT_END)
    assert [(row["rank"], row["wait_ns"]) for row in expected] == [(0, 500), (1, 0)]
    for paths in ([served], sorted(served.iterdir())):
        document = answer("ranks", *paths)
        assert document["rows"] == expected
        assert all(any(each in note for note in document["notes"]) for each in (name, FRONT_END))
    assert anomalies(served) == {"not_a_rank": 2}


@pytest.mark.parametrize("name", ["a_first.json", "z_last.json"])
def test_a_graph_capture_is_known_under_any_name(served, name):
    expected = rows("summary", served), rows("kernels", "--raw", served)
    graph_capture(served / name)
    assert (rows("summary", served), rows("kernels", "--raw", served)) == expected
    assert anomalies(served) == {"not_a_rank": 1}
    assert anomalies(served / name) == {"graph_capture": 1}


def test_a_trace_that_captures_and_then_serves_is_a_rank(served):
    trace = graph_capture(served / "dp0_pp0_tp0_rank0.pt.trace.json")
    trace.range("execute_context_0(0)_generation_8(8)", 0, 1500)
    trace.write()
    assert select("rank", "summary", served) == [0, 1]


def test_side_files_are_read_when_there_is_nothing_better(tmp_path):
    (tmp_path / "profiler_out_0.txt").write_text("Name  Self CPU %")
    (tmp_path / "config.json").write_text('{"tensor_parallel_size": 2}')
    front_end(tmp_path / FRONT_END)
    assert select("op", "ops", tmp_path) == ["aten::tolist"]
    for rank in range(2):
        worker(tmp_path / "capture_traces" / f"bs_32_rank{rank}.json", rank)
    assert select("rank events", "summary", tmp_path) == [(0, 1), (1, 1)]


def test_a_real_graph_capture_is_no_step_of_serving():
    assert anomalies(shared("traces/serving"))["not_a_rank"] == 1
