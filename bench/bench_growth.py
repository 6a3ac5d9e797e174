"""Ten times the devices, counters, threads or ranks must take about ten times as long, and not a hundred."""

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


def launched(number: int, at: int, thread: int = 1, stream: int = 7) -> list[dict[str, object]]:
    link, host = {"correlation": number + 1}, HOST | {"tid": thread}
    return [
        host | {"cat": "cpu_op", "name": "aten::mm", "ts": at + 1, "dur": 6},
        host | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": at + 2, "dur": 3, "args": link},
        {"ph": "X", "pid": 0, "tid": stream, "cat": "kernel", "name": "gemm", "ts": at + 6, "dur": 8, "args": link},
    ]


def write_lanes(count: int, path: Path) -> None:
    """Each step has a new thread and a new stream, a wait for the device, and a collective on the host."""
    events = list[dict[str, object]]()
    for step in range(count):
        at = 100 * step
        events += [
            HOST | {"cat": "user_annotation", "name": f"ProfilerStep#{step}", "ts": at, "dur": 100},
            *launched(2 * step, at),
            *launched(2 * step + 1, at + 10, 10 + step, 10 + step),
            HOST | {"cat": "cuda_runtime", "name": "cudaDeviceSynchronize", "ts": at + 18, "dur": 8},
            HOST | {"tid": 2, "cat": "user_annotation", "name": "gloo:all_reduce", "ts": at + 30, "dur": 60},
        ]
    path.write_text(json.dumps({"traceEvents": events}))


def write_stages(count: int, folder: Path) -> None:
    """A pipeline whose data passes from the last rank to the first, against the order in which ranks are replayed."""
    folder.mkdir()
    for rank in range(count):
        events = [HOST | {"cat": "user_annotation", "name": "ProfilerStep#0", "ts": 0, "dur": 2000}]
        for call in range(100):
            *host, kernel = launched(call, 20 * call)
            role, partner = ("send", rank - 1) if call % 2 else ("recv", rank + 1)
            link = {"correlation": call + 1, "Collective name": role, "Dst Rank": partner}
            events += [
                *host,
                kernel | ({"name": "ncclDevKernel_SendRecv", "args": link} if 0 <= partner < count else {}),
            ]
        (folder / f"{rank}.json").write_text(json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events}))


CASES: list[tuple[str, str, Callable[[int, Path], None], int]] = [
    ("devices", "summary", write_devices, 50),
    ("sampled counters", "metrics", write_samples, 1000),
    ("counters of ops", "ops", write_counts, 1000),
    ("threads, streams and steps", "whatif", write_lanes, 3000),
    ("stages of a pipeline", "whatif", write_stages, 200),
]


def run(bench: Bench) -> None:
    for what, command, write, few in CASES:
        paths = {count: cached(f"{write.__name__}-{count}.json", partial(write, count)) for count in (few, 10 * few)}
        small, large = bench.compare({f"{count} {what}": [OPLEDGER, command, path] for count, path in paths.items()})
        bench.under(f"Time of `{command}` for ten times the {what}", large.seconds / small.seconds, 20)
