"""Real Nsight Systems exports, against NVIDIA's own reports and against a second implementation."""

import csv
import json
import sqlite3
from contextlib import closing

import pytest

from support.cli import answer, assert_ledger, layers, rows, select, shared, totals

LEDGERS = [
    "a100_mnist_baseline",
    "a100_mnist_metrics_1s",
    "graph_smoke",
    "h100_2proc_nccl_before",
    "saxpy_mpi_2022",
    "tensorrt_layers",
    "transformer_fwd_bwd",
]
REPORTED = [*LEDGERS, "a100_mnist_metrics_full"]
LAYOUTS = ["a100_mnist_metrics_1s", "a100_mnist_generic_1s", "a100_mnist_both_1s"]
DIRECTIONS = {
    "[CUDA memcpy Host-to-Device]": "h2d",
    "[CUDA memcpy Device-to-Host]": "d2h",
    "[CUDA memcpy Device-to-Device]": "d2d",
    "[CUDA memset]": "fill",
}
MAIN_METRICS = {
    "SM Active": "sm_active",
    "SM Issue": "sm_issue",
    "Tensor Active": "tensor_active",
    "DRAM Read Throughput": "dram_read",
    "DRAM Write Throughput": "dram_write",
}


def capture(name):
    [path] = shared("traces/nsys").glob(f"{name}.sqlite*")
    return path


def report(name, kind):
    with shared(f"expected/nsys/{name}/cuda_gpu_{kind}_sum.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def times(row, count):
    return tuple(int(row[column]) for column in (count, "Total Time (ns)", "Min (ns)", "Max (ns)"))


def expected_means():
    means = json.loads(shared("expected/nsys/a100_mnist_metrics_1s/metric_means.json").read_text())
    names = (key.removeprefix("gpu0:") for key in means)
    return {MAIN_METRICS.get(name, name): figures for name, figures in zip(names, means.values(), strict=True)}


@pytest.mark.parametrize("name", LEDGERS)
def test_ledger(name):
    assert_ledger(name)


@pytest.mark.parametrize("name", REPORTED)
def test_kernels_equal_nvidias_report(name):
    ours = {
        row["name"]: tuple(row[column] for column in ("events", "device_ns", "min_ns", "max_ns", "median_ns"))
        for row in rows("kernels", capture(name))
        if row["kind"] != "copy" and not row["name"].startswith("CUDA graph")  # NVIDIA leaves out whole graphs
    }
    assert ours == {
        row["Name"]: (*times(row, "Instances"), int(float(row["Med (ns)"]))) for row in report(name, "kern")
    }


@pytest.mark.parametrize("name", [name for name in REPORTED if name != "saxpy_mpi_2022"])
def test_copies_equal_nvidias_reports(name):
    ours = {row["direction"]: row for row in rows("copies", capture(name))}
    each = rows("copies", "--raw", capture(name))
    assert set(ours) == {DIRECTIONS[row["Operation"]] for row in report(name, "mem_time")}
    for row in report(name, "mem_time"):
        total = ours[DIRECTIONS[row["Operation"]]]
        durations = [copy["device_ns"] for copy in each if copy["direction"] == total["direction"]]
        assert (total["events"], total["device_ns"], min(durations), max(durations)) == times(row, "Count")
    for row in report(name, "mem_size"):
        total = ours[DIRECTIONS[row["Operation"]]]
        sizes = [copy["bytes"] for copy in each if copy["direction"] == total["direction"]]
        expected = [float(row[f"{column} (MB)"]) * 1e6 for column in ("Total", "Min", "Max")]
        assert [total["bytes"], min(sizes), max(sizes)] == pytest.approx(expected, abs=500.01, rel=0)


@pytest.mark.parametrize("options", ["", "--by kernel", "--by op", "--by module", "--raw --limit 20000"])
def test_the_three_metric_layouts_give_identical_rows(options):
    first, *others = (rows("metrics", *options.split(), capture(name)) for name in LAYOUTS)
    assert first
    assert others == [first, first]


def test_metric_means():
    ours = {row["metric"]: row for row in rows("metrics", capture(LAYOUTS[0]))}
    assert len(ours) > len(MAIN_METRICS)
    for metric, expected in expected_means().items():
        assert ours[metric]["samples"] == expected["samples"], metric
        assert ours[metric]["mean"] == pytest.approx(expected["time_weighted_mean"], abs=5.1e-5), metric


def test_metric_means_by_kernel():
    path = capture(LAYOUTS[0])
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        short_names = dict(
            database.execute(
                "SELECT whole.value, short.value FROM CUPTI_ACTIVITY_KIND_KERNEL"
                " JOIN StringIds whole ON whole.id = demangledName JOIN StringIds short ON short.id = shortName"
            )
        )
    ours = rows("metrics", "--by", "kernel", path)
    for metric, expected in expected_means().items():
        # The expected means group by short name, so ours are merged by their weights.
        for group, mean in expected["overlap_weighted_mean_by_short_name"].items():
            parts = [r for r in ours if r["metric"] == metric and group in ("(all kernels)", short_names[r["kernel"]])]
            merged = sum(r["mean"] * r["device_ns"] for r in parts) / sum(r["device_ns"] for r in parts)
            assert merged == pytest.approx(mean, abs=5.1e-5), (metric, group)


def test_two_processes_are_two_ranks():
    assert select("rank", "summary", capture("h100_2proc_nccl_before")) == [0, 1]


def test_backward_kernels_land_under_the_hand_written_range():
    events = rows("kernels", "--raw", capture("transformer_fwd_bwd"))
    borrowed = [event for event in events if event["evidence"] == "time"]
    assert all(event["module"].endswith("/Backward") for event in borrowed)
    assert totals(borrowed, "phase", "device_ns")["backward"] > sum(event["device_ns"] for event in events) / 3


def test_the_suggested_step_range_folds_batches_together():
    path = capture("a100_mnist_baseline")
    assert any("--step-range 'Batch *'" in note for note in answer("summary", path)["notes"])
    folded, unfolded = layers("device_ns", "--step-range", "Batch *", path), layers("device_ns", path)
    assert len(folded) < len(unfolded) / 10
    assert sum(folded.values()) == sum(unfolded.values())
