"""Kernel classes, FLOPs and the share of peak."""

import pytest

from support.cli import rows, run, select, totals

CLASSES = {
    "matrix product": ["ampere_sgemm_128x64_nn", "Cijk_Ailk_Bljk_BBS_BH", "nvjet_tst_128x256"],
    "convolution": ["sm90_xmma_fprop_implicit_gemm", "cudnn::winograd_nonfused::winogradForwardData4x4"],
    "attention": ["pytorch_flash::flash_fwd_kernel", "fmha_cutlassF_f16"],
    "normalisation": ["at::native::vectorized_layer_norm_kernel", "cudnn::bn_fw_tr_1C11_kernel_NCHW"],
    "element-wise": ["at::native::vectorized_elementwise_kernel<4>", "triton_poi_fused_addmm_relu_0"],
    "reduction": ["at::native::reduce_kernel<512, 1>"],
    "layout": ["cudnn::ops::nchwToNhwcKernel"],
    "communication": ["ncclDevKernel_AllReduce_Sum_f32"],
    "copy": ["at::native::CatArrayBatchedCopy"],
    "other": ["my_kernel"],
}
MM = 2 * 100 * 200 * 300


def add_op(trace, name, shapes, *, at=0, kernel="gemm", length=1000, kind="c10::BFloat16", values=None):
    args = {"Input type": [kind if shape else "Scalar" for shape in shapes]}
    trace.op(name, at, at + 100, shapes=shapes, args=args | ({"Concrete Inputs": values} if values else {}))
    trace.kernel(kernel, at + 200, at + 200 + length, trace.launch(at + 10, at + 20))


def add_mm(trace, **options):
    add_op(trace, "aten::mm", [[100, 200], [200, 300]], **options)


def test_a_row_for_each_class(trace):
    for at, name in enumerate(name for names in CLASSES.values() for name in names):
        trace.kernel(name, 10 * at, 10 * at + 5)
    found = select("class events device_ns", "kernels", "--by", "class", trace)
    assert sorted(found) == sorted((name, len(names), 5 * len(names)) for name, names in CLASSES.items())


@pytest.mark.parametrize(
    ("op", "kernel", "expected"),
    [
        ("aten::cudnn_convolution", "ampere_sgemm_128x64_nn", "convolution"),
        ("aten::native_layer_norm", "my_kernel", "normalisation"),
        ("aten::addmm", "elementwise_kernel", "element-wise"),
    ],
)
def test_the_op_settles_an_unclear_name(trace, op, kernel, expected):
    add_op(trace, op, [], kernel=kernel)
    assert select("class", "kernels", "--by", "class", trace) == [expected]


@pytest.mark.parametrize(
    ("op", "shapes", "values", "flops"),
    [
        ("aten::mm", [[100, 200], [200, 300]], None, MM),
        ("aten::addmm", [[300], [100, 200], [200, 300], [], []], None, MM),
        ("aten::bmm", [[7, 100, 200], [7, 200, 300]], None, 7 * MM),
        (
            "aten::convolution",
            [[2, 4, 16, 16], [8, 2, 3, 3], *[[]] * 7],
            ["", "", "", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "2"],
            2 * (2 * 8 * 8) * (8 * 2 * 3 * 3),
        ),
        (
            "aten::convolution_backward",
            [[2, 8, 8, 8], [2, 4, 16, 16], [8, 2, 3, 3], *[[]] * 8],
            ["", "", "", "[0]", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "2", "[False, True, False]"],
            2 * (2 * 8 * 8) * (8 * 2 * 3 * 3),
        ),
        ("aten::_scaled_dot_product_flash_attention", [[2, 4, 16, 8]] * 3, None, 4 * 2 * 4 * 16 * 16 * 8),
        ("aten::_scaled_dot_product_flash_attention_backward", [[2, 4, 16, 8]] * 5, None, 10 * 2 * 4 * 16 * 16 * 8),
        ("aten::relu", [[100, 200]], None, None),
        ("aten::mm", [[100, 200], [7, 300]], None, None),
        ("aten::mm", [], None, None),
        ("aten::convolution", [[2, 4, 16, 16], [8, 2, 3, 3]], None, None),
    ],
)
def test_flops(trace, op, shapes, values, flops):
    add_op(trace, op, shapes, values=values)
    assert select("flops", "ops", trace) == select("flops", "layers", trace) == [flops]


def test_bytes_and_rate(trace):
    add_mm(trace)
    size = 2 * (100 * 200 + 200 * 300 + 100 * 300)
    assert select("tensor_bytes estimated_ns tflops peak_share", "ops", trace) == [(size, 1000, 12, None)]


def test_an_op_inside_a_counted_one_is_not_counted_again(trace):
    trace.op("aten::addmm", 0, 500, shapes=[[300], [100, 200], [200, 300]])
    add_mm(trace, at=100)
    assert dict(select("op flops", "ops", trace)) == {"aten::addmm": None, "aten::mm": MM}


@pytest.mark.parametrize(("other_ns", "rate", "covered"), [(250, 12, "80%"), (3000, None, "25%")])
def test_a_total_has_a_rate_only_if_the_estimate_covers_most_of_it(trace, other_ns, rate, covered):
    add_mm(trace)
    add_op(trace, "aten::relu", [[100, 300]], at=1000, length=other_ns)
    assert select("device_ns estimated_ns tflops", "layers", trace) == [(1000 + other_ns, 1000, rate)]
    assert f"({covered} of device time)" in run("ops", trace).stdout


def test_flops_go_to_module_and_phase(trace):
    trace.module("Linear_0", 0, 500)
    forward = trace.op("aten::mm", 10, 100, seq=1, shapes=[[100, 200], [200, 300]])
    trace.backward("MmBackward0", 1000, 2000, seq=1, arrow=forward)
    trace.op("aten::mm", 1100, 1200, tid=200, shapes=[[100, 300], [300, 200]])
    trace.op("aten::mm", 1300, 1400, tid=200, shapes=[[200, 100], [100, 300]])
    found = totals(rows("layers", trace), "module phase", "flops")
    assert found == {("Linear_0", "forward"): MM, ("Linear_0", "backward"): 2 * MM}


@pytest.mark.parametrize(
    ("kind", "options", "peak"), [("c10::BFloat16", (), 312), ("float", (), 156), ("float", ("--peak-tflops", 48), 48)]
)
def test_share_of_peak(trace, kind, options, peak):
    trace.header["deviceProperties"][0]["name"] = "NVIDIA A100-SXM4-80GB"
    add_mm(trace, kind=kind)
    for command in ("ops", "layers"):
        assert select("peak_share", command, *options, trace) == [pytest.approx(12 / peak, rel=1e-3)]


@pytest.mark.parametrize("peak", ["0", "-1", "fast", "nan"])
def test_a_peak_must_be_positive(trace, peak):
    assert "--peak-tflops" in run("ops", "--peak-tflops", peak, trace, status=2).stderr
