"""The large Kineto trace: a real one repeated in time, or without ../shared a generated one of the same size."""

import itertools
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import SHARED, cached

COPIES = 31
SIZE = 307_000_000
LAYERS = 150
MAIN, AUTOGRAD = 4100, 4160
KERNEL = "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<float>, at::detail::Array<char*, 3> >"


def large_trace() -> Path:
    if SHARED.is_dir():
        return cached("large.json", tile)
    print("../shared is absent, so this uses a generated trace of the same size as the real one.")
    return cached("large-generated.json", generate)


def larger_trace() -> Path:
    """Ten times as long."""
    if SHARED.is_dir():
        return cached("larger.json", lambda path: tile(path, copies=10 * COPIES))
    return cached("larger-generated.json", lambda path: generate(path, 10 * SIZE))


def tile(path: Path, name: str = "a100_ddp_train", copies: int = COPIES) -> None:
    source = SHARED / f"traces/kineto/{name}.json.gz"
    subprocess.run([sys.executable, SHARED / "tools/tile_trace.py", source, str(copies), path], check=True)


def generate(path: Path, wanted: int = SIZE) -> None:
    with path.open("w") as out:
        size = out.write('{\n  "schemaVersion": 1,\n  "traceEvents": [')
        for step in itertools.count():
            size += out.write(("," if step else "") + ",".join(step_events(step)))
            if size >= wanted:
                break
        out.write("\n  ]\n}\n")


def step_events(step: int) -> Iterator[str]:
    """One training step: each layer runs one kernel forward, and later one backward."""
    start = 4_458_676_000_000 + step * LAYERS * 200
    yield span("user_annotation", f"ProfilerStep#{step}", MAIN, start, LAYERS * 200, "")
    for layer in range(LAYERS):
        seq = step * LAYERS + layer + 1
        forward, backward = start + layer * 100, start + (2 * LAYERS - 1 - layer) * 100
        yield span("python_function", f"nn.Module: Linear_{layer}", MAIN, forward + 1, 90, f'"Python id": {seq}')
        yield from op_events("aten::addmm", MAIN, forward + 10, seq, 0)
        node = "autograd::engine::evaluate_function: AddmmBackward0"
        yield span("cpu_op", node, AUTOGRAD, backward + 1, 90, f'"Sequence number": {seq}, "Fwd thread id": 1')
        yield from op_events("AddmmBackward0", AUTOGRAD, backward + 10, seq, 1)


def op_events(name: str, tid: int, ts: int, seq: int, backward: int) -> Iterator[str]:
    link = 2 * seq + backward
    ids = f'"External id": {link}, "correlation": {link}'
    yield span("cpu_op", name, tid, ts, 70, f'"Sequence number": {seq}, "Fwd thread id": {backward}')
    yield span("cpu_op", "aten::empty", tid, ts + 2, 3, f'"External id": {link}, "Input Dims": [[64, 512], [], []]')
    yield span("cuda_runtime", "cudaLaunchKernel", tid, ts + 20, 9, f'{ids}, "cbid": 211')
    grid = '"registers per thread": 32, "shared memory": 0, "grid": [128, 1, 1], "block": [256, 1, 1]'
    yield span(
        "kernel", KERNEL.format(link % 20), 7, ts + 40, 30 + link % 50, f'{ids}, "device": 0, "stream": 7, {grid}'
    )
    for phase, row, at in (("s", tid, ts + 20), ("f", 7, ts + 40)):
        where = f'"pid": {MAIN}, "tid": {row}, "ts": {at}.125'
        yield f'\n  {{\n    "ph": "{phase}", "id": {link}, {where},\n    "cat": "ac2g", "name": "ac2g"\n  }}'


def span(cat: str, name: str, tid: int, ts: int, dur: int, args: str) -> str:
    pid = 0 if cat == "kernel" else MAIN
    return (
        f'\n  {{\n    "ph": "X", "cat": "{cat}", "name": "{name}", "pid": {pid}, "tid": {tid},'
        f'\n    "ts": {ts}.125, "dur": {dur}.000,\n    "args": {{\n      {args}\n    }}\n  }}'
    )
