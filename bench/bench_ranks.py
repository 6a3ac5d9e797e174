"""`opledger summary` on up to 1,024 ranks of a 10 MB trace: memory, and growth with the number of ranks."""

import gzip
import os
import re
from pathlib import Path

from harness import OPLEDGER, SHARED, Bench, cached

RANKS = 1024
FEWER = 256


def write_ranks(folder: Path) -> None:
    """Each file is two gzip members: a head with its own rank, and the events, which are compressed once."""
    text = gzip.decompress((SHARED / "traces/kineto/a100_ddp_train.json.gz").read_bytes())
    head, key, events = text.partition(b'"traceEvents"')
    body = gzip.compress(key + events)
    (folder / "all").mkdir(parents=True)
    (folder / "fewer").mkdir()
    for rank in range(RANKS):
        path = folder / "all" / f"rank{rank}.json.gz"
        path.write_bytes(gzip.compress(re.sub(rb'"rank": \d+', b'"rank": %d' % rank, head)) + body)
        if rank < FEWER:
            os.link(path, folder / "fewer" / path.name)


def run(bench: Bench) -> None:
    if not SHARED.is_dir():
        print("Skipped: it needs the real traces in ../shared.")
        return
    folder = cached("ranks", write_ranks)
    fewer, every = Bench(1).compare(
        {
            f"summary, {FEWER} ranks": [OPLEDGER, "summary", folder / "fewer"],
            f"summary, {RANKS} ranks": [OPLEDGER, "summary", folder / "all"],
        }
    )
    bench.under("Peak memory in MB", every.peak_bytes / 1e6, 256)
    bench.under("Time for a rank, most over fewest", every.seconds / RANKS / (fewer.seconds / FEWER), 1.25)
