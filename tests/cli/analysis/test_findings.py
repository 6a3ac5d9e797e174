"""Findings and verdicts, on generated workloads."""

import pytest

from support.cli import anomalies, rows, run, select
from support.workload import GEMM, US, Workload

ADD = "void at::native::vectorized_elementwise_kernel<4, add>"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def findings(trace, *options):
    return {row["finding"]: row for row in rows("findings", *options, trace)}


def play(trace, step, ill=True):
    work = Workload(trace)
    for _ in work.steps():
        step(work, ill)
    return trace


def stall(kind, name):
    """The host spends 3 ms in a span: the device runs dry, unless it has enough queued."""

    def step(work, ill):
        work.kernel(GEMM, 10 if ill else 4000)
        work.spend(work.call if kind == "call" else getattr(work.trace, kind), name, 3000)
        work.kernel(GEMM, 1000)

    return step


def communication(work, ill):
    start = max(work.device_ns, work.host_ns + 5 * US)
    work.kernel(GEMM, 4000)
    if ill:
        work.kernel(ALL_REDUCE, 6000)
    else:
        work.trace.kernel(ALL_REDUCE, start + 10 * US, start + 3900 * US, stream=9)


def synchronisation(work, ill):
    work.kernel(GEMM, 4000)
    work.wait()
    work.pause(2000 if ill else 1)
    work.kernel(GEMM, 1000)


def launches(work, ill):
    for _ in range(50):
        work.pause(25)
        work.kernel(GEMM, 3 if ill else 100)


def broadcast(work, ill):
    with work.inside(work.trace.range, "DistributedDataParallel.forward"):
        work.kernel(GEMM, 10 if ill else 4000, op="aten::flatten_dense_tensors")
        work.spend(work.trace.op, "c10d::broadcast_", 3000)
        work.kernel(GEMM, 1000)


def fusable(work, ill):
    work.kernel(GEMM, 2000 if ill else 40000)
    for _ in range(40):
        work.kernel(ADD, 50)


def layout(work, ill):
    work.kernel("cudnn::ops::nchwToNhwcKernel", 1000 if ill else 10)
    work.kernel("sm90_xmma_fprop_implicit_gemm", 3000)


def pageable(work, ill):
    name = f"Memcpy HtoD ({'Pageable' if ill else 'Pinned'} -> Device)"
    work.kernel(name, 3000, call="cudaMemcpyAsync", cat="gpu_memcpy", args={"bytes": 1 << 20})
    work.kernel(GEMM, 1000)


def slow_layer(work, ill):
    with work.inside(work.trace.module, "Net_0"):
        for block in range(6):
            with work.inside(work.trace.module, f"Block_{block}"):
                work.kernel(GEMM, 5000 if ill and block == 2 else 1000)


def tensor_cores(work, ill):
    work.kernel("ampere_sgemm_128x64_nn" if ill else GEMM, 4000)


def graphs(work, ill):
    for _ in range(2):
        work.kernel(GEMM, 1000, call="cudaGraphLaunch", after=5000 if ill else 2)


# Each step is slow for that reason if `ill`. Otherwise the same work is there but costs nothing.
CASES = {
    "exposed_communication": (communication, 6000),
    "data_loading": (stall("range", LOADER), 2000),
    "host_synchronisation": (synchronisation, 2000),
    "launch_bound": (launches, 1200),
    "host_work": (stall("op", "aten::nonzero"), 2000),
    "buffer_broadcast": (broadcast, 2000),
    "fusable_kernels": (fusable, 1360),
    "layout_conversions": (layout, 1300),
    "pageable_copies": (pageable, 2550),
    "compilation": (stall("range", "_compile.compile_inner (dynamo_timed)"), 2000),
    "allocation": (stall("call", "cudaMalloc"), 2000),
    "garbage_collection": (stall("frame", "Python GC"), 2000),
    "slow_layer": (slow_layer, 4000),
    "low_tensor_core_use": (tensor_cores, 3330),
}


@pytest.mark.parametrize("code", CASES)
def test_a_finding_is_made_and_priced(trace, code):
    step, saving_us = CASES[code]
    found = findings(play(trace, step))[code]
    assert found["saving_ns"] == pytest.approx(saving_us * US, rel=0.05)
    assert 0.03 <= found["share"] <= 1
    assert found["title"] and found["evidence"] and found["remedy"]
    program, *arguments = found["command"].split()
    assert program == "opledger" and rows(*arguments, trace)


@pytest.mark.parametrize("code", CASES)
def test_the_same_work_is_no_finding_where_it_costs_nothing(trace, code):
    # A pinned copy that runs alone is still worth hiding.
    assert set(findings(play(trace, CASES[code][0], ill=False))) <= {"exposed_copies"} - {code}


