"""The report: its size, the time that its timeline takes to draw a frame, and its memory for a million steps."""

import json
import statistics
import subprocess
from pathlib import Path

from harness import BUILD, OPLEDGER, Bench, Command, cached, measure, peer_venv
from large_trace import large_trace
from many_steps import STEPS, many_steps


def write_without_steps(path: Path) -> None:
    """The large trace is then one step, which has as many events as a page can hold."""
    with path.open("wb") as out:
        subprocess.run(["sed", "s/ProfilerStep#[0-9]*/iteration/g", large_trace()], stdout=out, check=True)


def judge_page(bench: Bench, label: str, page: Path) -> None:
    bench.under(f"MB of {label}", page.stat().st_size / 1e6, 3)
    script = Path(__file__).with_name("timeline_frames.py")
    sweeps = json.loads(
        subprocess.check_output([peer_venv("browser") / "bin/python", script, page, str(bench.repeats)])
    )
    frames_ms = [statistics.median(times) for times in zip(*sweeps, strict=True)]
    print(f"  The median of {len(frames_ms)} frames takes {statistics.median(frames_ms):.1f} ms")
    bench.under("  Milliseconds of the slowest frame", max(frames_ms), 16)


def judge_many_steps(bench: Bench) -> None:
    """Memory hardly varies from run to run, and each of these takes long, so they run once."""
    on_host, with_kernels = many_steps(has_kernels=False), many_steps(has_kernels=True)
    for job, suffix in (("report", "html"), ("export --to xlsx", "xlsx")):
        command: Command = [OPLEDGER, *job.split(), "-o", BUILD / "bench-cache" / f"many-steps.{suffix}"]
        label = f"MB of `{job}` for {STEPS:,} steps of one op"
        bench.under(label, measure([*command, on_host]).peak_bytes / 1e6, 500)
        # With twice the events, reading the file takes more than that by itself, unless it may spill.
        print(f"{label} and one kernel: {measure([*command, with_kernels]).peak_bytes / 1e6:.0f}")
        limited = measure([*command, "--max-memory", "450M", with_kernels])
        bench.under("  The same with --max-memory 450M", limited.peak_bytes / 1e6, 500)


def run(bench: Bench) -> None:
    large, stepless = large_trace(), cached("large-without-steps.json", write_without_steps)
    page, full_page = (BUILD / "bench-cache" / name for name in ("report.html", "report-without-steps.html"))
    bench.compare(
        {
            "summary of the large trace": [OPLEDGER, "summary", large],
            "its report": [OPLEDGER, "report", large, "-o", page],
            "its report without steps": [OPLEDGER, "report", stepless, "-o", full_page],
        }
    )
    judge_page(bench, "the large trace's report", page)
    judge_page(bench, "its report without steps", full_page)
    judge_many_steps(bench)
