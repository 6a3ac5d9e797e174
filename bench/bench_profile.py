"""What `opledger profile --wait` costs a 10 ms step, and how near the stored real step is to a run without opledger."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import OPLEDGER, ROOT, Bench, Command, peer_venv

STEPS = 300


def step_times(command: Command) -> list[int]:
    return [int(word) for word in subprocess.check_output(command, stderr=subprocess.DEVNULL).split()]


def undisturbed_ns(command: Command) -> float:
    """The first decile. opledger's cost is in every step, and that of the machine's other work only in some."""
    return statistics.quantiles(step_times(command), n=10)[0]


def measure_waiting(bench: Bench, job: Command, kind: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        waiting: Command = [OPLEDGER, "profile", "--wait", "-o", folder, "--", *job]
        rounds = [(undisturbed_ns(job), undisturbed_ns(waiting)) for _ in range(bench.repeats)]
    cost_ns = statistics.median(with_us - alone for alone, with_us in rounds)
    alone_ns = statistics.median(alone for alone, _ in rounds)
    print(f"Waiting adds {cost_ns / 1e3:.0f} us to {kind} step of {alone_ns / 1e6:.2f} ms")
    bench.under("Waiting, in percent of 10 ms", 100 * cost_ns / 10e6, 0.5)


def stored_step_ns(job: Command) -> int:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([OPLEDGER, "profile", "--stop", "-o", folder, "--", *job], capture_output=True, check=True)
        return int(json.loads(Path(folder, "rank0.json").read_text())["opledger_step_ns"])


def measure_real_step(bench: Bench, job: Command) -> None:
    rounds = [(statistics.median(step_times(job)), stored_step_ns(job)) for _ in range(bench.repeats)]
    for alone_ns, stored_ns in rounds:
        print(f"  without opledger {alone_ns / 1e6:.2f} ms, stored {stored_ns / 1e6:.2f} ms")
    error = statistics.median(abs(stored_ns / alone_ns - 1) for alone_ns, stored_ns in rounds)
    bench.under("The stored step's error, in percent", 100 * error, 3)


def run(bench: Bench) -> None:
    job: Command = [peer_venv("torch") / "bin/python", ROOT / "bench/paced_job.py"]
    measure_waiting(bench, [*job, "train", str(STEPS)], "a training")
    measure_waiting(bench, [*job, "infer", str(STEPS)], "an inference")
    measure_real_step(bench, [*job, "train", str(STEPS)])
