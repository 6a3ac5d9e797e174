"""`opledger layers` on a 100 MB Ascend database, against msprof-analyze's module_statistic."""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness import OPLEDGER, SHARED, Bench, Command, cached, peer_venv
from large_ascend import DATABASE, OUTPUT, write_repeated

SAMPLE = SHARED / "traces/ascend/constructed_module_ranges/rank0_ascend_pt"
REPEATS = 330


def has_statistic(output: Path) -> bool:
    for path in output.rglob("cluster_analysis.db"):
        with closing(sqlite3.connect(path)) as database:
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'ModuleStatistic'").fetchone():
                return True
    return False


def run(bench: Bench) -> None:
    if not SAMPLE.is_dir():
        print("Skipped: needs the real traces in ../shared")
        return
    venv = peer_venv("msprof")
    folder = cached(f"ascend-{REPEATS}-repeats", lambda path: write_repeated(SAMPLE, path, REPEATS))
    print(f"{DATABASE}: {(folder / SAMPLE.name / OUTPUT / DATABASE).stat().st_size / 1e6:.0f} MB")

    (ours,) = bench.compare({"opledger layers": [OPLEDGER, "layers", folder]})
    with tempfile.TemporaryDirectory() as output:
        recipe: Command = ["cluster", "-m", "module_statistic", "-d", folder, "-o", output, "--export_type", "db"]
        # One round: the peer is slow enough to be steady.
        (peer,) = Bench(1).compare({"msprof-analyze module_statistic": [venv / "bin/msprof-analyze", *recipe]})
        if not has_statistic(Path(output)):  # It exits with 0 after an error too.
            sys.exit("msprof-analyze wrote no ModuleStatistic table")
    bench.at_least("Times faster than module_statistic", peer.seconds / ours.seconds, 40)