@pytest.mark.parametrize(("code", "name"), [("data_loading", LOADER), ("compilation", "compile_fx (dynamo_timed)")])
def test_without_a_device_a_finding_points_to_a_command_that_has_rows(trace, code, name):
    trace.step(0, 0, 10_000)
    trace.range(name, 100, 6000)
    trace.op("aten::stack", 200, 5000)
    trace.op("aten::mm", 6000, 9000)
    assert rows(*findings(trace)[code]["command"].split()[1:], trace)


@pytest.mark.parametrize(("name", "is_ascend"), [("aclopCompileAndExecute", True), ("nvrtcCompileProgram", False)])
def test_only_ascends_compiler_gets_advice_for_ascend(trace, name, is_ascend):
    assert ("jit_compile" in findings(play(trace, stall("call", name)))["compilation"]["remedy"]) is is_ascend


@pytest.mark.parametrize(("code", "is_guess"), [("fusable_kernels", True), ("exposed_communication", False)])
def test_a_guess_is_labelled(trace, code, is_guess):
    assert findings(play(trace, CASES[code][0]))[code]["is_guess"] is is_guess


def test_a_device_saving_is_capped_by_the_host(trace):
    def step(work, ill):
        communication(work, ill)
        work.pause(8490)

    found = findings(play(trace, step))["exposed_communication"]
    assert found["saving_ns"] == pytest.approx((10_000 - 8500) * US, abs=20 * US)


def test_waiting_for_the_device_is_not_time_that_the_host_needs(trace):
    def step(work, ill):
        communication(work, ill)
        work.wait()

    assert findings(play(trace, step))["exposed_communication"]["saving_ns"] == 6000 * US


def test_communication_that_the_host_never_waits_for_saves_nothing(trace):
    def step(work, ill):
        communication(work, ill)
        work.pause(30_000)

    assert "exposed_communication" not in findings(play(trace, step))


def test_findings_come_by_falling_saving(trace):
    def step(work, ill):
        for part in (layout, communication, tensor_cores):
            part(work, ill)

    assert list(findings(play(trace, step))) == ["exposed_communication", "low_tensor_core_use", "layout_conversions"]


def test_steps_can_be_picked(trace):
    work = Workload(trace)
    for number in work.steps(4):
        layout(work, ill=number == 0)
    assert "layout_conversions" in findings(trace)
    assert findings(trace, "--steps", "1-") == {}


def unlaunched(work, ill):
    work.trace.kernel(GEMM, work.host_ns, work.host_ns + US)
    work.pause(1000)


@pytest.mark.parametrize(
    ("step", "verdict", "words"),
    [
        (tensor_cores, "compute", "Compute-bound"),
        (communication, "communication", "Communication-bound"),
        (pageable, "copies", "Copy-bound"),
        (CASES["host_work"][0], "host", "Host-bound"),
        (launches, "launches", "Launch-bound"),
        (CASES["data_loading"][0], "data", "Data-bound"),
        (graphs, "incomplete", "Incomplete capture"),
        (unlaunched, "unknown", "Cannot tell"),
    ],
)
def test_verdicts(trace, step, verdict, words):
    play(trace, step)
    assert select("verdict", "summary", trace) == [verdict]
    assert words in run("summary", trace).stdout.splitlines()[0]


def test_ops_alone_give_no_verdict(trace):
    trace.op("aten::mm", 0, 1000)
    assert select("verdict", "summary", trace) == ["unknown"]
    assert findings(trace) == {}


@pytest.mark.parametrize("ill", [True, False])
def test_long_queued_gaps_around_replays_are_missing_kernels(trace, ill):
    assert ("missing_kernels" in anomalies(play(trace, graphs, ill))) is ill


@pytest.mark.parametrize(("view_us", "inflated"), [(25, True), (1, False)])
def test_slow_trivial_ops_are_inflated_host_time(trace, view_us, inflated):
    def step(work, ill):
        for _ in range(20):
            work.spend(trace.op, "aten::view", view_us)
            work.pause(20)
            work.kernel(GEMM, 2)

    play(trace, step)
    assert ("inflated_host_time" in anomalies(trace)) is inflated
    assert ("inflated" in run("summary", trace).stdout) is inflated
    assert findings(trace)["launch_bound"]["is_guess"] is inflated


def test_trivial_ops_that_are_slow_in_one_step_are_not_the_profilers_doing(trace):
    work, view_us = Workload(trace), 100
    for _ in work.steps():
        for _ in range(20):
            work.spend(trace.op, "aten::view", view_us)
            work.kernel(GEMM, 2)
        view_us = 1
    ((calls, self_ns),) = [row[1:] for row in select("op calls host_self_ns", "ops", trace) if row[0] == "aten::view"]
    assert self_ns / calls > 10 * US
    assert "inflated_host_time" not in anomalies(trace)
