"""What `opledger record` itself spends on each of CUPTI's records. CUPTI's own cost needs a GPU, and is not in it."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import OPLEDGER, ROOT, Bench, Command

LAUNCHES = 1_000_000


def compile_program(folder: Path) -> Path:
    program, library = folder / "cupti_cost", folder / "libcupti.so.13"
    compiler: Command = [os.environ.get("CC", "cc"), "-O2", "-D_GNU_SOURCE", f"-I{ROOT / 'src'}"]
    subprocess.run([*compiler, "-shared", "-fPIC", ROOT / "tests/programs/stand_in_cupti.c", "-o", library], check=True)
    subprocess.run([*compiler, ROOT / "bench/cupti_cost.c", library, "-pthread", "-ldl", "-o", program], check=True)
    return program


def measure(program: Path) -> tuple[float, int, int]:
    """Nanoseconds a record, allocations, and the kernels that are missing from the recording or have no launch."""
    recording = program.with_name("run.opl")
    command: Command = [OPLEDGER, "record", "-o", recording, "--", program, str(LAUNCHES)]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"OPLEDGER_CUPTI": ""})
    records, spent_ns, allocations = map(int, done.stdout.split())
    (row,) = json.loads(subprocess.check_output([OPLEDGER, "summary", "--format", "json", recording]))["rows"]
    return spent_ns / records, allocations, abs(LAUNCHES - row["events"]) + bool(row["unlinked_ns"])


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = compile_program(Path(folder))
        runs = [measure(program) for _ in range(bench.repeats)]
    print(f"{LAUNCHES:,} launches and their kernels, median of {bench.repeats} runs:")
    bench.under("Nanoseconds a record, the write to the file included", statistics.median(run[0] for run in runs), 100)
    bench.under("Allocations in the whole run, once each name is known", max(run[1] for run in runs), 10)
    bench.under("Kernels missing or without a launch", sum(run[2] for run in runs), 1)
