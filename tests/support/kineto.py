"""Builds PyTorch profiler (Kineto) traces. Every interval is a start and an end, in integer nanoseconds.

    trace.module("Linear_0", 0, 100)
    mm = trace.op("aten::mm", 10, 50, seq=1)
    trace.kernel("gemm", 60, 90, trace.launch(20, 30))
    trace.backward("MmBackward0", 200, 300, arrow=mm)
    rows("layers", trace)

Host spans take `tid`, `pid` and `args`. All but `launch` return the event, a dict that may still be changed.
"""

import itertools
from pathlib import Path

from support.jsontext import Raw, dumps
from support.packing import pack

PID, MAIN, AUTOGRAD = 100, 100, 200


class Trace:
    def __init__(self, path=None, *, rank=None, origin=0):
        """`origin` is added to every time."""
        self.path, self.origin = path, origin
        self.events = []
        self.header = {"schemaVersion": 1, "deviceProperties": [{"id": 0, "name": "Test GPU"}]}
        if rank is not None:
            self.header["distributedInfo"] = {"backend": "nccl", "rank": rank}
        self._ids = itertools.count(1)

    def event(self, **fields):
        self.events.append(fields)
        return fields

    def span(self, cat, name, start, end, *, tid=MAIN, pid=PID, args=None):
        ts, dur = microseconds(self.origin + start), microseconds(end - start)
        return self.event(ph="X", cat=cat, name=name, pid=pid, tid=tid, ts=ts, dur=dur, args=args or {})

    def op(self, name, start, end, *, seq=None, shapes=None, args=None, **where):
        known = {} if seq is None else {"Sequence number": seq, "Fwd thread id": 0}
        if shapes is not None:
            known["Input Dims"] = shapes
        return self.span("cpu_op", name, start, end, args=known | (args or {}), **where)

    def range(self, name, start, end, **where):
        return self.span("user_annotation", name, start, end, **where)

    def step(self, number, start, end, **where):
        return self.range(f"ProfilerStep#{number}", start, end, **where)

    def frame(self, name, start, end, **where):
        return self.span("python_function", name, start, end, **where)

    def module(self, name, start, end, **where):
        return self.frame(f"nn.Module: {name}", start, end, **where)

    def backward(self, name, start, end, *, seq=None, arrow=None, tid=AUTOGRAD, pid=PID):
        """A backward node: the outer op, and the inner one 1 ns inside it. `arrow` is its forward op."""
        args = {} if seq is None else {"Sequence number": seq, "Fwd thread id": 1}
        outer = self.op(f"autograd::engine::evaluate_function: {name}", start, end, tid=tid, pid=pid, args=args)
        inner = self.op(name, start + 1, end - 1, tid=tid, pid=pid, args=args)
        if arrow is not None:
            flow = {"cat": "fwdbwd", "name": "fwdbwd", "id": next(self._ids)}
            self.event(ph="s", **flow, pid=arrow["pid"], tid=arrow["tid"], ts=arrow["ts"])
            self.event(ph="f", **flow, pid=pid, tid=tid, ts=inner["ts"], bp="e")
        return outer

    def launch(self, start, end, name="cudaLaunchKernel", *, correlation=None, cat="cuda_runtime", args=None, **where):
        """A runtime call. Returns its correlation id, to be given to the device events that it launched."""
        correlation = next(self._ids) if correlation is None else correlation
        self.span(cat, name, start, end, args={"correlation": correlation} | (args or {}), **where)
        return correlation

    def kernel(self, name, start, end, launch=None, *, stream=7, device=0, cat="kernel", args=None):
        correlation = next(self._ids) if launch is None else launch
        known = {"device": device, "stream": stream, "correlation": correlation}
        return self.span(cat, name, start, end, pid=device, tid=stream, args=known | (args or {}))

    def copy(self, direction, start, end, launch=None, *, size=0, **where):
        """`direction` is as Kineto spells it: HtoD, DtoH, DtoD, HtoH or PtoP."""
        return self.kernel(f"Memcpy {direction}", start, end, launch, cat="gpu_memcpy", args={"bytes": size}, **where)

    def fill(self, start, end, launch=None, *, size=0, **where):
        return self.kernel("Memset (Device)", start, end, launch, cat="gpu_memset", args={"bytes": size}, **where)

    def text(self, *, bare=False, **layout):
        """The file's bytes; `bare` gives the oldest shape, an array of events. See `dumps` for layouts."""
        return dumps(self.events if bare else self.header | {"traceEvents": self.events}, **layout)

    def write(self, path=None, **layout):
        """Write the file, compressed if its name ends in .gz or .zst."""
        path = Path(path or self.path)
        path.write_bytes(pack(self.text(**layout), path.suffix))
        return path

    def __fspath__(self):
        return str(self.write())


def microseconds(ns):
    return Raw(b"%s%d.%03d" % (b"-" if ns < 0 else b"", *divmod(abs(ns), 1000)))
