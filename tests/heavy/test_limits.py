"""A million of everything. Anything quadratic or recursive would not come back."""

import pytest

from support.cli import anomalies, rows, run, select, totals

MILLION = 1_000_000


def write(path, events):
    path.write_text('{"traceEvents": [' + ",\n".join(events) + "]}")
    return path


def event(cat, name, ts, dur, tid=1, args=""):
    return f'{{"ph":"X","cat":"{cat}","name":"{name}","pid":9,"tid":{tid},"ts":{ts},"dur":{dur},"args":{{{args}}}}}'


def kernel(name, ts, correlation, device=0):
    return event("kernel", name, ts, 1, args=f'"device":{device},"stream":7,"correlation":{correlation}')


def launch(ts, correlation, tid=1):
    return event("cuda_runtime", "cudaGraphLaunch", ts, 0.5, tid, f'"correlation":{correlation}')


@pytest.mark.parametrize("cat", ["cpu_op", "user_annotation"])
def test_nested_spans(tmp_path, cat):
    nested = [event(cat, "deep", 10 + i, 2 * (MILLION - i)) for i in range(MILLION)]
    path = write(tmp_path / "t.json", [*nested, kernel("k", 1, 0), launch(MILLION + 9, 5), kernel("k", 3 * MILLION, 5)])
    assert select("events span_ns", "summary", path) == [(2, 3 * MILLION * 1000)]
    assert ("long_path" in anomalies(path)) == (cat == "user_annotation")
    assert "Next" in run("layers", path).stdout


def test_threads(tmp_path):
    path = write(tmp_path / "t.json", [event("cpu_op", "op", i, 1, tid=i) for i in range(MILLION)])
    assert select("calls", "ops", path) == [MILLION]
    assert select("host_ns", "summary", path) == [MILLION * 1000]


def test_kernels_on_one_correlation_id(tmp_path):
    path = write(tmp_path / "t.json", [launch(1, 5), *(kernel("k", 2 + 2 * i, 5) for i in range(MILLION))])
    assert select("events unlinked_ns", "summary", "--infer", path) == [(MILLION, 0)]


def test_launches_on_one_correlation_id(tmp_path):
    path = write(
        tmp_path / "t.json", [e for i in range(MILLION // 2) for e in (launch(2 * i, 5), kernel("k", 2 * i + 1, 5))]
    )
    assert totals(rows("idle", path), "cause", "gaps") == {"host": MILLION // 2 - 1}


def test_distinct_names(tmp_path):
    path = write(tmp_path / "t.json", [kernel(f"k{i}", 1 + i, 0) for i in range(MILLION)])
    assert select("events", "summary", path) == [MILLION]
    assert select("name", "kernels", "--limit", 2, path) == ["k0", "k1"]


def test_steps(tmp_path):
    count = MILLION // 4
    steps = [event("user_annotation", f"ProfilerStep#{i}", 10 * i, 9) for i in range(count)]
    work = [e for i in range(count) for e in (launch(10 * i + 1, i + 1), kernel("k", 10 * i + 3, i + 1))]
    assert select("events", "summary", write(tmp_path / "t.json", steps + work)) == [count]


def test_devices_past_the_limit_are_refused(tmp_path):
    path = write(tmp_path / "t.json", [kernel("k", 1, 0, device=i) for i in range(MILLION)])
    assert "devices" in run("summary", path, status=1).stderr


def test_deep_json_and_a_long_name(tmp_path):
    deep = event("cpu_op", "x" * (2 << 20), 1, 1, args='"deep":' + "[" * MILLION + "]" * MILLION)
    path = write(tmp_path / "t.json", [deep])
    assert [len(name) for name in select("op", "ops", path)] == [1 << 20]
    assert anomalies(path) == {"long_name": 1}
