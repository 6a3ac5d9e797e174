"""`opledger layers` on a 307 MB PyTorch trace and its variants, against merely loading or inflating the file."""

import os
import subprocess
import sys
from pathlib import Path

from harness import OPLEDGER, SHARED, Bench, Command, cached, peer_venv
from large_trace import large_trace, larger_trace, tile

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"
HOLISTIC = (
    "import sys; from hta.trace_analysis import TraceAnalysis; "
    "t = TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir='/'); "
    "t.get_temporal_breakdown(visualize=False); t.get_gpu_kernel_breakdown(visualize=False)"
)


def layers(path: Path) -> Command:
    return [OPLEDGER, "layers", path]


def filtered(command: Command, source: Path, target: Path) -> None:
    with source.open("rb") as reader, target.open("wb") as writer:
        subprocess.run(command, stdin=reader, stdout=writer, check=True)


def minify(source: Path, target: Path) -> None:
    with source.open("rb") as reader, target.open("wb") as writer:
        for line in reader:
            writer.write(line.strip().replace(b'": ', b'":').replace(b', "', b',"'))


def against_python(bench: Bench, path: Path) -> None:
    ours, summary, python = bench.compare(
        {
            "opledger layers": layers(path),
            "opledger summary": [OPLEDGER, "summary", path],
            "Python json.load": [sys.executable, "-c", JSON_LOAD, path],
        }
    )
    bench.at_least("Times faster than json.load", python.seconds / ours.seconds, 35)
    bench.under("Peak memory over file size", ours.peak_bytes / path.stat().st_size, 0.12)
    bench.under("Time of summary over layers", summary.seconds / ours.seconds, 1.5)


def against_igzip(bench: Bench, path: Path) -> None:
    packed = cached(f"{path.name}.gz", lambda target: filtered(["gzip", "-c"], path, target))
    ours, igzip = bench.compare({"opledger layers, gzip": layers(packed), "igzip -dc": ["igzip", "-dc", packed]})
    bench.under("Time over igzip's", ours.seconds / igzip.seconds, 1.5)


def other_shapes(bench: Bench, path: Path) -> None:
    shapes = {"minified": cached(f"minified-{path.name}", lambda target: minify(path, target))}
    if SHARED.is_dir():
        name = "mi300_resnet_ddp_checkpoint_train"
        shapes["frames and shapes"] = cached("frames.json", lambda target: tile(target, name, 20))
    plain, *others = bench.compare({"plain": layers(path)} | {label: layers(file) for label, file in shapes.items()})
    for (label, file), cost in zip(shapes.items(), others, strict=True):
        speed = file.stat().st_size / cost.seconds / (path.stat().st_size / plain.seconds)
        bench.at_least(f"Bytes a second, {label} over plain", speed, 2 / 3)


def ten_times_larger(bench: Bench, path: Path) -> None:
    larger = larger_trace()
    once, tenfold = bench.compare({"large": layers(path), "ten times larger": layers(larger)})
    bench.under("Time, ten times larger", tenfold.seconds / once.seconds, 11)
    bench.under("Memory, ten times larger", tenfold.peak_bytes / once.peak_bytes, 11)


def against_holistic(path: Path) -> None:
    peer: Command = [peer_venv("hta") / "bin/python", "-c", HOLISTIC, path]
    ours, theirs = Bench(1).compare({"opledger layers": layers(path), "HolisticTraceAnalysis": peer})
    print(f"Times faster than HolisticTraceAnalysis: {theirs.seconds / ours.seconds:.0f}")


def run(bench: Bench) -> None:
    path = large_trace()
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB")
    against_python(bench, path)
    against_igzip(bench, path)
    other_shapes(bench, path)
    if SHARED.is_dir():
        ten_times_larger(bench, path)
    if os.environ.get("HTA"):
        against_holistic(path)
