"""The findings that rest on patterns of work, each beside a healthy look-alike, and their joint prices."""

import itertools

import pytest

from support.cli import answer, rows, run, select
from support.kineto import Trace
from support.program import COMM_STREAM, MS, Do, hand_over, write_traces
from support.workload import GEMM, US, Workload

ADD = "void at::native::vectorized_elementwise_kernel<4, add>"
SOFTMAX = "void at::native::cunn_SoftMaxForward<4, float, SoftMaxForwardEpilogue>"
LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


def findings(*args):
    return {row["finding"]: row for row in rows("findings", *args)}


def play(trace, step, steps=3):
    work = Workload(trace)
    for _ in work.steps(steps):
        step(work)
        work.wait()
    return trace


def about(us, rel=0.03):
    return pytest.approx(us * US, rel=rel)


def attention(work, product="aten::bmm", softmax=(SOFTMAX, "aten::_softmax")):
    work.kernel(GEMM, 3000, op="aten::mm")
    work.kernel(GEMM, 1000, op=product)
    work.kernel(ADD, 1000, op="aten::add")
    work.kernel(softmax[0], 2000, op=softmax[1])
    work.kernel(ADD, 1000, op="aten::native_dropout")
    work.kernel(GEMM, 1000, op=product)
    work.kernel(ADD, 100, op="aten::add")


def test_unfused_attention_loses_its_passes_over_the_scores_in_both_directions(trace):
    def step(work):
        attention(work)
        for name, op in [
            (GEMM, "aten::bmm"),
            ("cunn_SoftMaxBackward", "aten::_softmax_backward_data"),
            (GEMM, "aten::bmm"),
        ]:
            work.kernel(name, 1000, op=op)

    found = findings(play(trace, step))["unfused_attention"]
    assert found["saving_ns"] == about(5000 + 0.35 * 4000)
    assert found["low_ns"] < found["saving_ns"] < found["high_ns"]
    assert "scaled_dot_product_attention" in found["remedy"] and "aten::bmm has" in found["evidence"]


@pytest.mark.parametrize(
    "look_alike",
    [
        pytest.param({"product": "aten::mm"}, id="a router"),
        pytest.param(
            {"softmax": ("cunn_SoftMaxForward<LogSoftMaxForwardEpilogue>", "aten::_log_softmax")}, id="a loss"
        ),
        pytest.param({"softmax": ("flash_fwd_kernel", "aten::_flash_attention_forward")}, id="fused"),
    ],
)
def test_other_softmaxes_are_no_attention(trace, look_alike):
    assert "unfused_attention" not in findings(play(trace, lambda work: attention(work, **look_alike)))


def test_attention_that_fell_back_is_not_told_to_use_what_it_uses(trace):
    def step(work):
        with work.inside(trace.op, "aten::_scaled_dot_product_attention_math"):
            attention(work)

    assert "fell back" in findings(play(trace, step))["unfused_attention"]["remedy"]


def optimizing(kernel, count, pause=30):
    def step(work):
        work.kernel(GEMM, 100)
        with work.inside(work.trace.range, "Optimizer.step#AdamW.step"):
            for _ in range(count):
                work.pause(pause)
                work.kernel(kernel, 3, op="aten::add_")

    return step


def test_an_unfused_optimizer_comes_before_graphs_and_is_not_counted_in_them(trace):
    def step(work):
        for _ in range(150):
            work.pause(30)
            work.kernel(GEMM, 3)
        optimizing(ADD, 100)(work)

    found = findings(play(trace, step))
    assert list(found) == ["unfused_optimizer", "launch_bound"]
    assert found["launch_bound"]["saving_ns"] > found["unfused_optimizer"]["saving_ns"] > 2000 * US
    (graphs,) = rows("whatif", "--graphs", trace)
    assert found["launch_bound"]["saving_ns"] < 0.7 * graphs["saving_ns"]
    assert "fused=True" in found["unfused_optimizer"]["remedy"]


