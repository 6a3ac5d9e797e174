"""`opledger metrics`: sampled counters from Nsight exports and from trace JSON."""

import pytest

from support.cli import anomalies, answer, rows, run, select
from support.kineto import microseconds
from support.nsys import Export


@pytest.fixture
def export(tmp_path):
    return Export(tmp_path / "run.sqlite")


@pytest.fixture
def sampled(export):
    """Two modules, and a sample every 100 ns."""
    export.samples("SM Active", {1000: 10, 1100: 50, 1200: 90, 1300: 20, 1400: 0})
    export.range("encoder", 0, 100)
    export.range("aten::mm, seq = 1", 10, 40)
    export.kernel("gemm", 1050, 1250, export.launch(20, 30))
    export.range("head", 100, 200)
    export.range("aten::relu, seq = 2", 110, 170)
    export.kernel("relu", 1260, 1270, export.launch(120, 130))
    export.kernel("relu", 1290, 1320, export.launch(140, 150))
    export.copy(1, 1330, 1400, export.launch(180, 190, "cudaMemcpyAsync_v3020"))
    return export


def test_the_mean_is_weighted_by_time_and_the_last_sample_has_no_weight(export):
    export.samples("SM Active", {-100: 10, 0: 40, 100: 70, 700: 100})
    [row] = rows("metrics", export)
    assert list(row) == ["rank", "device", "metric", "samples", "mean", "min", "max", "unit", "period_ns", "trend"]
    assert list(row.values())[:-1] == [0, 0, "sm_active", 4, 58.75, 10, 100, "%", 100]


def test_one_sample_has_no_mean(export):
    export.samples("SM Active", {10: 40})
    assert select("samples mean period_ns", "metrics", export) == [(1, None, None)]


