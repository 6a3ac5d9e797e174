"""A job for bench_profile.py: paced_job.py train|infer STEPS [BLOCK_STEPS]

For each step it prints a line with two times in nanoseconds: the whole step by the clock, and the processor's time
outside its work. With BLOCK_STEPS, opledger's wrappers are taken off for every second block of that many steps.

Its work is 10 ms by the clock, and empties the caches as real work does. All else that a step takes is the framework's
and opledger's: a loader, 100 calls of modules, and an optimizer.
"""

import inspect
import itertools
import sys
import time
from typing import Any

import torch

WORK_NS = 10_000_000


def work(memory: torch.Tensor) -> int:
    """Gives the processor's time that it took."""
    before_ns, end_ns = time.thread_time_ns(), time.perf_counter_ns() + WORK_NS
    memory.zero_()
    while time.perf_counter_ns() < end_ns:
        pass
    return time.thread_time_ns() - before_ns


def wrapped_methods(trains: bool) -> list[tuple[Any, str, Any, Any]]:
    """Each method that opledger has replaced: its class, its name, opledger's function and PyTorch's."""
    module = torch.nn.Module
    methods = [(module, "__call__", module.__call__, torch.fx._symbolic_trace._orig_module_call)]
    loader = torch.utils.data.dataloader._BaseDataLoaderIter
    for owner, name in [(loader, "__next__"), (torch.optim.SGD, "step")][: 1 + trains]:
        ours = getattr(owner, name)
        methods.append((owner, name, ours, inspect.getclosurevars(ours).nonlocals["original"]))
    assert all(ours is not original for _, _, ours, original in methods)
    return methods


def main(trains: bool, steps: int, block_steps: int = 0) -> None:
    torch.set_num_threads(1)
    memory = torch.empty(8 << 20, dtype=torch.uint8)
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), *(torch.nn.Identity() for _ in range(98)))
    optimizer = torch.optim.SGD(model.parameters()) if trains else None
    marks, worked_ns = [], 0
    methods = wrapped_methods(trains) if block_steps else []
    for batch in torch.utils.data.DataLoader(torch.ones(steps, 1), batch_size=None):
        model(batch)
        worked_ns += work(memory)
        if optimizer:
            optimizer.step()
        marks.append((time.perf_counter_ns(), time.thread_time_ns() - worked_ns))
        if block_steps and len(marks) % block_steps == 1:
            for owner, name, ours, original in methods:
                setattr(owner, name, original if len(marks) // block_steps % 2 else ours)
    for start, end in itertools.pairwise(marks):
        print(end[0] - start[0], end[1] - start[1])


if __name__ == "__main__":
    main(sys.argv[1] == "train", *map(int, sys.argv[2:]))
