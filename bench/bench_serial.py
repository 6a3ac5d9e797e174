"""How much of `opledger layers` on one plain file is serial, from the times of its stages; see stages.c."""

import subprocess
from pathlib import Path

from harness import BUILD, Bench
from large_trace import large_trace

THREADS = 16


def time_stages(path: Path, threads: int) -> dict[str, tuple[float, float]]:
    """For each stage, its seconds and those of them that are serial."""
    lines = subprocess.check_output([BUILD / "bench" / "stages", "layers", path, str(threads)], text=True).splitlines()
    return {name: (float(whole), float(serial)) for name, whole, serial in (line.split(",") for line in lines)}


def run(bench: Bench) -> None:
    subprocess.run(["cmake", "--build", BUILD, "--target", "stages"], stdout=subprocess.DEVNULL, check=True)
    path = large_trace()
    rounds = [(time_stages(path, 1), time_stages(path, THREADS)) for _ in range(bench.repeats)]
    print(f"Best of {bench.repeats} runs: on one thread; cut up for {THREADS}; the serial part of that")
    # An interruption of any one job makes it the longest, so a median would count other programs' work as serial.
    all_alone = all_serial = 0.0
    for stage in rounds[0][0]:
        alone = min(one[stage][0] for one, _ in rounds)
        whole, serial = (min(many[stage][at] for _, many in rounds) for at in range(2))
        print(f"  {stage:<32}{alone * 1e3:8.1f} ms{whole * 1e3:8.1f} ms{serial * 1e3:8.1f} ms")
        all_alone += alone
        all_serial += serial
    bench.under("Serial time, in percent of the time on one thread", 100 * all_serial / all_alone, 8)