def test_the_trend_follows_the_values(export):
    export.samples("SM Active", {0: 0, 4000: 80, 8000: 0})
    [trend] = select("trend", "metrics", export)
    assert trend == "▁" * (len(trend) // 2) + "█" * (len(trend) // 2)
    assert "▁█" in run("metrics", export).stdout


def test_raw_samples_hold_until_the_next_whatever_the_row_order(export):
    export.samples("SM Issue", {250: 3, -50: 1, 100: 2})
    expected = [(0, 0, "sm_issue", -50, 100, 1), (0, 0, "sm_issue", 100, 250, 2), (0, 0, "sm_issue", 250, None, 3)]
    columns = "rank device metric start_ns end_ns value"
    assert select(columns, "metrics", "--raw", export) == expected
    assert select(columns, "metrics", "--raw", "--limit", 2, export) == expected[:2]


SPELLINGS = {
    "SM Active": "sm_active",
    "SMs Active": "sm_active",
    "SMs Active [Throughput %]": "sm_active",
    "sm active": "sm_active",
    "SM Issue [Throughput %]": "sm_issue",
    "Tensor Active": "tensor_active",
    "Tensor Active / FP16 Active": "tensor_active",
    "DRAM Read Throughput": "dram_read",
    "DRAM Read Bandwidth [Throughput %]": "dram_read",
    "DRAM Write Throughput": "dram_write",
    "DRAM Write Bandwidth": "dram_write",
    "GR Active": "GR Active",
    "Vertex/Tess/Geometry Warps In Flight": "Vertex/Tess/Geometry Warps In Flight",
    "Compute Warps in Flight [Avg]": "Compute Warps in Flight [Avg]",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_names_are_the_same_in_both_layouts(export, tmp_path, spelling):
    export.samples(spelling, {0: 30, 100: 0})
    old = Export(tmp_path / "old.sqlite")
    old.generic_samples({0: {spelling: 30}, 100: {spelling: 0}})
    assert select("metric mean", "metrics", export) == [(SPELLINGS[spelling], 30)]
    assert rows("metrics", old) == rows("metrics", export)


def test_a_file_with_both_layouts_is_read_once(export):
    export.samples("SM Active", {0: 30, 100: 0})
    export.generic_samples({0: {"SM Active": 30}, 100: {"SM Active": 0}})
    assert select("samples mean", "metrics", export) == [(2, 30)]


def test_generic_events_of_other_sources_are_not_metrics(export):
    export.generic_samples({0: {"SM Active": 30}, 100: {"SM Active": 0}})
    export.generic_samples({50: {"SM Active": 99, "Packets": 7}}, source="Network")
    assert select("metric samples mean", "metrics", export) == [("sm_active", 2, 30)]


def test_metric_ids_are_per_gpu(export):
    export.samples("SM Active", {0: 30, 100: 0}, gpu=0)
    export.samples("SM Issue", {0: 5, 100: 0}, gpu=1)
    export.samples("SM Active", {0: 70, 100: 0}, gpu=1)
    expected = [(0, "sm_active", 30), (1, "sm_active", 70), (1, "sm_issue", 5)]
    assert select("device metric mean", "metrics", export) == expected


def test_kernels_take_the_samples_of_their_physical_gpu(export):
    for gpu, pid, value in ((0, 300, 30), (1, 200, 70)):
        export.add("TARGET_INFO_CUDA_DEVICE", gpuId=gpu, cudaId=0, pid=pid)
        export.samples("SM Active", {0: value, 100: 0}, gpu=gpu)
        export.kernel("gemm", 10, 20, pid=pid, device=0)
    assert select("rank device mean", "metrics", export) == [(0, 1, 70), (1, 0, 30)]
    assert select("rank device mean", "metrics", "--by", "kernel", export) == [(0, 1, 70), (1, 0, 30)]
    assert select("rank device mean", "metrics", "--rank", 1, export) == [(1, 0, 30)]


def test_a_wrapped_clock_rate_is_unwrapped(export):
    export.samples("GPC Clock Frequency", {0: 2_400_000_000 - 2**32, 100: 0})
    assert select("mean", "metrics", export) == [2_400_000_000]


@pytest.mark.parametrize(
    ("by", "long", "short"),
    [("kernel", "gemm", "relu"), ("op", "aten::mm", "aten::relu"), ("module", "encoder", "head")],
)
def test_groups_are_weighted_by_overlap_with_their_kernels(sampled, by, long, short):
    columns = f"rank device {by} metric samples mean events device_ns shorter_than_period"
    assert select(columns, "metrics", "--by", by, sampled) == [
        (0, 0, long, "sm_active", 3, 50, 1, 200, False),
        (0, 0, short, "sm_active", 2, 55, 2, 40, True),
    ]
    assert short in run("metrics", "--by", by, sampled).stdout


def test_a_filter_picks_the_kernels_that_weigh(sampled):
    assert select("kernel mean", "metrics", "--by", "kernel", "--module", "head", sampled) == [("relu", 55)]


def test_time_outside_the_samples_has_no_weight(export):
    export.samples("SM Active", {100: 40, 200: 99})
    export.kernel("partly", 150, 400)
    export.kernel("after", 500, 510)
    assert select("kernel samples mean", "metrics", "--by", "kernel", export) == [("partly", 1, 40), ("after", 0, None)]


@pytest.mark.parametrize("options", [(), ("--raw",), ("--by", "kernel")])
def test_a_file_without_metrics_says_how_to_record_them(export, options):
    export.kernel("gemm", 10, 20)
    told = answer("metrics", *options, export)
    assert told["rows"] == []
    assert any("--gpu-metrics-devices" in note for note in told["notes"])


@pytest.mark.parametrize("change", [{"value": None}, {"value": "high"}, {"timestamp": None}, {"metricId": 9}], ids=str)
def test_a_damaged_sample_is_left_out_and_told(export, change):
    export.samples("SM Active", {0: 30, 50: 99, 100: 0})[1].update(change)
    told = answer("metrics", export)
    assert [(row["samples"], row["mean"]) for row in told["rows"]] == [(2, 30)]
    assert any("sample" in note for note in told["notes"])


@pytest.mark.parametrize("data", ['{"SM Active": "n/a"}', '{"SM Act', "", None])
def test_damaged_sample_json_is_left_out(export, data):
    export.generic_samples({time: {"SM Active": 30} for time in (0, 50, 100)})[1]["data"] = data
    assert select("samples mean", "metrics", export) == [(2, 30)]


def test_raw_and_by_exclude_each_other(sampled):
    assert "--raw" in run("metrics", "--raw", "--by", "kernel", sampled, status=2).stderr


def counter(trace, name, time, **values):
    trace.event(ph="C", name=name, pid=0, tid=0, ts=microseconds(time), args=values)


def test_counter_events_are_named_by_event_and_argument(trace):
    trace.kernel("gemm", 10, 20)
    for time in (0, 100):
        counter(trace, "Power", time, value=250.5)
        counter(trace, "Clock", time, Clock=1400)
        counter(trace, "Memory", time, used=3, free=5, label="text")
    expected = {"Power": 250.5, "Clock": 1400, "Memory/used": 3, "Memory/free": 5}
    assert dict(select("metric mean", "metrics", trace)) == expected
    assert "unknown_category" not in anomalies(trace)


def test_counter_events_take_the_same_path(trace):
    trace.kernel("gemm", 1050, 1250)
    for time, value in {1200: 90, 1000: 10, 1100: 50, 1400: 0}.items():
        counter(trace, "Load", time, value=value)
    assert select("device samples mean", "metrics", trace) == [(0, 4, 60)]
    assert select("kernel samples mean", "metrics", "--by", "kernel", trace) == [("gemm", 3, 50)]
    assert select("start_ns end_ns value", "metrics", "--raw", "--limit", 1, trace) == [(1000, 1100, 10)]
    assert select("events span_ns", "summary", trace) == [(1, 200)]


def test_counter_events_do_not_depend_on_threads(trace):
    trace.kernel("gemm", 10, 20)
    for time in range(300):
        counter(trace, f"Series{time % 7}", 10 * time, value=time)
    split = rows("metrics", "--raw", "--threads", 3, trace, env={"OPLEDGER_BLOCK_BYTES": "512"})
    assert len(split) == 300
    assert split == rows("metrics", "--raw", "--threads", 1, trace)
