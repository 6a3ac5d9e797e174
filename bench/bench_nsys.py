"""`opledger layers` on Nsight Systems exports: against NVIDIA's `nsys stats`, and as exports grow."""

import lzma
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, OPLEDGER, SHARED, Bench, Command, cached
from large_export import large_export

CAPTURE = SHARED / "traces" / "nsys" / "a100_mnist_metrics_full.sqlite.xz"
PEER_FOLDER = BUILD / "bench-cache" / "nsight"
KERNEL_COUNTS = (250_000, 500_000, 1_000_000, 2_000_000)


def installed_nsys() -> str | None:
    return next((str(path) for path in sorted(PEER_FOLDER.glob("nsight-compute*/host/target-*/nsys"))), None)


def find_nsys() -> str | None:
    """$NSYS, else the one on PATH, else the one in conda-forge's nsight-compute, which is installed if need be."""
    found = os.environ.get("NSYS") or shutil.which("nsys") or installed_nsys()
    if found or not shutil.which("micromamba"):
        return found
    print(f"Installing nsight-compute, which holds an nsys, in {PEER_FOLDER}", flush=True)
    subprocess.run(["micromamba", "create", "-q", "-y", "-p", str(PEER_FOLDER), "-c", "conda-forge", "nsight-compute"])
    return installed_nsys()


def unpack_capture(path: Path) -> None:
    with lzma.open(CAPTURE) as packed, path.open("wb") as plain:
        shutil.copyfileobj(packed, plain)


def compare_with_nsys(bench: Bench) -> None:
    if not CAPTURE.exists():
        print(f"Skipping the comparison with nsys: {CAPTURE} is absent")
        return
    nsys = find_nsys()
    if not nsys:
        print("Skipping the comparison with nsys: put it on PATH, set NSYS, or install micromamba")
        return
    # nsys may write to the database, so it gets its own.
    path, peer_path = cached("mnist.sqlite", unpack_capture), cached("mnist-for-nsys.sqlite", unpack_capture)
    print(f"{CAPTURE.stem}: {path.stat().st_size / 1e6:.0f} MB")
    ours, peer = bench.compare(
        {
            "opledger layers": [OPLEDGER, "layers", path],
            "nsys stats -r nvtx_kern_sum": [nsys, "stats", "-r", "nvtx_kern_sum", peer_path],
        }
    )
    bench.at_least("Times faster than nsys stats", peer.seconds / ours.seconds, 10)


def measure_growth(bench: Bench) -> None:
    commands: dict[str, Command] = {
        f"{count / 1e6:g} M kernels, {count * 2.5 / 1e6:g} M ranges": [OPLEDGER, "layers", large_export(count)]
        for count in KERNEL_COUNTS
    }
    each = [cost.seconds / count for cost, count in zip(bench.compare(commands), KERNEL_COUNTS, strict=True)]
    bench.under("Time a kernel, largest export over smallest", each[-1] / each[0], 1.5)


def measure_memory(bench: Bench) -> None:
    path = large_export(KERNEL_COUNTS[-1])
    size = path.stat().st_size
    limit = f"{int(0.7 * size) >> 20}M"
    print(f"{path.name}: {size / 1e6:.0f} MB")
    plain, limited = bench.compare(
        {
            "opledger layers": [OPLEDGER, "layers", path],
            f"with --max-memory {limit}": [OPLEDGER, "layers", "--max-memory", limit, path],
        }
    )
    bench.under("Peak memory over file size", plain.peak_bytes / size, 0.7)
    bench.under("The same with the limit", limited.peak_bytes / size, 0.7)
    print(f"Time with the limit over time without: {limited.seconds / plain.seconds:.3g}")


def run(bench: Bench) -> None:
    compare_with_nsys(bench)
    measure_growth(bench)
    measure_memory(bench)
