"""Real captures of AMD's profilers, against figures that were worked out apart from opledger."""

from support.cli import anomalies, rows, select, shared, totals


def test_json_of_kernels_alone():
    path = shared("traces/rocprof/rocprofv3_908_results.json.gz")
    assert select("device events device_ns", "summary", path) == [(0, 43_915, 4_441_741_378)]


def test_csv_folder_with_graphs():
    folder = shared("traces/rocprof/csv_prefill")
    assert select("events device_ns", "summary", folder) == [(1128, 66_066_571)]
    assert totals(rows("ops", folder), "op", "events") == {"(graph replay)": 1123, "(no op)": 1, "(no launch)": 4}


def test_rpd():
    path = shared("traces/rocprof/matmul.rpd")
    assert totals(rows("kernels", path), "kind", "events device_ns") == {
        "compute": (29, 26_399_795),
        "copy": (56, 157_512_821 + 5440),
    }
    assert totals(rows("copies", path), "direction", "events") == {"h2d": 2, "d2h": 53, "fill": 1}
    assert "no_launch" not in anomalies(path)
