"""`opledger memory` on a large memory snapshot, against only loading it with Python's pickle."""

import pickle
import random
import sys
from pathlib import Path
from typing import Any

from harness import OPLEDGER, Bench, cached

STEPS, LAYERS, LINES = 130, 96, 12
# As in a real snapshot with PyTorch's defaults: C++ frames are mixed in, and a stack has about 60 frames.
NATIVE_FRAMES, PYTHON_FRAMES = 45, 15
LOAD = "import os, pickle, sys; data = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"

Frames = list[dict[str, Any]]


def make_stacks() -> tuple[list[Frames], list[Frames]]:
    """Those of the forward pass and the backward pass. They share their frames, as PyTorch's do."""
    chance = random.Random(0)
    native = [{"name": f"at::native::op{n}(at::Tensor const&)", "filename": "??", "line": 0} for n in range(600)]
    python = [{"name": "forward", "filename": "/job/model.py", "line": n + 1} for n in range(100)]
    engine = {"name": "torch::autograd::Engine::evaluate_function()", "filename": "??", "line": 0}
    script = {"name": "<module>", "filename": "/job/train.py", "line": 1}
    forward = [
        [*chance.sample(native, NATIVE_FRAMES), *chance.sample(python, PYTHON_FRAMES), script] for _ in range(LINES)
    ]
    return forward, [[*chance.sample(native, NATIVE_FRAMES + PYTHON_FRAMES), engine] for _ in range(LINES)]


def write_snapshot(path: Path) -> None:
    forward, backward = make_stacks()
    entries: list[dict[str, Any]] = []
    base, size = 1 << 46, 1 << 24

    def add(slot: int, stack: Frames, *actions: str) -> None:
        frames = list(stack)
        for action in actions:
            time_us = 1_700_000_000_000_000 + 10 * len(entries)
            fields = {"addr": base + slot * size, "size": size, "stream": 0, "time_us": time_us, "frames": frames}
            entries.append({"action": action, **fields})

    slots = LAYERS * LINES
    for _ in range(STEPS):
        for slot in range(slots):
            add(slot, forward[slot % LINES], "alloc")
        for slot in reversed(range(slots)):
            add(slots, backward[slot % LINES], "alloc")
            add(slots, backward[slot % LINES], "free_requested", "free_completed")
            add(slot, forward[slot % LINES], "free_requested", "free_completed")
    total = (slots + 1) * size
    free = {"address": base, "size": total, "requested_size": 0, "state": "inactive", "frames": []}
    segment = {"device": 0, "address": base, "total_size": total, "blocks": [free]}
    with path.open("wb") as file:
        pickle.dump({"segments": [segment], "device_traces": [entries]}, file, 4)


def run(bench: Bench) -> None:
    path = cached("snapshot.pickle", write_snapshot)
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB")
    ours, peer = bench.compare(
        {"opledger memory": [OPLEDGER, "memory", path], "pickle.load": [sys.executable, "-c", LOAD, path]}
    )
    bench.at_least("Times faster than pickle.load", peer.seconds / ours.seconds, 5)
    bench.under("Peak memory over the file's size", ours.peak_bytes / path.stat().st_size, 1)