@pytest.mark.parametrize(("kernel", "count"), [("multi_tensor_apply_kernel<FusedAdam>", 40), (ADD, 4)])
def test_an_optimizer_that_takes_parameters_together_is_fine(trace, kernel, count):
    assert "unfused_optimizer" not in findings(play(trace, optimizing(kernel, count)))


BLOCK = ("aten::layer_norm", "aten::linear", "aten::gelu", "aten::linear")


def training(inside_node):
    """One block forward, then a backward node that runs these ops, with sequence numbers, before its own."""
    numbers = itertools.count(1)

    def recorded(work, name):
        with work.inside(work.trace.op, name, seq=next(numbers)):
            work.kernel(GEMM, 500, op="aten::inner")
            work.pause(1)

    def step(work):
        for name in BLOCK:
            recorded(work, name)
        with work.inside(work.trace.op, "autograd::engine::evaluate_function: AddmmBackward0"):
            work.pause(1)
            for name in inside_node:
                recorded(work, name)
            work.kernel(GEMM, 4000, op="aten::mm")

    return step


def test_recompute_is_found_without_modules(trace):
    assert findings(play(trace, training(BLOCK)))["recompute"]["saving_ns"] == about(2000)
    assert set(select("phase", "layers", trace)) == {"forward", "backward"}


@pytest.mark.parametrize(
    "inside_node", [(), ("aten::t", "aten::mm", "aten::t", "aten::mm")], ids=["plain", "create_graph"]
)
def test_a_backward_pass_of_its_own_ops_is_no_recompute(trace, inside_node):
    assert "recompute" not in findings(play(trace, training(inside_node)))


def product(kernel, sizes=None, element="c10::BFloat16"):
    def step(work):
        work.kernel(kernel, 6000, op="aten::mm")
        if sizes:
            work.trace.events[-2]["args"] |= {"Input Dims": [sizes[:2], sizes[1:]], "Input type": [element] * 2}

    return step


ALIGN_1 = "void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1>(Params)"


@pytest.mark.parametrize(
    ("step", "remedy"),
    [
        (product(ALIGN_1), "record_shapes=True shows which"),
        (product(ALIGN_1, [4096, 768, 50257]), "from 50257 to 50304"),
        (product(GEMM, [4096, 100, 512]), "from 100 to 112"),
    ],
)
def test_misaligned_shapes_say_what_to_pad(trace, step, remedy):
    assert remedy in findings(play(trace, step))["misaligned_shapes"]["remedy"]


@pytest.mark.parametrize(
    "step",
    [
        pytest.param(product(GEMM, [4097, 768, 50304]), id="an odd batch"),
        pytest.param(product(GEMM, [1, 768, 50257]), id="one row"),
        pytest.param(product(GEMM, [4096, 100, 512], "float"), id="16 bytes of floats"),
        pytest.param(product("cutlass_80_simt_sgemm_128x128_nt_align1"), id="no tensor cores"),
        pytest.param(product("cutlass_80_tensorop_i16832gemm_s8_align16"), id="align16"),
    ],
)
def test_sizes_that_cost_nothing_are_not_misaligned(trace, step):
    assert "misaligned_shapes" not in findings(play(trace, step))


def compiling_in(trace, slow_steps):
    work = Workload(trace)
    for number in work.steps(6):
        if number in slow_steps:
            work.spend(trace.range, "_compile.compile_inner (dynamo_timed)", 200_000)
        work.kernel(GEMM, 5000)
        work.wait()
    return trace


def test_a_cold_start_is_told_once_and_the_rest_is_about_the_other_steps(trace):
    (found,) = rows("findings", compiling_in(trace, {0, 1}))
    assert (found["finding"], found["saving_ns"], found["once_ns"]) == ("cold_start", 0, about(400_000))
    assert "compiling" in found["evidence"] and "from step 2 on" in found["evidence"]
    assert select("verdict real_step_ns", "summary", trace) == [("compute", about(5000))]
    assert "costs 400 ms once" in run(trace).stdout
    assert findings("--steps", "2-", trace) == {}


