"""One rank of small parallel jobs on Gloo: training_rank.py FOLDER RANK RANKS SECONDS JOB...

Each job writes FOLDER/JOB/RANK.json. Rank 1 is the slow one: it sleeps for SECONDS in each step. Every stage of a
pipeline also sleeps for half of that, as its ordinary work.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, fully_shard
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.profiler import ProfilerActivity, profile, schedule

STEPS, MICRO_BATCHES, WIDTH, SLOW_RANK = 3, 4, 32, 1
folder, rank, ranks, delay = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
own_delay = delay if rank == SLOW_RANK else 0
batch = torch.ones(2 * MICRO_BATCHES, WIDTH)
Step = Callable[[], object]


class Block(nn.Module):
    def __init__(self, seconds: float = 0) -> None:
        super().__init__()
        self.linear, self.seconds = nn.Linear(WIDTH, WIDTH), seconds

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.linear(x)
        time.sleep(self.seconds)
        return x.relu()


class Model(nn.Module):
    def __init__(self, seconds: float = 0) -> None:
        super().__init__()
        self.layers = nn.Sequential(Block(), Block(seconds), Block())
        self.head = nn.Linear(WIDTH, 4)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        result: torch.Tensor = self.head(self.layers(x))
        return result


def pipeline(kind: type) -> Step:
    stage = pipelining.PipelineStage(Block((delay / 2 + own_delay) / MICRO_BATCHES), rank, ranks, torch.device("cpu"))
    plan = kind(stage, MICRO_BATCHES, loss_fn=nn.functional.mse_loss)
    return partial(plan.step, *([batch] if rank == 0 else []), **({"target": batch} if rank == ranks - 1 else {}))


def train(model: nn.Module) -> Step:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> None:
        model(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def fsdp2() -> Step:
    model, mesh = Model(own_delay), init_device_mesh("cpu", (ranks,))
    for part in (*model.layers, model):
        fully_shard(part, mesh=mesh)
    return train(model)


def fsdp1() -> Step:
    policy = ModuleWrapPolicy([Block])
    return train(FullyShardedDataParallel(Model(), auto_wrap_policy=policy, device_id=torch.device("cpu")))


JOBS: dict[str, Callable[[], Step]] = {
    "gpipe": partial(pipeline, pipelining.ScheduleGPipe),
    "1f1b": partial(pipeline, pipelining.Schedule1F1B),
    "ddp": lambda: train(nn.parallel.DistributedDataParallel(Model(own_delay))),
    "fsdp2": fsdp2,
    "fsdp1": fsdp1,
}

torch.set_num_threads(1)
dist.init_process_group("gloo", store=dist.FileStore(str(folder / "store"), ranks), rank=rank, world_size=ranks)
for job in sys.argv[5:]:
    run_step = JOBS[job]()
    with profile(activities=[ProfilerActivity.CPU], schedule=schedule(wait=0, warmup=1, active=STEPS, repeat=1)) as p:
        for _ in range(1 + STEPS):
            run_step()
            p.step()
    (folder / job).mkdir(exist_ok=True)
    p.export_chrome_trace(str(folder / job / f"{rank}.json"))
    dist.barrier()
dist.destroy_process_group()
