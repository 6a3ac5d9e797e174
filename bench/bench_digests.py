"""`opledger ranks` and `summary` on the digests of 16,384 ranks, against those of 1,024."""

import gzip
import re
import struct
import subprocess
from pathlib import Path

from harness import OPLEDGER, SHARED, Bench, cached

RANKS = 16_384
FEWER = 1024
TRACE = SHARED / "traces/kineto/a100_ddp_train.json.gz"
HEADER_TAG = b"header\0"


def zstd(data: bytes, *options: str) -> bytes:
    return subprocess.run(["zstd", "--quiet", *options], input=data, stdout=subprocess.PIPE, check=True).stdout


def stored_frame(data: bytes) -> bytes:
    """A zstd frame with one block that is not compressed."""
    return b"\x28\xb5\x2f\xfd\x20" + bytes([len(data)]) + (len(data) << 3 | 1).to_bytes(3, "little") + data


def write_digests(folder: Path, ranks: int) -> None:
    """The trace is reduced once. Each file is that digest as three frames, of which the middle one is its rank."""
    trace = re.sub(rb'"(world_size|pg_size)": 2', rb'"\1": %d' % ranks, gzip.decompress(TRACE.read_bytes()))
    made = subprocess.run([OPLEDGER, "digest", "-", "-o", "-"], input=trace, capture_output=True, check=True)
    plain = zstd(made.stdout, "--decompress")
    rank_at = plain.rindex(HEADER_TAG) + len(HEADER_TAG) + struct.calcsize("<II")
    before, after = zstd(plain[:rank_at], "-9"), zstd(plain[rank_at + struct.calcsize("<q") :], "-9")
    folder.mkdir()
    for rank in range(ranks):
        (folder / f"rank{rank}.opld").write_bytes(before + stored_frame(struct.pack("<q", rank)) + after)


def run(bench: Bench) -> None:
    if not SHARED.is_dir():
        print("Skipped: it needs the real traces in ../shared.")
        return
    few = cached(f"digests-{FEWER}", lambda folder: write_digests(folder, FEWER))
    many = cached(f"digests-{RANKS}", lambda folder: write_digests(folder, RANKS))
    for view in ("ranks", "summary"):
        fewer, every = Bench(min(bench.repeats, 3)).compare(
            {f"{view}, {FEWER} ranks": [OPLEDGER, view, few], f"{view}, {RANKS} ranks": [OPLEDGER, view, many]}
        )
        bench.under(f"{view}: time, most ranks over fewest", every.seconds / fewer.seconds, 20)
        bench.under(f"{view}: peak memory in MB", every.peak_bytes / 1e6, 1000)
