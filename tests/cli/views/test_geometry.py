"""Each kernel's grid, block, registers, shared memory and occupancy, and grids too small for the device."""

import sqlite3

import pytest

from support.cli import answer, rows, run, select, shared

COLUMNS = "grid block registers shared_bytes occupancy"


def launched(grid, block=(128, 1, 1)):
    sizes = {"grid": list(grid), "block": list(block)}
    return sizes | {"registers per thread": 90, "shared memory": 49152, "est. achieved occupancy %": 25}


@pytest.fixture
def trace(trace):
    properties = {"name": "", "numSms": 132, "computeMajor": 9, "computeMinor": 0, "totalGlobalMem": 85017493504}
    trace.header["deviceProperties"] = [{"id": 0} | properties]
    trace.op("aten::mm", 0, 90, shapes=[[4096, 4096]] * 2, args={"Input type": ["c10::BFloat16"] * 2})
    trace.kernel("narrow", 100, 900_100, trace.launch(10, 20), args=launched((11, 3, 1)))
    trace.kernel("rounded", 1_000_000, 1_100_000, trace.launch(110, 120), args=launched((128, 1, 1)))
    trace.kernel("ncclKernel_AllReduce", 1_200_000, 1_200_100, trace.launch(130, 140), args=launched((2, 1, 1)))
    trace.kernel("untold", 1_300_000, 1_300_100, trace.launch(150, 160))
    return trace


EXPECTED = [
    *((grid, "128, 1, 1", 90, 49152, 0.25) for grid in ("11, 3, 1", "128, 1, 1", "2, 1, 1")),
    (None,) * 5,
]


def test_raw_rows_sql_and_exports_keep_the_geometry(trace, tmp_path):
    assert select(COLUMNS, "kernels", "--raw", trace) == EXPECTED
    query = f"SELECT {COLUMNS.replace(' ', ', ')} FROM events ORDER BY start_ns"
    assert select(COLUMNS, "sql", query, trace) == EXPECTED
    for form in ("sqlite", "chrome", "perfetto"):
        run("export", "--to", form, "-o", tmp_path / form, trace)
    assert sqlite3.connect(tmp_path / "sqlite").execute(query).fetchall() == EXPECTED
    assert select(COLUMNS, "kernels", "--raw", tmp_path / "chrome") == EXPECTED
    assert rows("roofline", tmp_path / "chrome") == rows("roofline", trace)
    assert b"11, 3, 1" in (tmp_path / "perfetto").read_bytes()


def test_a_grid_too_small_for_the_device_is_named(trace, tmp_path):
    assert select("small_grid", "kernels", "--raw", trace) == [True, False, False, None]
    run("digest", "-o", tmp_path / "run.opld", trace)
    for path in (trace, tmp_path / "run.opld"):
        assert [row["name"] for row in rows("kernels", path) if row["small_grid_ns"]] == ["narrow"]
        assert "narrow, has blocks for 25% of" in " ".join(run("kernels", path).stdout.split())
        assert select("remark", "roofline", path) == ["small grid"]


def test_without_the_devices_size_no_grid_is_called_small(trace):
    trace.header["deviceProperties"] = []
    assert select("small_grid", "kernels", "--raw", trace) == [None] * 4
    assert answer("kernels", trace)["headline"]["small_grids"] is None


@pytest.mark.parametrize(
    ("call", "of_kernel", "grid"),
    [
        ("hipLaunchKernel", None, "1024, 1, 1"),
        ("hipExtModuleLaunchKernel", None, "4, 1, 1"),
        ("hipExtModuleLaunchKernel", [1024, 1, 1], "4, 1, 1"),
        ("hipExtModuleLaunchKernel", [4, 1, 1], "4, 1, 1"),
    ],
)
def test_rocm_puts_the_grid_on_the_launch_and_may_count_it_in_threads(trace, call, of_kernel, grid):
    launch = trace.launch(200, 210, call, args={"grid": [1024, 1, 1], "block": [256, 1, 1]})
    trace.kernel("Cijk", 2_000_000, 2_000_100, launch, args=of_kernel and {"grid": of_kernel, "block": [256, 1, 1]})
    assert select("grid", "kernels", "--raw", trace)[-1] == grid


@pytest.mark.parametrize("grid", [[], [0, 0, 0], [-1, 1, 1], "[", "wide", None, [1e30, 1, 1], {"x": 1}])
def test_a_grid_that_makes_no_sense_is_unknown(trace, grid):
    trace.kernel("odd", 2_000_000, 2_000_100, args={"grid": grid, "block": grid, "registers per thread": grid})
    assert select("grid block registers small_grid", "kernels", "--raw", trace)[-1] == (None,) * 4


def test_a_real_nsight_export_has_geometry():
    path = next(shared("traces/nsys").glob("a100_mnist_metrics_1s*"))
    kernels = [row for row in rows("kernels", "--raw", path) if row["kind"] == "compute"]
    assert all(row["grid"] and row["block"] and row["registers"] for row in kernels)
    assert {row["small_grid"] for row in kernels} == {True, False}
