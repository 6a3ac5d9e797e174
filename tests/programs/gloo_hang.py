"""Usage: gloo_hang.py FOLDER FAULT...

For each fault, runs a Gloo job of four ranks in which rank 2 makes it, and writes the flight recorder's dumps.
"""

import multiprocessing
import os
import pickle
import sys
import time
from pathlib import Path

os.environ |= {"TORCH_FR_BUFFER_SIZE": "100", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}

import torch
import torch.distributed as dist

RANKS, FAULTY = 4, 2
recorder = torch._C._distributed_c10d


def step(rank, fault, pair):
    """Returns the calls that may never finish. It does not wait for those, so no clock decides when the job hangs."""
    values = torch.ones(8)
    if (fault, rank) != ("skip_in_pair", FAULTY):
        work = dist.all_reduce(values, group=pair, async_op=True)
        if (fault, rank) == ("skip_in_pair", FAULTY + 1):
            return [work]
        work.wait()
    if rank == FAULTY:
        if fault == "skip":
            return []
        values = {"type": values.int(), "size": values[:4]}.get(fault, values)
    work = dist.all_reduce(values, async_op=True)  # The line that is named.
    if fault != "none":
        return [work]
    work.wait()
    return []


def run_rank(folder, rank, fault, together):
    dist.init_process_group("gloo", init_method=f"file://{folder}/.store", rank=rank, world_size=RANKS)
    pair = [dist.new_group(ranks) for ranks in ([0, 1], [2, 3])][rank // 2]
    for planted in ("none", "none", "none", fault):
        stuck = step(rank, planted, pair)
    # Gloo marks a call as finished a moment after its caller has gone on.
    while sum(not entry["retired"] for entry in pickle.loads(recorder._dump_fr_trace())["entries"]) > len(stuck):
        time.sleep(0.01)
    together.wait()
    (folder / "pickle" / f"rank_{rank}").write_bytes(recorder._dump_fr_trace())
    (folder / "json" / f"rank_{rank}.json").write_bytes(recorder._dump_fr_trace_json())
    together.wait()
    os._exit(0)


def main():
    # The first dump of a stack imports much of PyTorch, which the ranks then inherit.
    import torch._inductor.codecache  # noqa: F401

    forking = multiprocessing.get_context("fork")
    for fault in sys.argv[2:]:
        folder, together = Path(sys.argv[1], fault), forking.Barrier(RANKS, timeout=200)
        for form in ("pickle", "json"):
            (folder / form).mkdir(parents=True)
        ranks = [forking.Process(target=run_rank, args=(folder, rank, fault, together)) for rank in range(RANKS)]
        for process in ranks:
            process.start()
        for process in ranks:
            process.join()
        assert not any(process.exitcode for process in ranks), fault


if __name__ == "__main__":
    main()
