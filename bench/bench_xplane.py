"""`opledger layers` on a large .xplane.pb, against xprof's table of kernels."""

from harness import OPLEDGER, Bench, cached, peer_venv
from large_xplane import write_large_xplane

MEGABYTES = 120

# xprof saves its result beside its input and would reuse that, so each run gets a link in a new folder.
XPROF = """
import os, sys, tempfile
from xprof.convert.raw_to_tool_data import xspace_to_tool_data
with tempfile.TemporaryDirectory() as folder:
    os.symlink(sys.argv[1], folder + "/host.xplane.pb")
    assert "fusion_499" in str(xspace_to_tool_data([folder + "/host.xplane.pb"], "kernel_stats", {})[0])
"""


def run(bench: Bench) -> None:
    path = cached("large.xplane.pb", lambda made: write_large_xplane(made, MEGABYTES))
    print(f"{path.name}: {path.stat().st_size / 1e6:.0f} MB")
    ours, peer = bench.compare(
        {
            "opledger layers": [OPLEDGER, "layers", path],
            "xprof kernel_stats": [peer_venv("jax") / "bin/python", "-c", XPROF, path.resolve()],
        }
    )
    bench.at_least("Times faster than xprof", peer.seconds / ours.seconds, 15)
    bench.under("Peak memory over the file's size", ours.peak_bytes / path.stat().st_size, 1)
