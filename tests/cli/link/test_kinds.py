"""What a kernel is, by the op that launched it and then by its name."""

import pytest

from support.cli import layers, rows, select, shared, totals
from support.kineto import AUTOGRAD

US = 1000


def launched_by(trace, op, kernel, category="cpu_op"):
    trace.span(category, op, 0, 100)
    trace.kernel(kernel, 200, 300, trace.launch(10, 20))
    return trace


@pytest.mark.parametrize(
    ("op", "kernel", "kind"),
    [
        ("op", "void deep_ep::internode::dispatch<false, 8>(int4*)", "comm"),
        ("op", "c10d::nvshmem_extension::allToAllV(void*)", "comm"),
        ("op", "c10d::symmetric_memory::barrier_kernel(int)", "comm"),
        ("op", "deep_gemm::fp8_gemm_kernel", "compute"),
        ("record_param_comms", "oneshot<8>", "comm"),
        ("_C_custom_ar::all_reduce", "oneshot<8>", "comm"),
        ("symm_mem::fused_all_gather_matmul", "gemm", "compute"),
        ("fsdp::all_gather_copy_in", "multi_tensor_apply_kernel", "compute"),
        ("triton_poi_fused_all_reduce_0", "triton_poi_fused_all_reduce_0", "compute"),
    ],
)
def test_communication(trace, op, kernel, kind):
    assert select("kind", "kernels", launched_by(trace, op, kernel)) == [kind]
    assert select("comm_ns", "summary", trace) == [100 * (kind == "comm")]
    assert bool(rows("collectives", trace)) == (kind == "comm")


def test_a_users_range_is_no_evidence(trace):
    assert select("kind", "kernels", launched_by(trace, "my::all_reduce", "gemm", "user_annotation")) == ["compute"]


def test_an_op_inside_a_collective_keeps_its_kernel(trace):
    trace.op("c10d::allreduce_", 0, 150)
    assert select("kind", "kernels", launched_by(trace, "aten::mul", "scale")) == ["compute"]


def test_communication_by_evidence_is_charged_and_owned_as_any_other(trace):
    trace.backward("torch::autograd::AccumulateGrad", 0, 100)
    trace.op("record_param_comms", 10, 50, tid=AUTOGRAD)
    trace.kernel("oneshot<8>", 200, 400, trace.launch(20, 30, tid=AUTOGRAD), stream=9)
    trace.kernel("gemm", 250, 350, trace.launch(120, 130))
    assert layers("exposed_ns", trace) == {("(gradient sync)", "backward"): 100, ("(no module)", "forward"): 100}


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        ("triton_poi_fused_convolution_attention_transpose_kernel_0", "element-wise"),
        ("triton_red_fused_add_addmm_native_layer_norm_16", "reduction"),
        ("triton_per_fused_convolution_backward_3", "reduction"),
        ("triton_tem_fused__scaled_dot_product_attention_addmm_2", "matrix product"),
        ("triton_tem_fused_flex_attention_1", "attention"),
    ],
)
@pytest.mark.parametrize("has_own_name", [True, False])
def test_an_inductor_kernels_class_is_its_prefixs(trace, kernel, expected, has_own_name):
    launched_by(trace, kernel, kernel if has_own_name else "triton_")
    assert select("class", "kernels", "--by", "class", trace) == [expected]


@pytest.mark.parametrize(
    ("kernel", "is_plain"), [("volta_dgemm_64x64_nn", True), ("cutlass::GroupedGemm", False), ("fusedgemm", False)]
)
def test_only_a_real_dgemm_is_told_to_use_tensor_cores(trace, kernel, is_plain):
    trace.kernel(kernel, 20 * US, 10_000 * US, trace.launch(0, 10 * US))
    assert ("low_tensor_core_use" in select("finding", "findings", trace)) == is_plain


@pytest.mark.parametrize(
    ("frame", "compiles"),
    [
        ("triton/compiler/compiler.py(226): compile", True),
        ("torch/_inductor/compile_fx.py(1620): compile_fx", True),
        ("torch/_dynamo/convert_frame.py(900): _compile", True),
        ("triton/compiler/compiler.py(487): launch_metadata", False),
        ("torch/_inductor/compile_fx.py(1870): run", False),
    ],
)
def test_running_compiled_code_is_not_compiling(trace, frame, compiles):
    trace.kernel("first", 10 * US, 100 * US, trace.launch(0, 5 * US))
    trace.frame(frame, 200 * US, 800 * US)
    trace.kernel("second", 1000 * US, 1100 * US, trace.launch(990 * US, 995 * US))
    assert ("compilation" in totals(rows("idle", trace), "detail", "idle_ns")) == compiles


@pytest.mark.parametrize("name", ["kineto/b200_tp8_infer.json.gz", "h200/compile_graphs_llama.json.xz"])
def test_nothing_compiles_in_a_steady_run(name):
    assert "compilation" not in select("detail", "idle", shared(f"traces/{name}"))
    assert "compilation" not in select("finding", "findings", shared(f"traces/{name}"))
