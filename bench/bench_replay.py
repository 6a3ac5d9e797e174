"""What replay costs beside the ledger, and how right it is on the real traces in ../shared."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from harness import OPLEDGER, SHARED, Bench, Command, cached, peer_venv
from large_trace import large_trace

# HolisticTraceAnalysis finds the path of one annotation, which here is the second step.
HOLISTIC = (
    "import sys; from hta.trace_analysis import TraceAnalysis; "
    "t = TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir='/'); "
    "graph, found = t.critical_path_analysis(rank=0, annotation='ProfilerStep', instance_id=1); "
    "sys.exit(not found)"
)
FOLDERS = ("h200", "kineto", "serving", "nsys", "ascend", "cupti")


def hide_steps(source: Path, target: Path) -> None:
    with source.open("rb") as reader, target.open("wb") as writer:
        for line in reader:
            writer.write(line.replace(b"ProfilerStep#", b"iteration ## "))


def against_layers(bench: Bench, path: Path, label: str, summary_limit: float) -> None:
    commands = ("layers", "summary", "whatif")
    layers, summary, whatif = bench.compare({f"{name}, {label}": [OPLEDGER, name, path] for name in commands})
    for name, cost, most in (("whatif", whatif, 2), ("summary", summary, summary_limit)):
        bench.under(f"Time of {name} over layers, {label}", cost.seconds / layers.seconds, most)
        bench.under(f"Memory of {name} over layers, {label}", cost.peak_bytes / layers.peak_bytes, most)


def against_holistic(bench: Bench, path: Path) -> None:
    peer: Command = [peer_venv("hta") / "bin/python", "-c", HOLISTIC, path]
    # The peer runs for over a minute, which evens out the machine's noise. One short run of ours would not.
    (theirs,) = Bench(1).compare({"HolisticTraceAnalysis": peer})
    (ours,) = bench.compare({"opledger path": [OPLEDGER, "path", path]})
    bench.at_least("Times faster than HolisticTraceAnalysis", theirs.seconds / ours.seconds, 100)


def score(bench: Bench, truth: str) -> None:
    command: Command = [sys.executable, SHARED / "tools/score.py", "--opledger", OPLEDGER, "--truth", SHARED / truth]
    done = subprocess.run([*command, "step", "change"], capture_output=True, text=True)
    print(f"{truth}:", *done.stdout.splitlines()[-2:], done.stderr, sep="\n  ", end="\n")
    bench.under(f"Exit status of the score on {truth}", done.returncode, 1)


def unchanged_replays(bench: Bench) -> None:
    """Over the runs that have steps and launches."""
    misses, refused, silent = dict[str, float](), 0, 0
    for path in sorted(path for folder in FOLDERS for path in (SHARED / "traces" / folder).iterdir()):
        done = subprocess.run([OPLEDGER, "whatif", "--limit", "1", "--format", "json", path], capture_output=True)
        found = json.loads(done.stdout) if not done.returncode else None
        if not found or not found["headline"]["replayed_steps"]:
            continue
        (row,) = found["rows"]
        if reason := found["headline"]["no_prediction"]:
            print(f"  {path.name} is refused: {reason}")
            refused += 1
            continue
        misses[path.name] = abs(row["replayed_ns"] / row["traced_ns"] - 1)
        silent += misses[path.name] > 0.03 and not any("unchanged replay" in note for note in found["notes"])
    worst = max(misses, key=lambda name: misses[name])
    print(f"{len(misses)} runs are replayed, and {refused} refused. An unchanged replay misses the traced step by")
    print(f"  {statistics.median(misses.values()):.3%} in the median, and by {misses[worst]:.2%} on {worst}.")
    bench.under("Misses of over 3% that give no reason", silent, 1)


def run(bench: Bench) -> None:
    path = large_trace()
    against_layers(bench, path, "with steps", 1.5)
    # Without steps no part of a capture can stand for the rest, so every finding is priced on all of it.
    stepless = cached(f"stepless-{path.name}", lambda target: hide_steps(path, target))
    against_layers(bench, stepless, "no steps", 2.5)
    if not SHARED.is_dir():
        print("The accuracy is skipped: it needs the real traces in ../shared.")
        return
    score(bench, "truth")
    score(bench, "truth/second_host")
    unchanged_replays(bench)
    if os.environ.get("HTA"):
        against_holistic(bench, path)
