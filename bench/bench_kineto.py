"""`opledger layers` and `summary` on a 307 MB PyTorch trace, against merely loading that file in Python."""

import sys

from harness import OPLEDGER, Bench
from large_trace import large_trace

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"


def run(bench: Bench) -> None:
    path = large_trace()
    size = path.stat().st_size
    print(f"{path.name}: {size / 1e6:.0f} MB")
    ours, summary, python = bench.compare(
        {
            "opledger layers": [OPLEDGER, "layers", path],
            "opledger summary": [OPLEDGER, "summary", path],
            "Python json.load": [sys.executable, "-c", JSON_LOAD, path],
        }
    )
    bench.at_least("Times faster than json.load", python.seconds / ours.seconds, 18)
    bench.under("Peak memory over file size", ours.peak_bytes / size, 0.25)
    bench.under("Time of summary over layers", summary.seconds / ours.seconds, 1.5)
