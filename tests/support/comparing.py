"""Pairs of runs for `diff`."""

from typing import NamedTuple

from support.kineto import Trace

MS = 1_000_000


def play(path, steps, *, kernel="gemm", shapes=None, rank=None):
    """Each step is {module path: nanoseconds}. The device is 2 ms behind and never idles, so rows hold only kernels."""
    trace, now = Trace(path, rank=rank), 2 * MS
    length = max(1000, 100 * max(map(len, steps)))
    for number, step in enumerate(steps):
        trace.step(number, number * length, (number + 1) * length)
        for place, (module, ns) in enumerate(step.items()):
            at = number * length + place * 100
            for depth, name in enumerate(module.split("/") if module else []):
                trace.module(name, at + 10 + depth, at + 90 - depth)
            trace.op("aten::mm", at + 20, at + 80, shapes=shapes)
            trace.kernel(kernel, now, now + ns, trace.launch(at + 30, at + 40))
            now += ns
    return trace


class GateCase(NamedTuple):
    new_ns: tuple  # Against two steps of 1000 ns, with a limit of 2%.
    statuses: tuple  # Without --fail-unsure, and with it.
    told: str
    loses_kernel: bool = False
    shapes: list | None = None


GATE_CASES = {
    "within the limit": GateCase((1010, 1010), (0, 0), ""),
    "surely slower": GateCase((1100, 1100), (3, 3), "surely slower"),
    "spans the limit": GateCase((900, 1500), (0, 4), "may be above 2%"),
    "one step": GateCase((5000,), (0, 4), "fewer than two steps"),
    "lost kernels, no slower": GateCase((1000, 1000), (0, 4), "lost the kernel", loses_kernel=True),
    "lost kernels, slower": GateCase((1100, 1100), (3, 4), "lost the kernel", loses_kernel=True),
    "other options": GateCase((1100, 1100), (3, 4), "only the new run recorded shapes", shapes=[[8]]),
}


def gate_runs(folder, name):
    case = GATE_CASES[name]
    new = play(folder / "new.json", [{"A": ns} for ns in case.new_ns], shapes=case.shapes)
    if case.loses_kernel:
        new.launch(500, 510)
    return play(folder / "old.json", [{"A": 1000}] * 2).write(), new.write()
