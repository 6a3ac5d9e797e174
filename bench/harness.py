"""Times commands side by side, and holds their ratios to targets.

Only ratios within one run mean much: the commands take turns, so a busy machine slows them alike.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / os.environ.get("BUILD", "build")
OPLEDGER = Path(os.environ.get("OPLEDGER", BUILD / "opledger"))
SHARED = ROOT.parent / "shared"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A work file in the build folder, which `make(path)` writes the first time."""
    path = BUILD / "bench-cache" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        print(f"Making {path}", flush=True)
        partial = path.with_name(f"partial-{name}")
        make(partial)
        partial.rename(path)
    return path


def peer_venv(name: str) -> Path:
    """The virtual environment of requirements/NAME.txt, which is made the first time."""
    command: Command = [ROOT / "scripts/venv.sh", name]
    return Path(subprocess.check_output(command, text=True, env=os.environ | {"BUILD": str(BUILD)}).strip())


def measure(command: Command) -> Cost:
    # A child starts with its parent's peak memory, so the parent must be smaller than Python is: GNU time.
    with tempfile.NamedTemporaryFile("r") as report:
        timed: Command = ["time", "--format=%M", f"--output={report.name}", *command]
        start = time.perf_counter()
        done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"Failed: {' '.join(map(str, command))}\n{done.stderr.decode(errors='replace')}")
        return Cost(seconds, int(report.read()) * 1024)


class Bench:
    def __init__(self, repeats: int) -> None:
        self.repeats = repeats
        self.missed = False

    def compare(self, commands: Mapping[str, Command]) -> list[Cost]:
        """Print and return each command's median wall time and highest peak memory, in the order given."""
        rounds = [[measure(command) for command in commands.values()] for _ in range(self.repeats)]
        print(f"Median of {self.repeats} runs on {len(os.sched_getaffinity(0))} cores:")
        costs = []
        for label, samples in zip(commands, zip(*rounds, strict=True), strict=True):
            times = [sample.seconds for sample in samples]
            cost = Cost(statistics.median(times), max(sample.peak_bytes for sample in samples))
            spread = f"({min(times):.3f} to {max(times):.3f})"
            print(f"  {label:<32}{cost.seconds:8.3f} s {spread:<20}{cost.peak_bytes / 2**20:8.1f} MiB")
            costs.append(cost)
        return costs

    def at_least(self, label: str, value: float, target: float) -> None:
        self._judge(label, value, f"at least {target:g}", value >= target)

    def under(self, label: str, value: float, target: float) -> None:
        self._judge(label, value, f"under {target:g}", value < target)

    def _judge(self, label: str, value: float, target: str, met: bool) -> None:
        print(f"{label}: {value:.3g} (target: {target}): {'met' if met else 'MISSED'}", flush=True)
        self.missed |= not met