def test_compiling_that_comes_back_is_no_cold_start_and_is_priced_by_the_mean(trace):
    (found,) = rows("findings", compiling_in(trace, {0, 4}))
    assert (found["finding"], found["saving_ns"]) == ("compilation", about(400_000 / 6))
    assert "a mean over all" in found["evidence"]


def test_a_first_step_with_a_larger_input_is_not_cold(trace):
    work = Workload(trace)
    for number in work.steps(4):
        work.kernel(GEMM, 5000 if number else 90_000)
        work.wait()
    assert findings(trace) == {}


@pytest.mark.parametrize(("slow_launch", "code"), [(0, "cold_start"), (1, "host_work")])
def test_only_a_kernels_first_launch_loads_it(trace, slow_launch, code):
    work = Workload(trace)
    work.kernel(ADD, 10)
    for launch in range(3):
        start = work.host_ns
        work.pause(300_000 if launch == slow_launch else 5)
        trace.kernel("conv", work.host_ns, work.host_ns + 500 * US, trace.launch(start, work.host_ns))
        work.pause(600)
    assert next(iter(findings(trace))) == code


def test_a_loader_that_stalls_now_and_then_is_found(trace):
    work = Workload(trace)
    for number in work.steps(8):
        work.spend(trace.range, LOADER, 40_000 if number % 4 == 1 else 10)
        work.kernel(GEMM, 5000)
        work.wait()
    assert findings(trace)["data_loading"]["saving_ns"] == about(10_000)


def test_many_short_waits_add_up_but_a_steps_last_wait_is_usual(tmp_path):
    def step(waits):
        def play_step(work):
            for _ in range(50):
                work.pause(40)
                work.kernel(GEMM, 60)
                if waits:
                    work.wait()

        return play_step

    found = findings(play(Trace(tmp_path / "many.json"), step(True)))["host_synchronisation"]
    assert found["saving_ns"] == about(49 * 41, rel=0.15) and "49 times" in found["evidence"]
    assert findings(play(Trace(tmp_path / "one.json"), step(False))) == {}


def test_a_verdict_has_its_finding_however_few_the_launches(trace):
    def step(work):
        for _ in range(3):
            work.kernel(GEMM, 5)
            work.pause(100)

    assert select("verdict", "summary", play(trace, step)) == ["launches"]
    assert list(findings(trace)) == ["launch_bound"]


def test_remedies_name_pytorch_only_to_its_users(trace):
    def step(work):
        for _ in range(30):
            work.kernel("__omp_offloading_main_l12", 5, op="target_region")
            work.pause(100)

    work = Workload(trace)
    for _ in work.steps():
        step(work)
    assert "torch" not in findings(trace)["launch_bound"]["remedy"]


@pytest.fixture
def three_causes(trace):
    def step(work):
        with work.inside(trace.frame, "train.py(7): step"):
            with work.inside(trace.frame, "data.py(3): next_batch"):
                work.spend(trace.range, LOADER, 8000)
            with work.inside(trace.frame, "model.py(20): attend"):
                with work.inside(trace.frame, "transformers/models/a/modeling_a.py(9): eager"):
                    attention(work)
                work.pause(1)
            work.kernel("ampere_sgemm_128x64_nn", 3000)
            work.pause(1)

    return play(trace, step)


