"""A job on Gloo whose memory runs out. There is no GPU, so a stand-in takes the place of CUDA's allocator.

Usage: runs_out.py SNAPSHOT fails|ends [FOLDER]. With FOLDER it arms itself; else it is for `opledger profile`.
"""

import contextlib
import pickle
import sys
import types
from pathlib import Path

import torch

snapshot, ending, *folder = sys.argv[1:]
observers, histories = [], []
torch._C._cuda_attach_out_of_memory_observer = observers.append
torch.cuda.memory._record_memory_history = lambda enabled="all", **_: histories.append(enabled)
torch.cuda.memory._snapshot = lambda: pickle.loads(Path(snapshot).read_bytes())
torch.cuda.get_device_properties = lambda _: types.SimpleNamespace(total_memory=16 << 30)

model = torch.nn.Linear(2, 2)
with contextlib.ExitStack() as stack:
    if folder:
        import opledger.torch

        stack.enter_context(opledger.torch.profile(model, post_mortem=folder[0]))
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    torch.distributed.all_reduce(model(torch.ones(2)).detach())
    assert not histories, "arming must not start CUDA"
    # CUDA starts, and runs what waited for it.
    for call, _ in torch.cuda._queued_calls:
        if "PostMortem" in call.__qualname__:
            call()
    assert histories == ["all"]
    torch.cuda.device_count = lambda: 1
    if ending == "fails":
        observers[0](0, 1 << 30, 16 << 30, 1 << 20)
        torch.cuda.memory._snapshot = lambda: {"segments": []}
        raise torch.OutOfMemoryError("CUDA out of memory")
