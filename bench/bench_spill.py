"""--max-memory 256M on a trace of 3 GB: the same rows, within the limit, and how much slower."""

import subprocess
import sys

from harness import OPLEDGER, Bench, Command
from large_trace import larger_trace

LIMIT_MIB = 256


def run(bench: Bench) -> None:
    path = larger_trace()
    print(f"{path.name}: {path.stat().st_size / 1e9:.1f} GB")
    for view in ("summary", "layers", "ops", "kernels"):
        plain: Command = [OPLEDGER, view, "--format", "json", path]
        limited: Command = [*plain, "--max-memory", f"{LIMIT_MIB}M"]
        if subprocess.check_output(plain) != subprocess.check_output(limited):
            sys.exit(f"`opledger {view}` gives other rows with --max-memory")
        without, within = bench.compare({view: plain, f"{view} --max-memory {LIMIT_MIB}M": limited})
        bench.under(f"Peak MiB of {view}, with the same rows", within.peak_bytes / 2**20, LIMIT_MIB)
        bench.under("Time with the limit over time without", within.seconds / without.seconds, 3)
