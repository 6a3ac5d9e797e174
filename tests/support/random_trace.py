"""Seeded random training traces, crowded with overlaps and shared edges but free of full ties.

Full ties are settled by file order, so without them no reordering of the events may change a result.
"""

import random
from itertools import pairwise

from support.kineto import AUTOGRAD, MAIN, Trace

OPS = ("aten::mm", "aten::add", "aten::copy_", "triton_poi_0", "torch.distributed.ddp.reducer::mul_out")
RANGES = ("encode", "my backward", "a/b", "Optimizer.step#SGD.step", "enumerate(DataLoader)#next", "nccl:all_reduce")
KERNELS = ("gemm", "void fill<float, 4>(int)", "ncclDevKernel_Generic", 'quote " and \\', "naïve_卷积", "k" * 90)
# Text that a scanner could take for the boundary between two events.
DECOY = '},\n  {"ph": "X", "cat": "kernel", "name": "decoy", "ts": 1, "dur": 1}, {\\'
KERNEL_IN_ARGS = {"ph": "X", "cat": "kernel", "name": "decoy", "pid": 0, "tid": 7, "ts": 1, "dur": 1}


def random_trace(seed, path=None, *, rank=None, steps=3):
    """Returns a Trace whose `work` lists its device events as (device, kind, start, end).

    Its `step_ranges` gives, for each of those, the (start, end) of the step that launched it, or None; its `streams`,
    the stream.
    """
    return _Generator(random.Random(seed), Trace(path, rank=rank)).generate(steps)


class _Generator:
    def __init__(self, rng, trace):
        self.rng, self.trace = rng, trace
        self.has_modules = rng.random() < 0.6
        self.forward_ops = []
        self.taken = set()
        trace.origin = rng.choice((1000, 4_458_676_983_543_183, 1_712_195_495_505_582_988))
        self.step_range = None
        trace.work, trace.step_ranges, trace.streams = [], [], []

    def generate(self, steps):
        for step in range(steps):
            start = step * 10_000
            self.step_range = (start, start + 10_000) if self.rng.random() < 0.85 else None
            if self.step_range:
                self.trace.step(step, *self.step_range)
            self.fill(start, start + 5000, MAIN, 4)
            for begin, end in self.pieces(start + 5000, start + 9000, 4):
                self.node(begin, end)
            self.device_event(start, None)
        return self.trace

    def pieces(self, start, end, count):
        """Up to `count` intervals that do not overlap, often touch, and are each shorter than the whole."""
        edges = sorted(self.rng.sample(range(start, end + 1), count + 1))
        if self.rng.random() < 0.3:
            edges[0] = start
        pairs = pairwise(edges)
        return [(a, b) for a, b in pairs if 8 <= b - a < end - start and self.rng.random() < 0.85]

    def fill(self, start, end, tid, depth):
        for begin, finish in self.pieces(start, end, self.rng.randint(2, 3)):
            roll = self.rng.random() if depth else 0
            if roll < 0.2:
                name = self.rng.choice(("cudaLaunchKernel",) * 5 + ("cudaGraphLaunch",))
                launch = self.trace.launch(begin, finish, name, tid=tid)
                for _ in range(self.rng.choice((0, 1, 1, 1, 2))):
                    self.device_event(begin, launch)
                continue
            if roll < 0.6:
                self.op(begin, finish, tid)
            elif roll < 0.85 and self.has_modules:
                self.trace.module(f"Layer_{self.rng.randrange(4)}", begin, finish, tid=tid)
            else:
                self.trace.range(self.rng.choice(RANGES), begin, finish, tid=tid)
            self.fill(begin, finish, tid, depth - 1)

    def op(self, start, end, tid):
        seq = len(self.forward_ops) if tid == MAIN and self.rng.random() < 0.6 else None
        args = {"note": DECOY, "inner": [KERNEL_IN_ARGS] * 2} if self.rng.random() < 0.15 else None
        shapes = [[self.rng.choice((2, 4)), 8], []]
        op = self.trace.op(self.rng.choice(OPS), start, end, seq=seq, shapes=shapes, tid=tid, args=args)
        if seq is not None:
            self.forward_ops.append(op)

    def node(self, start, end):
        if self.rng.random() < 0.2:
            self.trace.backward("torch::autograd::AccumulateGrad", start, end)
        else:
            seq = self.rng.randrange(len(self.forward_ops) + 1)
            arrow = self.forward_ops[seq] if seq < len(self.forward_ops) and self.rng.random() < 0.5 else None
            self.trace.backward("MmBackward0", start, end, seq=seq, arrow=arrow)
        self.fill(start + 1, end - 1, AUTOGRAD, 2)

    def device_event(self, after, launch):
        start = (after + self.rng.randrange(600)) // 50 * 50
        end = start + self.rng.choice((0, 50, 100, self.rng.randrange(500)))
        where = {"device": self.rng.choice((0, 0, 0, 1)), "stream": self.rng.choice((7, 8, 9))}
        if (start, end, *where.values()) in self.taken:
            return
        self.taken.add((start, end, *where.values()))
        if self.rng.random() < 0.2:
            kind = "copy"
            self.trace.copy(self.rng.choice(("HtoD", "DtoH")), start, end, launch, size=end - start, **where)
        else:
            name = self.rng.choice(KERNELS)
            kind = "comm" if name.startswith("nccl") else "compute"
            self.trace.kernel(name, start, end, launch, **where)
        self.trace.work.append((where["device"], kind, start, end))
        self.trace.step_ranges.append(None if launch is None else self.step_range)
        self.trace.streams.append(where["stream"])
