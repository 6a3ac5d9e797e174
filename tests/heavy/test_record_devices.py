"""The recorder's back ends, for real: OpenCL on PoCL, PAPI, and CUDA where there is a GPU."""

import pytest

from support.cli import anomalies, answer, layers, rows, select
from support.programs import build, execute


@pytest.fixture(scope="module")
def pocl(tmp_path_factory):
    """PoCL's environment. Its compiler keeps memory to the end, which is no leak of ours."""
    return {"POCL_CACHE_DIR": str(tmp_path_factory.mktemp("pocl")), "ASAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture(scope="module")
def model(tmp_path_factory, pocl):
    path = tmp_path_factory.mktemp("model") / "model.opl"
    execute(build("examples/opencl_model.c", "-lOpenCL"), path, env=pocl)
    return path


def test_opencl_kernels_belong_to_their_layers(model):
    a_step = {
        ("input", "forward"): 2,
        ("model/fc1", "forward"): 2,
        ("model/fc2", "forward"): 2,
        ("model/head", "forward"): 1,
        ("loss", "forward"): 2,
        ("model/head", "backward"): 2,
        ("model/fc2", "backward"): 3,
        ("model/fc1", "backward"): 2,
        ("(optimizer)", "optimizer"): 3,
    }
    assert layers("events", model) == {key: 5 * events for key, events in a_step.items()}
    assert select("step events", "steps", model) == [(step, 19) for step in range(5)]
    assert sum(layers("wall_ns", model).values()) == select("span_ns", "summary", model)[0]
    assert anomalies(model) == {}


def test_opencl_copies_have_a_lifecycle(model):
    assert set(select("direction events bytes", "copies", model)) == {
        ("h2d", 10, 5 * 4 * 64 * (256 + 16)),
        ("d2h", 5, 5 * 4 * 64 * 16),
    }
    for received, start, end in select("received_ns start_ns end_ns", "copies", "--raw", model):
        assert received <= start <= end


def test_opencl_timer_never_waits_for_the_device(tmp_path, pocl):
    path = tmp_path / "run.opl"
    execute(build("opencl_events.c", "-lOpenCL"), path, env=pocl)
    (held,) = [row for row in rows("copies", "--raw", path) if row["complete"]]
    assert held["bytes"] == 4096 and held["start_ns"] - held["received_ns"] >= 45_000_000
    assert sum(anomalies(path).values()) == 1


def test_papi_counts_each_thread_and_nested_op_in_overlapping_captures(tmp_path):
    outer, inner = tmp_path / "outer.opl", tmp_path / "inner.opl"
    events = "perf::TASK-CLOCK,NO_SUCH_EVENT,perf::PAGE-FAULTS"
    execute(build("counters.c"), "papi", events, outer, "perf::MINOR-FAULTS,perf::TASK-CLOCK", inner)
    report = answer("ops", outer)
    notes = "\n".join(report["notes"])
    assert "'NO_SUCH_EVENT' is left out" in notes and "not installed" not in notes
    if "'perf::TASK-CLOCK' is left out" in notes:
        pytest.skip("PAPI cannot count here")
    for row in report["rows"]:
        assert row["perf::TASK-CLOCK"] > 0 and "NO_SUCH_EVENT" not in row and "papi-uncounted" not in row
    assert {row["op"]: row["perf::PAGE-FAULTS"] // 1000 for row in report["rows"]} == {
        **{"parent": 4, "child": 2, "second child": 1},
        **{"worker": 2, "waiting": 0, "forking": 0, "after fork": 1},
    }
    assert [(row["op"], row["perf::MINOR-FAULTS"] // 1000) for row in rows("ops", inner)] == [("child", 2)]


def test_cuda_timer_on_a_gpu(tmp_path):
    path = tmp_path / "run.opl"
    execute(build("cuda_fills.c"), path)
    assert dict(select("op events", "ops", path)) == {"zero": 4, "into a graph": 0}
    for received, start, end in select("received_ns start_ns end_ns", "copies", "--raw", path):
        assert received <= start < end
