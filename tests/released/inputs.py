"""Small inputs that between them give every command rows, since a JSON answer without rows shows no columns."""

import shutil

from released import ROOT
from support.kineto import AUTOGRAD, MAIN, PID, Trace, microseconds
from support.nsys import Export

US = 1000
STEPS = 4
MATRICES = {"Input Dims": [[64, 32], [32, 16]], "Input type": ["float", "float"]}
ALL_REDUCE = {
    "Collective name": "allreduce",
    "dtype": "Float",
    "In msg nelems": 512,
    "Out msg nelems": 512,
    "Group size": 2,
    "Process Group Name": "0",
}


def _step(trace, number, start, gemm_us, wait_us):
    def at(*times):
        return [start + time * US for time in times]

    trace.step(number, *at(0, 1000))
    trace.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", *at(1, 90))
    trace.op("aten::copy_", *at(100, 120))
    trace.copy("HtoD (Pageable -> Device)", *at(120, 130), trace.launch(*at(105, 115), "cudaMemcpyAsync"), size=8192)
    trace.module("Net_0", *at(130, 200))
    trace.module("Linear_0", *at(135, 170))
    forward = trace.op("aten::mm", *at(140, 160), seq=number, args=MATRICES)
    trace.kernel("gemm", *at(160, 160 + gemm_us + number), trace.launch(*at(145, 155)))
    memory = {"Addr": number, "Bytes": 4096, "Total Allocated": 4096 * number, "Device Type": 1, "Device Id": 0}
    trace.event(
        ph="i", cat="cpu_instant_event", name="[memory]", pid=PID, tid=MAIN, ts=microseconds(*at(142)), args=memory
    )
    trace.backward("MmBackward0", *at(400, 440), seq=number, arrow=forward)
    trace.kernel("gemm_grad", *at(440, 520), trace.launch(*at(410, 420), tid=AUTOGRAD))
    trace.op("record_param_comms", *at(450, 470), args=ALL_REDUCE)
    trace.kernel("ncclDevKernel_AllReduce", *at(550 - wait_us, 600), trace.launch(*at(455, 465)), stream=20)
    trace.range("Optimizer.step#SGD.step", *at(610, 650))
    trace.op("aten::add_", *at(615, 640))
    trace.kernel("add", *at(640, 660), trace.launch(*at(620, 630)))
    replay = trace.launch(*at(700, 710), "cudaGraphLaunch")
    for place, name in enumerate(["norm", "attend"] * 3):
        trace.kernel(name, *at(720 + 20 * place, 735 + 20 * place), replay)


def _training(path, rank):
    """Work before and after the steps sets the window's edges, so that they do not depend on the steps' ranges."""
    trace = Trace(path, rank=rank)
    trace.fill(20 * US, 30 * US, trace.launch(0, 10 * US, "cudaMemsetAsync"), size=64)
    for number in range(1, STEPS + 1):
        _step(trace, number, number * 1000 * US, gemm_us=100 + 50 * rank, wait_us=60 * (1 - rank))
    end = (STEPS + 1) * 1000 * US
    trace.copy("DtoH (Device -> Pinned)", end + 20 * US, end + 30 * US, trace.launch(end + US, end + 9 * US), size=4)
    trace.write()


def _even_steps(path, kernel_us):
    trace = Trace(path)
    for number in range(STEPS):
        start = number * (kernel_us + 10) * US
        trace.step(number, start, start + (kernel_us + 10) * US)
        trace.kernel("gemm", start + 10 * US, start + (kernel_us + 10) * US, trace.launch(start + US, start + 5 * US))
    trace.write()


def write(folder):
    """Gives the names of the inputs to try, in turn. `fast.json` and `slow.json` are for `diff --fail-above`."""
    (folder / "ranks").mkdir()
    for rank in range(2):
        _training(folder / f"ranks/{rank}.json", rank)
    _even_steps(folder / "fast.json", 100)
    _even_steps(folder / "slow.json", 400)
    export = Export(folder / "sampled.sqlite")
    export.range("forward", 0, 100)
    export.kernel("gemm", 60, 90, export.launch(20, 30))
    export.samples("SM Active", {0: 10, 70: 50, 200: 0})
    export.write()
    shutil.copy(ROOT / "tests/samples/recording-v1.opl", folder / "run.opl")
    return ("ranks", "run.opl", "sampled.sqlite")
