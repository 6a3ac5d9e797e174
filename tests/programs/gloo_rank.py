"""One rank of a small job on Gloo, whose last rank sleeps in each step: gloo_rank.py FOLDER RANK RANKS SECONDS

It writes FOLDER/LOOP-CAPTURE/RANK.json for each loop and capture.
"""

import sys
import time
from contextlib import nullcontext
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.profiler import ProfilerActivity, profile, record_function, schedule

STEPS = 5
folder, rank, ranks, delay = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
torch.set_num_threads(1)
dist.init_process_group("gloo", store=dist.FileStore(str(folder / "store"), ranks), rank=rank, world_size=ranks)
model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64))
wrapped = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=0.01)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)


def read_batch() -> torch.Tensor:
    if rank == ranks - 1:
        time.sleep(delay)
    return torch.ones(8, 64)


def ddp(batch: torch.Tensor) -> None:
    optimizer.zero_grad()
    wrapped(batch).sum().backward()
    optimizer.step()


def reduce(batch: torch.Tensor) -> None:
    dist.all_reduce(batch @ batch.T)


def overlap(batch: torch.Tensor) -> None:
    work = dist.all_reduce(batch @ batch.T, async_op=True)
    batch.T @ batch
    work.wait()


for loop in (ddp, reduce, overlap):
    for capture in ("stacks", "ranges"):
        with profile(
            activities=[ProfilerActivity.CPU],
            schedule=schedule(wait=0, warmup=2, active=STEPS, repeat=1),
            with_stack=capture == "stacks",
        ) as profiler:
            for _ in range(2 + STEPS):
                with record_function("load") if capture == "ranges" else nullcontext():
                    batch = read_batch()
                loop(batch)
                profiler.step()
        traces = folder / f"{loop.__name__}-{capture}"
        traces.mkdir(exist_ok=True)
        profiler.export_chrome_trace(str(traces / f"{rank}.json"))
dist.destroy_process_group()
