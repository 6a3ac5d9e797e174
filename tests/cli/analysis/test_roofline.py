"""The work of each kind of op, the roofs of devices, and the time lost against them."""

import random

import pytest

from released.answers import SAMPLES
from support.cli import answer, rows, run, select, shared
from support.kineto import Trace

H100 = {"name": "NVIDIA H100 80GB HBM3"}
BF16, F32, I64, I32 = "c10::BFloat16", "float", "long int", "int"
FP8, FP4 = "c10::Float8_e4m3fn", "c10::Float4_e2m1fn_x2"
GIB = 1 << 30


def arguments(*given, strides=None):
    """Each is a tensor as (type, *sizes), a list of sizes for BF16, or the text of another value."""
    given = [(BF16, *each) if isinstance(each, list) else each for each in given]
    found = {
        "Input Dims": [[] if isinstance(each, str) else list(each[1:]) for each in given],
        "Input type": ["Scalar" if isinstance(each, str) else each[0] for each in given],
        "Concrete Inputs": [each if isinstance(each, str) else "" for each in given],
    }
    return found | ({"Input Strides": strides} if strides else {})


def call(trace, name, *given, at=0, length=1_000_000, kernel="kernel", device=0, strides=None):
    trace.op(name, at, at + 100, args=arguments(*given, strides=strides))
    trace.kernel(kernel, at + 200, at + 200 + length, trace.launch(at + 10, at + 20), device=device)


def on(trace, *devices):
    trace.header["deviceProperties"] = [{"id": at} | each for at, each in enumerate(devices)]
    return trace


@pytest.fixture
def h100(trace):
    return on(trace, H100)


def decode_product(trace, **options):
    """It moves 50,360,320 bytes, which takes 15,033 ns at 3.35 TB/s."""
    call(trace, "aten::mm", [1, 2048], [2048, 12288], **{"length": 20_000} | options)


def large_product(trace, **options):
    """It has 2 ** 37 FLOPs, which take 138,968 ns at 989 TFLOP/s."""
    call(trace, "aten::mm", [4096, 4096], [4096, 4096], **{"length": 200_000} | options)


def test_rows_come_by_time_lost(h100):
    decode_product(h100)
    large_product(h100, at=100_000)
    call(h100, "aten::relu", [1 << 20], at=400_000, length=100_000)
    assert select("op m n k bound_by lost_ns", "roofline", h100) == [
        ("aten::relu", None, None, None, "memory", 100_000 - 1252),
        ("aten::mm", 4096, 4096, 4096, "arithmetic", 200_000 - 138_968),
        ("aten::mm", 1, 12288, 2048, "memory", 20_000 - 15_033),
    ]
    screen = run("roofline", h100).stdout
    assert "M=1 N=12288 K=2048" in screen and "2.52 TB/s" in screen and "687 TFLOP/s" in screen


def test_a_decode_product_is_held_against_the_memory(h100):
    decode_product(h100)
    for command in ("roofline", "ops"):
        assert select("bound_by roof_share intensity", command, h100) == [
            ("memory", pytest.approx(0.7517, abs=1e-3), pytest.approx(1, abs=1e-2))
        ]
    for command in ("ops", "layers"):
        screen = " ".join(run(command, h100).stdout.split())
        assert "75% of their roof, which is mostly memory" in screen and "peak" not in screen


M, N, K = 64, 128, 256
PRODUCT = 2 * M * N * K


