"""A job for bench_profile.py: paced_job.py train|infer STEPS. It prints its steps' times in nanoseconds.

Its work is 10 ms by the clock, and empties the caches as real work does. All else that a step takes is the framework's
and opledger's: a loader, 100 calls of modules, and an optimizer.
"""

import itertools
import sys
import time

import torch

WORK_NS = 10_000_000


def work(memory: torch.Tensor) -> None:
    end_ns = time.perf_counter_ns() + WORK_NS
    memory.zero_()
    while time.perf_counter_ns() < end_ns:
        pass


def main(trains: bool, steps: int) -> None:
    torch.set_num_threads(1)
    memory = torch.empty(8 << 20, dtype=torch.uint8)
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), *(torch.nn.Identity() for _ in range(98)))
    optimizer = torch.optim.SGD(model.parameters()) if trains else None
    marks = []
    for batch in torch.utils.data.DataLoader(torch.ones(steps, 1), batch_size=None):
        model(batch)
        work(memory)
        if optimizer:
            optimizer.step()
        marks.append(time.perf_counter_ns())
    print(*(end - start for start, end in itertools.pairwise(marks)))


if __name__ == "__main__":
    main(sys.argv[1] == "train", int(sys.argv[2]))
