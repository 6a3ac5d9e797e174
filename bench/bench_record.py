"""What a begin/end pair costs a program that links the recorder statically, against two reads of the clock."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import OPLEDGER, ROOT, Bench, Command


def compile_program(folder: Path) -> Path:
    program, library = folder / "record_cost", OPLEDGER.parent / "libopledger_record.a"
    compiler: Command = [os.environ.get("CC", "cc"), "-O2", f"-I{ROOT / 'include'}"]
    subprocess.run([*compiler, ROOT / "bench/record_cost.c", library, "-pthread", "-ldl", "-o", program], check=True)
    return program


def rows(command: str, recording: Path) -> Any:
    return json.loads(subprocess.check_output([OPLEDGER, command, "--format", "json", recording]))["rows"]


def measure(program: Path, threads: int) -> tuple[float, float, float, int]:
    """Nanoseconds off, on and for the two clock reads; then the spans that are missing, plus any other anomalies."""
    recording = program.with_name("spans.opl")
    off, on, clocks, spans = subprocess.check_output([program, str(threads), recording]).split()
    missing = abs(int(spans) - sum(row["calls"] for row in rows("ops", recording)))
    anomalies = sum(row["count"] for row in rows("check", recording))
    return float(off), float(on), float(clocks), missing + anomalies


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = compile_program(Path(folder))
        for threads in (1, 2):
            runs = [measure(program, threads) for _ in range(bench.repeats)]
            off, on, clocks = (statistics.median(costs[at] for costs in runs) for at in range(3))
            print(f"{threads} thread(s), median of {bench.repeats} runs:")
            print(f"  no capture {off:.1f} ns, capturing {on:.1f} ns, two clock_gettime calls {clocks:.1f} ns")
            bench.under("Nanoseconds with no capture", off, 6)
            bench.under("Capturing over two clock_gettime calls", on / clocks, 1)
            bench.under("Spans missing, and anomalies in `opledger check`", sum(costs[3] for costs in runs), 1)
