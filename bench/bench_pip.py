"""The command that pip installs starts as soon as the one that `make` builds, since it is the executable itself."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, OPLEDGER, ROOT, Bench, Command

# One start is too short to time.
STARTS = 100


def many_starts(*command: str | Path) -> Command:
    return ["sh", "-ec", f'for _ in $(seq {STARTS}); do "$@" --version; done', "sh", *command]


def run(bench: Bench) -> None:
    subprocess.run([ROOT / "scripts/need.sh", "venv"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        programs = Path(folder) / "bin"
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        kept_build = f"--config-settings=build-dir={BUILD}/bench-cache/wheel"
        subprocess.run([programs / "pip", "install", "--quiet", "--no-deps", kept_build, ROOT], check=True)
        built, installed, _ = bench.compare(
            {
                f"{STARTS} starts, from make": many_starts(OPLEDGER),
                f"{STARTS} starts, from pip": many_starts(programs / "opledger"),
                f"{STARTS} starts, through Python": many_starts(programs / "python", "-m", "opledger"),
            }
        )
    bench.under("Time to start, from pip over from make", installed.seconds / built.seconds, 1.5)
