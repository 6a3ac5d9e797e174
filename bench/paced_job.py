"""A job for bench_profile.py: paced_job.py train|infer STEPS

For each step it prints a line with two times in nanoseconds: the whole step by the clock, and the processor's time
outside its work.

Its work is 10 ms by the clock, and empties the caches as real work does. All else that a step takes is the framework's
and opledger's: a loader, 100 calls of modules, and an optimizer.
"""

import itertools
import sys
import time

import torch

WORK_NS = 10_000_000


def work(memory: torch.Tensor) -> int:
    """Gives the processor's time that it took."""
    before_ns, end_ns = time.thread_time_ns(), time.perf_counter_ns() + WORK_NS
    memory.zero_()
    while time.perf_counter_ns() < end_ns:
        pass
    return time.thread_time_ns() - before_ns


def main(trains: bool, steps: int) -> None:
    torch.set_num_threads(1)
    memory = torch.empty(8 << 20, dtype=torch.uint8)
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), *(torch.nn.Identity() for _ in range(98)))
    optimizer = torch.optim.SGD(model.parameters()) if trains else None
    marks, worked_ns = [], 0
    for batch in torch.utils.data.DataLoader(torch.ones(steps, 1), batch_size=None):
        model(batch)
        worked_ns += work(memory)
        if optimizer:
            optimizer.step()
        marks.append((time.perf_counter_ns(), time.thread_time_ns() - worked_ns))
    for start, end in itertools.pairwise(marks):
        print(end[0] - start[0], end[1] - start[1])


if __name__ == "__main__":
    main(sys.argv[1] == "train", int(sys.argv[2]))
