"""What `opledger profile --wait` costs a 10 ms step, and how near the stored real step is to a run without opledger."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import OPLEDGER, ROOT, Bench, Command, peer_venv

STEPS = 300


class Step(NamedTuple):
    whole_ns: float
    framework_ns: float  # It is the processor's time, so the machine's other work hardly shows in it.


def median_of_blocks(times: list[int]) -> float:
    """A job that waits does most of its bookkeeping in one step of 16, which a plain median would miss."""
    return statistics.median(statistics.fmean(times[at : at + 16]) for at in range(0, len(times) - 15, 16))


def median_step(command: Command) -> Step:
    numbers = [int(word) for word in subprocess.check_output(command, stderr=subprocess.DEVNULL).split()]
    return Step(statistics.median(numbers[0::2]), median_of_blocks(numbers[1::2]))


def measure_waiting(bench: Bench, job: Command, kind: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        waiting: Command = [OPLEDGER, "profile", "--wait", "-o", folder, "--", *job]
        rounds = [(median_step(job).framework_ns, median_step(waiting).framework_ns) for _ in range(bench.repeats)]
    for alone_ns, waiting_ns in rounds:
        print(
            f"  outside its work, {kind} step takes {alone_ns / 1e3:.0f} us, and {waiting_ns / 1e3:.0f} us with --wait"
        )
    cost_ns = statistics.median(waiting_ns - alone_ns for alone_ns, waiting_ns in rounds)
    bench.under("Waiting, in percent of 10 ms", 100 * cost_ns / 10e6, 0.5)


def stored_step_ns(job: Command) -> int:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([OPLEDGER, "profile", "--stop", "-o", folder, "--", *job], capture_output=True, check=True)
        return int(json.loads(Path(folder, "rank0.json").read_text())["opledger_step_ns"])


def measure_real_step(bench: Bench, job: Command) -> None:
    rounds = [(median_step(job).whole_ns, stored_step_ns(job)) for _ in range(bench.repeats)]
    for alone_ns, stored_ns in rounds:
        print(f"  without opledger {alone_ns / 1e6:.2f} ms, stored {stored_ns / 1e6:.2f} ms")
    error = statistics.median(abs(stored_ns / alone_ns - 1) for alone_ns, stored_ns in rounds)
    bench.under("The stored step's error, in percent", 100 * error, 3)


def run(bench: Bench) -> None:
    job: Command = [peer_venv("torch") / "bin/python", ROOT / "bench/paced_job.py"]
    measure_waiting(bench, [*job, "train", str(STEPS)], "a training")
    measure_waiting(bench, [*job, "infer", str(STEPS)], "an inference")
    measure_real_step(bench, [*job, "train", str(STEPS)])
