"""Ten times the devices, or the names of counters, must take about ten times as long, and not a hundred."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import OPLEDGER, Bench, cached

HOST = {"ph": "X", "pid": 99_999, "tid": 1}


def write_devices(count: int, path: Path) -> None:
    """One thread feeds each device in turn, so every device is idle while it serves all the others."""
    steps, layers, events = 4, 4, list[dict[str, object]]()
    for step in range(steps):
        length = count * layers * 20
        events.append(
            HOST | {"cat": "user_annotation", "name": f"ProfilerStep#{step}", "ts": step * length, "dur": length}
        )
    for call in range(steps * count * layers):
        at, device, link = 20 * call, call // layers % count, {"correlation": call + 1}
        events += [
            HOST | {"cat": "python_function", "name": f"nn.Module: Linear_{call % layers}", "ts": at, "dur": 15},
            HOST | {"cat": "cpu_op", "name": "aten::mm", "ts": at + 1, "dur": 10},
            HOST | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": at + 2, "dur": 3, "args": link},
            {
                "ph": "X",
                "pid": device,
                "tid": 7,
                "cat": "kernel",
                "name": "gemm",
                "ts": at + 6,
                "dur": 10,
                "args": link,
            },
        ]
    path.write_text(json.dumps({"traceEvents": events}))


def write_samples(count: int, path: Path) -> None:
    samples = [
        {"ph": "C", "name": f"counter_{number}", "pid": 0, "ts": time, "args": {"value": time}}
        for number in range(count)
        for time in range(10)
    ]
    path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": samples}))


def write_counts(count: int, path: Path) -> None:
    counts = {f"counter_{number}": {"count": 1} for number in range(count)}
    calls = [{"Name": {"string": f"op{op}"}, "Duration (us)": {"microseconds": 3}, **counts} for op in range(10)]
    path.write_text(json.dumps({"calls": calls}))


CASES: list[tuple[str, str, Callable[[int, Path], None], int]] = [
    ("devices", "summary", write_devices, 50),
    ("sampled counters", "metrics", write_samples, 1000),
    ("counters of ops", "ops", write_counts, 1000),
]


def run(bench: Bench) -> None:
    for what, command, write, few in CASES:
        paths = {count: cached(f"{write.__name__}-{count}.json", partial(write, count)) for count in (few, 10 * few)}
        small, large = bench.compare({f"{count} {what}": [OPLEDGER, command, path] for count, path in paths.items()})
        bench.under(f"Time of `{command}` for ten times the {what}", large.seconds / small.seconds, 20)
