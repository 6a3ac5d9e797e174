"""`opledger hang` on up to 4,096 dumps of 2,000 calls each: memory, and growth with the number of ranks."""

import pickle
import subprocess
from functools import partial
from pathlib import Path

from harness import OPLEDGER, Bench, cached

RANKS = 4096
FEWER = 1024
CALLS = 2000
TENSOR_GROUP = 8
FAULTY = 77


def dump(ranks: int, first: int, calls: int) -> bytes:
    """A rank of the tensor group that begins at `first`. Every tenth call, and so the last, is of the whole job."""
    groups = [("0", "default_pg"), (str(1 + first // TENSOR_GROUP), "TENSOR_MODEL_PARALLEL_GROUP")]
    members = [range(ranks), range(first, first + TENSOR_GROUP)]
    frames = [{"name": f"layer{depth}", "filename": "/job/model.py", "line": depth} for depth in range(12)]
    counts, entries = [0, 0], []
    for at in range(calls):
        local, finished = int(at % 10 != 9), at < CALLS - 1
        counts[local] += 1
        entries.append(
            {
                "frames": frames[at % 3 :],
                "record_id": at,
                "pg_id": local,
                "process_group": groups[local],
                "thread_name": "python",
                "thread_id": "140091578115776",
                "collective_seq_id": counts[local],
                "p2p_seq_id": 0,
                "op_id": counts[local],
                "profiling_name": "nccl:all_reduce",
                "time_created_ns": 1_800_000_000_000_000_000 + at,
                "input_sizes": [[4096, 1 + at % 10]],
                "input_dtypes": ["BFloat16"],
                "output_sizes": [[4096, 1 + at % 10]],
                "output_dtypes": ["BFloat16"],
                "state": "completed" if finished else "scheduled",
                "time_discovered_started_ns": None,
                "time_discovered_completed_ns": 1_800_000_000_000_000_001 + at if finished else None,
                "retired": finished,
                "timeout_ms": 600_000,
                "is_p2p": False,
            }
        )
    config = {
        name: {"name": name, "desc": description, "ranks": str(list(listed))}
        for (name, description), listed in zip(groups, members, strict=True)
    }
    return pickle.dumps({"version": "2.10", "pg_config": config, "pg_status": {}, "entries": entries}, 4)


def write_dumps(ranks: int, folder: Path) -> None:
    folder.mkdir()
    for first in range(0, ranks, TENSOR_GROUP):
        usual = dump(ranks, first, CALLS)
        for rank in range(first, first + TENSOR_GROUP):
            (folder / f"rank_{rank}").write_bytes(dump(ranks, first, CALLS - 1) if rank == FAULTY else usual)


def run(bench: Bench) -> None:
    folders = {ranks: cached(f"hang-{ranks}", partial(write_dumps, ranks)) for ranks in (FEWER, RANKS)}
    assert f"At fault: rank {FAULTY} " in subprocess.check_output([OPLEDGER, "hang", folders[RANKS]], text=True)
    fewer, every = bench.compare({f"hang, {ranks} ranks": [OPLEDGER, "hang", path] for ranks, path in folders.items()})
    bench.under("Peak memory in MB", every.peak_bytes / 1e6, 1000)
    bench.under("Time for a rank, most over fewest", every.seconds / RANKS / (fewer.seconds / FEWER), 1.25)
