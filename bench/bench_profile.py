"""What `opledger profile --wait` costs a 10 ms step, and how near the stored real step is to a run without opledger."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import OPLEDGER, ROOT, Bench, Command, peer_venv

STEPS = 300
# A job that waits does most of its bookkeeping in one step of this many.
BLOCK_STEPS = 16


def step_times(command: Command) -> tuple[list[int], list[int]]:
    """Whole steps by the clock, and the processor's time outside their work."""
    numbers = [int(word) for word in subprocess.check_output(command, stderr=subprocess.DEVNULL).split()]
    return numbers[0::2], numbers[1::2]


def measure_waiting(bench: Bench, job: Command, kind: str) -> None:
    """Two processes differ by more than the cost, so blocks with and without opledger take turns in one."""
    steps = str(bench.repeats * 10 * 2 * BLOCK_STEPS + 1)
    with tempfile.TemporaryDirectory() as folder:
        _, times = step_times([OPLEDGER, "profile", "--wait", "-o", folder, "--", *job, kind, steps, str(BLOCK_STEPS)])
    blocks = [statistics.fmean(times[at : at + BLOCK_STEPS]) for at in range(0, len(times), BLOCK_STEPS)]
    cost_ns = statistics.median(ours - plain for ours, plain in zip(blocks[0::2], blocks[1::2], strict=True))
    print(f"{kind}: waiting adds {cost_ns / 1e3:.0f} us to a step (median of {len(blocks) // 2} pairs of blocks)")
    bench.under("Waiting, in percent of 10 ms", 100 * cost_ns / 10e6, 0.5)


def stored_step_ns(job: Command) -> int:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([OPLEDGER, "profile", "--stop", "-o", folder, "--", *job], capture_output=True, check=True)
        return int(json.loads(Path(folder, "rank0.json").read_text())["opledger_step_ns"])


def measure_real_step(bench: Bench, job: Command) -> None:
    rounds = [(statistics.median(step_times(job)[0]), stored_step_ns(job)) for _ in range(bench.repeats)]
    for alone_ns, stored_ns in rounds:
        print(f"  without opledger {alone_ns / 1e6:.2f} ms, stored {stored_ns / 1e6:.2f} ms")
    error = statistics.median(abs(stored_ns / alone_ns - 1) for alone_ns, stored_ns in rounds)
    bench.under("The stored step's error, in percent", 100 * error, 3)


def run(bench: Bench) -> None:
    job: Command = [peer_venv("torch") / "bin/python", ROOT / "bench/paced_job.py"]
    measure_waiting(bench, job, "train")
    measure_waiting(bench, job, "infer")
    measure_real_step(bench, [*job, "train", str(STEPS)])