def test_a_price_is_what_whatif_predicts_alone_and_together(three_causes):
    found = answer("findings", three_causes)
    assert [row["finding"] for row in found["rows"]] == ["data_loading", "unfused_attention", "low_tensor_core_use"]
    for row in found["rows"]:
        (fixed,) = rows("whatif", "--fix", row["finding"], three_causes)
        assert [fixed[name] for name in ("saving_ns", "low_ns", "high_ns")] == [
            row[name] for name in ("saving_ns", "low_ns", "high_ns")
        ]
    (together,) = rows("whatif", *(f"--fix={row['finding']}" for row in found["rows"]), three_causes)
    assert together["after_ns"] == found["headline"]["joint_after_ns"] == about(20_100 - 7840 - 4700 - 2500)
    assert "All three together: 20.1 ms to 5.0" in run(three_causes).stdout
    assert "it has data_loading, unfused" in run("whatif", "--fix", "recompute", three_causes, status=2).stderr


def test_a_finding_names_its_line_of_code(three_causes):
    assert select("source", "findings", three_causes) == [
        "data.py(3): next_batch",
        "model.py(20): attend",
        "train.py(7): step",
    ]
    assert "At model.py(20): attend, through modeling_a.py(9): eager." in " ".join(
        run("findings", three_causes).stdout.split()
    )


def test_without_a_replay_prices_are_bounds_and_say_so(trace):
    for step in range(3):
        trace.kernel("nchwToNhwcKernel", step * 4 * MS, step * 4 * MS + MS)
        trace.kernel(GEMM, step * 4 * MS + MS, (step + 1) * 4 * MS)
    found = answer("findings", trace)
    (row,) = found["rows"]
    assert (row["finding"], row["saving_ns"], row["low_ns"], row["is_bound"]) == (
        "layout_conversions",
        3 * MS,
        None,
        True,
    )
    assert any("not predictions" in note for note in found["notes"])


def ranks_with_delays(folder, *delays_ms):
    def step(delay_ms):
        return [
            Do("work", "load", delay_ms * MS),
            Do("kernel", "model", 4 * MS),
            *hand_over(7, COMM_STREAM, 1),
            Do("collective", "reduce", 100 * US, COMM_STREAM),
            Do("sync_device"),
        ]

    return write_traces(folder, [step(delay) for delay in delays_ms], 4)


def test_a_wait_for_a_slow_rank_is_not_told_to_send_less(tmp_path):
    found = answer("findings", ranks_with_delays(tmp_path, 1, 1, 21, 1))
    assert (found["rows"][0]["finding"], found["rows"][0]["saving_ns"]) == ("straggler", about(20_000))
    assert not any("send less" in row["remedy"] for row in found["rows"])
    assert found["headline"]["verdict"].startswith("Waiting for rank 2")


@pytest.mark.parametrize(
    ("norm", "saving_us"), [("batch_norm_kernel", 400 + 1560 + 500), ("batch_norm_channels_last", 0)]
)
def test_channels_last_also_speeds_up_the_norms_unless_the_model_has_it(trace, norm, saving_us):
    def step(work):
        work.kernel("cudnn::nchwToNhwcKernel", 400)
        work.kernel("sm90_xmma_fprop_implicit_gemm_nhwc", 5000)
        work.kernel(norm, 3000)

    assert sum(select("saving_ns", "findings", play(trace, step))) == about(saving_us)


def test_removing_waits_is_not_credited_with_running_streams_side_by_side(tmp_path):
    step = [Do(what, "model", 5 * MS, stream) for stream in (7, 8, 9) for what in ("kernel", "sync_device")]
    folder = write_traces(tmp_path, [step], 3)
    assert findings(folder) == {}
    assert all(saving < 50 * US for saving in select("saving_ns", "syncs", folder))


def test_a_slight_pageable_copy_is_a_synchronisation(trace):
    def step(work):
        for _ in range(2):
            work.kernel(GEMM, 4000)
            call = trace.launch(work.host_ns, work.device_ns + 32 * US, "cudaMemcpyAsync")
            trace.copy("DtoH (Device -> Pageable)", work.device_ns + US, work.device_ns + 31 * US, call)
            work.host_ns = work.device_ns = work.device_ns + 32 * US
            work.pause(2000)

    assert next(iter(findings(play(trace, step)))) == "host_synchronisation"
