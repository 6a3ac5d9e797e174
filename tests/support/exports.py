"""Small runs from each source, and ways to export them."""

import sqlite3
from contextlib import closing

from support import ascend, nsys
from support.cli import run
from support.kineto import AUTOGRAD, MAIN, PID, Trace, microseconds
from support.scenarios import recording

SOURCES = ("kineto", "nsight", "ascend", "recording")
HOSTILE = (
    "'); DROP TABLE events; --",
    '=HYPERLINK("x")',
    "+1",
    "-1",
    "@SUM(A1)",
    'a"b\\c;d\ne\x1b[2J é',
    "</script><img src=x onerror=alert(1)>",
)


def training(trace):
    """Steps 1 and 2, of 1000 ns each, from time 0. In each, two kernels of one stream overlap."""
    for step, at in ((1, 0), (2, 1000)):
        trace.step(step, at, at + 1000)
        trace.module("Net_0", at + 10, at + 400)
        trace.module("Linear_0", at + 20, at + 200)
        mm = trace.op("aten::mm", at + 30, at + 100, seq=step, shapes=[[2, 3], [3, 4]])
        trace.kernel("gemm", at + 100, at + 300, trace.launch(at + 40, at + 50))
        trace.op("aten::relu", at + 250, at + 300)
        trace.kernel("relu", at + 280, at + 340, trace.launch(at + 260, at + 270))
        trace.backward("MmBackward0", at + 500, at + 700, seq=step, arrow=mm)
        trace.kernel("gemm_grad", at + 540, at + 740, trace.launch(at + 520, at + 530, tid=AUTOGRAD))
        trace.range("Optimizer.step#SGD.step", at + 800, at + 900)
        trace.op("aten::copy_", at + 810, at + 890)
        trace.copy("HtoD", at + 850, at + 880, trace.launch(at + 820, at + 830, "cudaMemcpyAsync"), size=64, stream=8)
        memory = {"Addr": step, "Bytes": 96, "Total Allocated": 96 * step, "Device Type": 1, "Device Id": 0}
        trace.event(
            ph="i", cat="cpu_instant_event", name="[memory]", pid=PID, tid=MAIN, ts=microseconds(at + 60), args=memory
        )
    return trace


def hostile(trace):
    """A module and a kernel for each name in HOSTILE."""
    for number, name in enumerate(HOSTILE):
        at = 100 * number
        trace.module(name, at, at + 90)
        trace.kernel(name, at + 30, at + 60, trace.launch(at + 10, at + 20))
    return trace


def tangled(trace, chance):
    """Ranges, ops, frames and kernels that cross each other, on threads and streams with awkward numbers."""
    for tid in (MAIN, 0, MAIN + 2**32, "worker", "other worker"):
        for number in range(12):
            at = chance.randrange(1, 3000)
            trace.range(f"range {number}", at, at + chance.randrange(600), tid=tid)
            trace.frame(f"model.py({number}): call", at + 7, at + chance.randrange(7, 900), tid=tid)
            op = trace.op("aten::mm", at + 10, at + chance.randrange(40, 400), tid=tid)
            launch = trace.launch(at + 20, at + chance.randrange(30, 300), tid=tid)
            stream, device = chance.choice([0, 7, 7 + 2**32, -1]), chance.randrange(2)
            trace.kernel("gemm", at + 400, at + chance.randrange(401, 900), launch, stream=stream, device=device)
            trace.backward("MmBackward0", at + 4000, at + 4200, arrow=op)
            trace.kernel("gemm_grad", at + 4300, at + 4400, trace.launch(at + 4010, at + 4020, tid=AUTOGRAD))
    return trace


def two_ranks(folder, epochs=(0, 0)):
    """A folder of two traces with the same pids, devices and correlation ids. Rank 1 has one more kernel."""
    folder = folder / "ranks"
    folder.mkdir()
    first, second = (training(Trace(folder / f"{name}.json", rank=rank)) for rank, name in enumerate("ab"))
    second.kernel("extra", 1950, 1990, second.launch(1920, 1930))
    for each, epoch in zip((first, second), epochs, strict=True):
        each.header["baseTimeNanoseconds"] = epoch
        each.write()
    return folder


def _nsight(path):
    made = nsys.Export(path)
    made.samples("SM Active", {0: 10, 100: 50, 200: 0})
    made.range("encoder", 0, 100)
    made.range("aten::mm, seq = 1", 10, 40)
    made.kernel("gemm", 50, 150, made.launch(20, 30))
    made.range("head", 100, 200)
    made.copy(1, 195, 260, made.launch(180, 190, "cudaMemcpyAsync_v3020"), size=8)
    made.kernel("orphan", 300, 320)
    return made


def _ascend(path):
    made = ascend.Database(path)
    made.step(1, 0, 1000)
    made.module("Linear_0", 5, 100)
    made.kernel("MatMul", 50, 90, made.launch(40, 45, op=made.op("aclnnMm", 10, 30)))
    made.module("ReLU_0", 200, 300)
    made.kernel("Relu", 260, 290, made.launch(240, 245, op=made.op("aclnnRelu", 210, 230)))
    return made


def source(name, folder):
    """One of SOURCES, as something to use as a path."""
    if name == "kineto":
        return training(Trace(folder / "trace.json"))
    if name == "nsight":
        return _nsight(folder / "run.sqlite")
    return _ascend(folder / "ascend_pytorch_profiler.db") if name == "ascend" else recording("links", folder)


def export(to, folder, *args):
    path = folder / f"exported.{to}"
    run("export", "--to", to, "-o", path, *args)
    return path


def query(path, statement):
    """Rows as dicts, read by Python's SQLite."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(statement)]
