"""Run benchmarks: run.py [--repeats N] [NAME...]

Each bench_NAME.py in this folder has a `run(bench)`. The exit status is 1 if a target is missed.
"""

import argparse
import importlib
import sys
from pathlib import Path

from harness import Bench


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description="Measure opledger against its targets.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(known)}")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each command (default: 5)")
    args = parser.parse_args()
    if unknown := set(args.names) - set(known):
        parser.error(f"no benchmark named {', '.join(sorted(unknown))}; there are: {', '.join(known)}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")

    bench = Bench(args.repeats)
    for name in args.names or known:
        print(f"\n== {name}", flush=True)
        importlib.import_module(f"bench_{name}").run(bench)
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