@pytest.mark.parametrize(
    ("op", "given", "flops", "size"),
    [
        ("aten::mm", ([M, K], [K, N], [M, N]), PRODUCT, 2 * (M * K + K * N + M * N)),
        ("aten::addmm", ([N], [M, K], [K, N], "1", "1", [M, N]), PRODUCT, 2 * (N + M * K + K * N + M * N)),
        ("aten::addmm", ([], [M, K], [K, N], "1", "1", [M, N]), PRODUCT, 2 * (M * K + K * N + M * N)),
        ("aten::_scaled_mm_v2", ((FP8, M, K), (FP8, K, N)), PRODUCT, M * K + K * N + 2 * M * N),
        ("aten::_scaled_mm", ((FP4, M, K // 2), (FP4, K // 2, N)), PRODUCT, (M * K + K * N) // 2 + 2 * M * N),
        ("aten::_grouped_mm", ([M, K], [8, K, N], (I32, 8)), PRODUCT, 2 * (M * K + 8 * K * N + M * N)),
        ("aten::_grouped_mm", ([2, K], [8, K, N], (I32, 8)), 4 * N * K, 2 * (2 * K + 2 * K * N + 2 * N)),
        ("aten::_grouped_mm", ([M, K], [K, N], (I32, 8)), PRODUCT, 2 * (M * K + K * N + 8 * M * N)),
        ("aten::_grouped_mm", ([8, M, K], [K, N], (I32, 8)), PRODUCT, 2 * (8 * M * K + K * N + M * N)),
        ("aten::_scaled_grouped_mm", ((FP8, 8, M, K), (FP8, 8, K, N)), 8 * PRODUCT, 8 * (M * K + K * N + 2 * M * N)),
        ("triton_tem_fused_mm_0", ([M, K], [K, N], [M, N]), PRODUCT, 2 * (M * K + K * N + M * N)),
        ("triton_tem_fused_addmm_0", ([N], [M, K], [K, N], [M, N]), PRODUCT, 2 * (N + M * K + K * N + M * N)),
    ],
)
def test_products(h100, op, given, flops, size):
    call(h100, op, *given)
    for command in ("roofline", "ops"):
        assert select("flops tensor_bytes", command, h100) == [(flops, size)]


def visible(queries, keys, *, diagonal=0, left=10**9, right=0):
    return sum(-left <= j - i - diagonal <= right for i in range(queries) for j in range(keys))


HEADS_FIRST, LENGTH_FIRST = [[2, 4, 16, 8]] + [[2, 2, 48, 8]] * 2, [[2, 16, 4, 8]] + [[2, 48, 2, 8]] * 2
SDPA = "aten::_scaled_dot_product_"
SEEDS = ((I64,), (I64,))


@pytest.mark.parametrize(
    ("op", "given", "pairs"),
    [
        (SDPA + "flash_attention", (*HEADS_FIRST, "0.", "False", "True"), 16 * 48),
        (SDPA + "flash_attention", (*HEADS_FIRST, "0.", "True", "False"), visible(16, 48)),
        (SDPA + "cudnn_attention", (*HEADS_FIRST, "", "True", "0.", "False", "False"), 16 * 48),
        (SDPA + "cudnn_attention", (*HEADS_FIRST, "", "False", "0.1", "True", "False"), visible(16, 48)),
        (
            SDPA + "efficient_attention_backward",
            (HEADS_FIRST[0], *HEADS_FIRST, "", HEADS_FIRST[0], "", *SEEDS, "0.", "[False, False]", "True"),
            2.5 * visible(16, 48),
        ),
        (
            "aten::_flash_attention_forward",
            (*LENGTH_FIRST, "", "", "16", "48", "0.", "True", "False"),
            visible(16, 48, diagonal=32),
        ),
        (
            "aten::_flash_attention_forward",
            (*LENGTH_FIRST, "", "", "16", "48", "0.", "False", "False", "0.5", "5", "2"),
            visible(16, 48, diagonal=32, left=5, right=2),
        ),
        (
            "aten::_flash_attention_forward",
            ([32, 4, 8], [96, 2, 8], [96, 2, 8], (I32, 3), (I32, 3), "16", "48", "0.", "False"),
            16 * 48,
        ),
        (
            "aten::_efficient_attention_backward",
            (LENGTH_FIRST[0], *LENGTH_FIRST, "", "", "", "", "16", "48", "", "0.", *SEEDS, "2", "False"),
            2.5 * visible(16, 48, diagonal=32),
        ),
        ("triton_tem_fused_flex_attention_0", (*HEADS_FIRST, (F32, 2, 4, 16), (I32, 1, 1, 1), (I32, 1, 1, 1, 1)), 768),
        ("triton_tem_fused_zeros_1", (*HEADS_FIRST, (F32, 2, 4, 16), (F32, 2, 4, 16), HEADS_FIRST[0]), 2.5 * 768),
    ],
)
def test_attention_counts_the_scores_that_its_mask_leaves(h100, op, given, pairs):
    call(h100, op, *given)
    assert select("flops batch m n k", "roofline", h100) == [(4 * 8 * 8 * pairs, 8, 16, 48, 8)]


@pytest.mark.parametrize(
    ("op", "given", "size"),
    [
        ("aten::add", ([100, 10], (F32, 10), "1"), 2000 + 40 + 4000),
        ("aten::add_", ([100, 10], (F32, 10), "1"), 2000 + 40 + 2000),
        ("aten::add", ([100, 1], [1, 10], "1", [100, 10]), 200 + 20 + 2000),
        ("aten::mul", ([1000], ("double",)), 2000 + 8 + 2000),
        ("aten::eq", ([1000], [1000]), 5000),
        ("aten::where", (("bool", 1000), [], []), 1000 + 4 + 2000),
        ("aten::copy_", ([1000], (F32, 1000), "False"), 6000),
        ("aten::fill_", ([1000], "0"), 2000),
        ("aten::native_dropout", ([1000], "0.1", "True"), 5000),
        ("aten::native_layer_norm", ([100, 10], "[10]", [10], [10], "1e-05"), 4040),
        ("aten::_softmax", ([100, 10], "-1", "True"), 6000),
        ("aten::_softmax_backward_data", ([100, 10], [100, 10], "-1", "15"), 6000),
        ("aten::sum", ([100, 10], "[-1]", "False"), 2200),
        ("aten::embedding", ([50_000, 64], (I64, 2, 5)), 80 + 2 * 1280),
        ("aten::index_select", ([2, 64], "0", (I64, 10)), 80 + 256 + 1280),
        ("triton_red_fused_add_mean_0", ([100, 10], [10], (F32, 100), "100", "10"), 2420),
        ("triton_poi_fused_embedding_0", ((I64, 10), [50_000, 64], [10, 64], "640"), 80 + 2 * 1280),
    ],
)
def test_bytes_of_streaming_ops(h100, op, given, size):
    call(h100, op, *given)
    assert select("tensor_bytes bound_by", "roofline", h100) == [(size, "memory")]
    assert select("tensor_bytes flops", "ops", h100) == [(size, None)]


def test_an_expanded_tensor_is_read_once_in_an_export_too(h100, tmp_path):
    call(h100, "aten::copy_", [100, 10], [100, 10], "False", strides=[[10, 1], [0, 1], []])
    call(h100, "aten::copy_", [100, 10], [100, 10], "False", strides=[[10, 1], [10, 1], []], at=2_000_000)
    run("export", "--to", "chrome", "-o", tmp_path / "again.json", h100)
    for path in (h100, tmp_path / "again.json"):
        assert sorted(select("tensor_bytes", "roofline", path)) == [2020, 4000]


def test_under_autocast_the_inner_op_has_the_types_that_ran(h100):
    h100.op("aten::mm", 0, 1000, args=arguments((F32, 4096, 4096), (F32, 4096, 4096)))
    call(h100, "aten::copy_", [4096, 4096], (F32, 4096, 4096), at=100, length=50_000)
    large_product(h100, at=500, kernel="gemm")
    found = select("op type calls device_ns", "roofline", h100)
    assert found == [("aten::mm", "bfloat16", 1, 200_000), ("aten::copy_", "bfloat16", 1, 50_000)]


def test_a_rate_stands_on_the_row_that_has_the_device_time(h100):
    settings = ("", "[1, 1]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1")
    h100.op("aten::convolution", 0, 1000, args=arguments([8, 64, 56, 56], [64, 64, 3, 3], *settings))
    call(h100, "aten::cudnn_convolution", [8, 64, 56, 56], [64, 64, 3, 3], at=100, length=10_000, kernel="fprop")
    rate = pytest.approx(2 * 8 * 56 * 56 * 64 * 64 * 9 / 10_000 / 1000)
    assert dict(select("op tflops", "ops", h100)) == {"aten::cudnn_convolution": rate, "aten::convolution": None}
    assert [row["kernel"] for row in rows("ops", "--by", "kernel", h100) if row["tflops"]] == ["fprop"]


def test_a_copy_from_the_host_has_no_roof(h100):
    h100.op("aten::copy_", 0, 100, args=arguments([1 << 20], [1 << 20]))
    h100.copy("HtoD", 200, 100_000, h100.launch(10, 20, "cudaMemcpyAsync"))
    assert rows("roofline", h100) == []


@pytest.mark.parametrize(
    ("add", "length", "expected"),
    [
        (decode_product, 10_000, (1, 0, "from cache")),
        (decode_product, 1000, (None, None, "past the roof")),
        (large_product, 135_000, (1, 0, None)),
        (large_product, 70_000, (None, None, "past the roof")),
    ],
)
def test_no_share_passes_the_whole(h100, add, length, expected):
    add(h100, length=length)
    assert select("roof_share lost_ns remark", "roofline", h100) == [expected]
    assert (select("peak_share", "ops", h100)[0] or 0) <= 1


def test_remarks_on_tiny_ops_and_plain_cores(h100):
    call(h100, "aten::relu", [100], length=2000)
    call(h100, "aten::mm", (F32, 4096, 4096), (F32, 4096, 4096), at=10_000, length=3_000_000, kernel="ampere_sgemm_64")
    assert select("remark", "roofline", h100) == ["no tensor cores", "too little work"]


def properties(name, major, minor, processors, gib):
    numbers = {"computeMajor": major, "computeMinor": minor, "numSms": processors, "totalGlobalMem": int(gib * GIB)}
    return {"name": name} | numbers


@pytest.mark.parametrize(
    ("device", "tflops", "gbps"),
    [
        ({"name": "NVIDIA H20"}, 148, 4022),
        ({"name": "NVIDIA H200"}, 989, 4800),
        ({"name": "NVIDIA H800"}, 989, 3350),
        ({"name": "NVIDIA B300 SXM6 AC"}, 2250, 7700),
        ({"name": "NVIDIA GB300"}, 2500, 8000),
        ({"name": "NVIDIA L4"}, 121, 300),
        ({"name": "NVIDIA L40S"}, 362, 864),
        ({"name": "NVIDIA A10"}, 125, 600),
        ({"name": "NVIDIA A100-SXM4-40GB"}, 312, 1555),
        ({"name": "NVIDIA GeForce RTX 4090"}, 165, 1008),
        ({"name": "AMD Instinct MI300A"}, 981, 5300),
        ({"name": "AMD Instinct MI355X"}, 2517, 8000),
        (properties("", 9, 4, 304, 191.98), 1307, 5300),
        (properties("", 9, 0, 132, 139.8), 989, 4800),
        (properties("AMD Radeon Graphics", 9, 0, 110, 63.98), 191.5, 1638),
        (properties("AMD Instinct MI250X/MI250", 9, 0, 104, 63.98), 181, 1638),
        (properties("NVIDIA A100-PG509-200", 8, 0, 108, 39.6), 312, 1555),
        (properties("AMD Instinct MI300X", 9, 4, 38, 24), None, None),
        ({"name": "NVIDIA A100-SXM4-40GB MIG 1g.5gb"}, None, None),
        ({"name": "NVIDIA GeForce RTX 4090 Laptop GPU"}, None, None),
        ({"name": "NVIDIA RTX A1000"}, None, None),
        ({"name": "NVIDIA A10G"}, None, None),
    ],
)
def test_devices(trace, device, tflops, gbps):
    large_product(on(trace, device), length=10_000_000)
    found = answer("roofline", trace)
    assert found["headline"]["peak_gbps"] == gbps
    assert found["rows"][0]["roof_share"] == (tflops and pytest.approx(2**37 / tflops / 1e10, rel=1e-3))
    assert any("--peak-gbps" in note for note in found["notes"]) == (tflops is None)


def test_each_call_is_held_against_its_own_device(trace):
    decode_product(on(trace, H100, {"name": "NVIDIA H200"}))
    decode_product(trace, at=100_000, device=1)
    assert select("lost_ns", "roofline", trace) == [pytest.approx(40_000 - 15_033 - 10_492, abs=1)]


def test_given_peaks(trace):
    decode_product(trace)
    large_product(trace, at=100_000)
    assert select("m bound_by", "roofline", "--peak-gbps", 3350, trace) == [(1, "memory"), (4096, None)]
    both = ("--peak-gbps", 3350, "--peak-tflops", 989)
    assert select("lost_ns", "roofline", *both, trace) == [200_000 - 138_968, 20_000 - 15_033]
    assert "--peak-gbps" in run("roofline", "--peak-gbps", "0", trace, status=2).stderr


@pytest.mark.parametrize(
    ("given", "length", "is_memory_bound"),
    [
        (([1, 2048], [2048, 12288]), 20_000, True),
        (([4096, 4096],) * 2, 200_000, False),
        (([1, 8], [8, 8]), 9000, False),
    ],
)
def test_the_verdict_says_memory_bound_where_that_is_so(h100, given, length, is_memory_bound):
    for number in range(20):
        h100.op("aten::mm", 10 * number, 10 * number + 9, args=arguments(*given))
        start = 300 + number * length
        h100.kernel("gemm", start, start + length, h100.launch(10 * number + 1, 10 * number + 5))
    assert select("verdict", "summary", h100) == ["compute"]
    screen = run("summary", h100).stdout
    assert screen.startswith("Memory-bound" if is_memory_bound else "Compute-bound")
    assert ("memory-bound" in screen) == is_memory_bound


def test_without_shapes_it_says_how_to_record_them(h100):
    h100.op("aten::mm", 0, 100)
    h100.kernel("gemm", 200, 300, h100.launch(10, 20))
    assert "record_shapes=True" in run("roofline", h100).stderr


def test_an_older_digest_says_what_it_lacks():
    assert "older opledger" in run("roofline", SAMPLES / "digest-v1.opld", status=1).stderr


@pytest.mark.parametrize("seed", range(5))
def test_any_arguments_give_sound_rows_in_every_grouping_and_from_a_digest(tmp_path, seed):
    chance = random.Random(seed)
    names = "mm addmm _grouped_mm convolution convolution_backward _flash_attention_forward add sum index_select"
    names = [f"aten::{name}" for name in (names + " _embedding_bag avg_pool2d where").split()] + ["triton_tem_fused_0"]

    def argument():
        if chance.random() < 0.3:
            return chance.choice(["", "0.", "True", "-7", "[1, 1]", "[0]", "[True, False]", "1e300", "[9, -9]"])
        return (chance.choice([BF16, F32, FP4, I32, ""]), *chance.choices([0, 1, 64, 64, 64], k=chance.randrange(5)))

    trace = on(Trace(tmp_path / "trace.json"), H100)
    for step in range(3):
        trace.step(step, step * 10**7, (step + 1) * 10**7)
        for number in range(200):
            given = [argument() for _ in range(chance.randrange(12))]
            at = step * 10**7 + number * 40_000
            call(trace, chance.choice(names), *given, at=at, length=chance.randrange(30_000))
    found = rows("roofline", trace)
    assert len(found) > 50
    assert all(
        0 <= row["roof_share"] <= 1 and 0 <= row["lost_ns"] <= row["device_ns"] for row in found if row["bound_by"]
    )
    lost = pytest.approx(sum(row["lost_ns"] or 0 for row in found), abs=len(found))
    assert sum(each or 0 for each in select("lost_ns", "roofline", "--by", "step", trace)) == lost
    assert sum(each or 0 for each in select("lost_ns", "ops", trace)) == lost
    run("digest", "-o", tmp_path / "run.opld", trace)
    assert rows("roofline", tmp_path / "run.opld") == found


def test_a_real_decode_step_is_near_its_memory_roof():
    products = [row for row in rows("roofline", shared("truth/launch_decode.stacks.json.xz")) if row["m"]]
    for largest in (max(products, key=lambda row: row[column]) for column in ("device_ns", "n")):
        assert largest["bound_by"] == "memory" and 0.7 < largest["roof_share"] < 0.9


@pytest.mark.parametrize(
    "path", ["truth/healthy_llama.stacks.json.xz", "traces/kineto/mi300_compile_triton.json.gz", "cases/flops.json"]
)
def test_real_ops_are_covered_and_under_their_roofs(path):
    found = answer("roofline", shared(path))
    assert found["headline"]["covered_share"] > 0.9
    assert all(0 < row["roof_share"] <= 1 for row in found["rows"])
