"""A server's steps: their batches, --kind, the typical step, and `serving`."""

import pytest

from support.cli import answer, layers, rows, run, select, shared
from support.kineto import Trace
from support.workload import GEMM, US, Workload

PREFILL = "step[EXTEND bs=1 toks=512]"
DECODE = "step[DECODE bs=8]"
MIXED = "execute_context_1(256)_generation_8(8)"


def serve(trace, *steps, gap=50):
    """Each step is a name and the length of its kernel; a number alone is a pause. A step takes 6 us more."""
    work = Workload(trace)
    for step in steps:
        if isinstance(step, int):
            work.pause(step)
            continue
        with work.inside(trace.range, step[0]):
            work.kernel(GEMM, step[1])
            work.wait()
        work.pause(gap)
    return trace


@pytest.mark.parametrize(
    ("name", "batch"),
    [
        ("execute_new_0_cached_5", ("decode", 5, 5)),
        ("execute_new_2_cached_5", ("mixed", 7, None)),
        ("execute_context_2(90)_generation_8(16)", ("mixed", 10, 106)),
        ("execute_context_1(888_788544)_generation_0(0)", ("prefill", 1, 888)),
        ("execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk32785sqsq32sqsk32785)", ("decode", 32, 32)),
        ("execute_context_0(0)_generation_0(0)", (None, None, None)),
        ("step[EXTEND bs=15 toks=15360]", ("prefill", 15, 15360)),
        ("step[DECODE bs=32 forward_id=7]", ("decode", 32, 32)),
        ("step[MIXED bs=9 g_sq=8 c_sqsq=10000 c_sq=100]", ("mixed", 9, 108)),
        ("step[TARGET_VERIFY bs=4]", ("verify", 4, None)),
        ("step[DRAFT_LOOP raw_bs=3 bs=4 topk=2]", ("draft", 3, None)),
        ("step[IDLE bs=0]", (None, None, None)),
        ("step[DECODE bs=99999999999999999999]", ("decode", None, None)),
        ("_forward_step: 0 ctx reqs, 6 gen reqs", ("decode", 6, 6)),
        ("[Executor] _forward_step: 2 ctx reqs, 0 gen reqs", ("prefill", 2, None)),
        ("[Executor] _forward_step 17: 1 ctx reqs, 6 gen reqs", ("mixed", 7, None)),
        ("[Executor] _forward_step 17: 1 ctx reqs, 300 ctx tokens, 6 gen reqs", ("mixed", 7, 306)),
    ],
)
def test_every_form_of_range_gives_its_batch(trace, name, batch):
    assert select("step kind requests tokens", "steps", serve(trace, (name, 100))) == [(0, *batch)]


def test_a_profiler_step_takes_the_batch_of_the_one_range_in_it(trace):
    work = Workload(trace)
    for number in (5, 6):
        with work.inside(trace.range, f"ProfilerStep#{number}"), work.inside(trace.range, DECODE):
            work.kernel(GEMM, 100)
    assert select("step kind requests", "steps", trace) == [(5, "decode", 8), (6, "decode", 8)]
    assert select("module", "layers", trace) == ["(no module)"]


def test_a_range_inside_another_is_no_second_step(trace):
    work = Workload(trace)
    with work.inside(trace.range, "execute_context_0(0)_generation_8(8)"):
        work.pause(1)
        with work.inside(trace.range, DECODE):
            work.kernel(GEMM, 100)
    assert select("step events", "steps", trace) == [(0, 1)]


@pytest.fixture
def served(trace):
    return serve(trace, (PREFILL, 30000), (DECODE, 1000), (DECODE, 1000), (MIXED, 5000), (DECODE, 1000))


def test_kind_selects_totals_events_and_digests(served, tmp_path):
    digest = tmp_path / "run.opld"
    run("digest", served, "-o", digest)
    for path in (served, digest):
        assert select("device_ns", "summary", "--kind", "prefill,mixed", path) == [35000 * US]
        assert select("step", "steps", "--kind", "decode", path) == [1, 2, 4]
    assert rows("serving", digest) == rows("serving", served)
    assert select("step", "kernels", "--raw", "--kind", "mixed", served) == [3]
    assert select("step", "sql", "--kind", "prefill", "SELECT step FROM steps", served) == [0]
    assert "nothing matches" in run("layers", "--kind", "verify", served).stderr
    assert "prefill, decode" in run("layers", "--kind", "compute", served, status=2).stderr


def test_a_typical_step_is_of_one_kind(served):
    done = run("summary", served)
    assert "a decode step takes 1.06 ms" in done.stdout and "1 prefill step, 1 mixed step" in done.stderr
    assert "Outside steps" not in done.stdout
    assert "mean of 3 decode steps" in run("layers", served).stdout
    assert sum(layers("device_ns", served).values()) == 38000 * US
    assert rows("whatif", served)[0]["traced_ns"] == pytest.approx(1056 * US, rel=0.01)
    assert rows("whatif", "--kind", "prefill", served)[0]["traced_ns"] == pytest.approx(30000 * US, rel=0.01)


def test_a_first_prefill_is_no_cold_start(trace, tmp_path):
    def slow_first(trace, first, later):
        work = Workload(trace)
        for name, host in [(first, 50000), *[(later, 10)] * 4]:
            with work.inside(trace.range, name):
                work.spend(trace.op, "aten::arange", host)
                work.kernel(GEMM, 1000)
                work.wait()
        return select("finding", "findings", trace)

    assert "cold_start" not in slow_first(trace, PREFILL, DECODE)
    assert "cold_start" in slow_first(Trace(tmp_path / "cold.json"), DECODE, DECODE)


def test_diff_compares_steps_of_one_kind(trace, tmp_path):
    old = serve(trace, (PREFILL, 9000), *[(DECODE, 1000)] * 3)
    new = serve(Trace(tmp_path / "new.json"), *[(PREFILL, 9000)] * 4, *[(DECODE, 1200)] * 3)
    document = answer("diff", old, new)
    assert [row["delta_ns"] for row in document["rows"]] == [200 * US]
    assert any("only decode steps" in note for note in document["notes"])


def test_rows_are_by_kind_and_batch_size(trace):
    serve(trace, (PREFILL, 4994), (DECODE, 944), (DECODE, 944), (DECODE, 1544), ("step[DECODE bs=2]", 444))
    assert select("kind requests steps median_ns p99_ns token_ns gap_ns", "serving", trace) == [
        ("prefill", 1, 1, 5000 * US, 5000 * US, None, None),
        ("decode", 2, 1, 500 * US, 500 * US, 500 * US, 50 * US),
        ("decode", 8, 3, 1000 * US, 1600 * US, 1200 * US, 50 * US),
    ]
    assert rows("serving", trace)[2]["tokens_per_s"] == pytest.approx(8 / 1200e-6)


def test_the_split_adds_up_and_takes_the_sampling_after_a_range(trace):
    kernels = {
        "attention": "flash_fwd_splitkv_kernel",
        "matrix": GEMM,
        "experts": "fused_moe_kernel",
        "norm": "vllm::fused_add_rms_norm_kernel",
        "kv_cache": "vllm::reshape_and_cache_flash_kernel",
        "comm": "vllm::cross_device_reduce_1stage",
        "other": "vllm::act_and_mul_kernel",
    }
    work = Workload(trace)
    for _ in range(2):
        with work.inside(trace.range, DECODE):
            for place, name in enumerate(kernels.values()):
                work.kernel(name, 100 + place)
        work.kernel("at::native::reduce_kernel", 70, op="aten::argmax")
        work.wait()
    (row,) = rows("serving", trace)
    split = [row[f"{part}_ns"] for part in (*kernels, "sampling")]
    assert split == [length * US for length in (*range(100, 107), 70)]
    assert sum(split) + row["idle_ns"] == row["mean_ns"] and row["idle_ns"] < 10 * US


def held_up(trace):
    return answer("serving", trace)["headline"]["held_up_ns"]


def test_prefills_between_decodes_hold_them_up(trace):
    decode = (DECODE, 944)
    serve(trace, (PREFILL, 9944), decode, decode, (PREFILL, 2944), decode, (MIXED, 1444), decode, (PREFILL, 7944))
    assert held_up(trace) == 3500 * US
    assert "Prefills held decoding up for 3.50 ms in 2 steps" in run("serving", trace).stdout


def test_a_prefill_holds_nobody_up_if_only_its_own_requests_decode_next(trace):
    assert held_up(serve(trace, *[(PREFILL, 5000), ("step[DECODE bs=1]", 1000)] * 3)) == 0


def test_waiting_for_requests_is_no_part_of_a_prefill(trace):
    serve(trace, *[(DECODE, 944)] * 3, 2_000_000, (PREFILL, 4994), (DECODE, 944))
    document = answer("serving", trace)
    assert document["rows"][0]["median_ns"] == pytest.approx(5000 * US, rel=0.01)
    assert document["headline"]["waiting_ns"] == pytest.approx(2e9, rel=0.01) and held_up(trace) == 0


def test_time_behind_unrecorded_work_is_left_out_and_told(trace):
    work = Workload(trace)
    with work.inside(trace.range, DECODE):
        work.kernel(GEMM, 100)
        work.kernel(GEMM, 900, after=400_000)
    document = answer("serving", trace)
    assert document["rows"][0]["median_ns"] == pytest.approx(1000 * US, rel=0.01)
    assert any("400 ms" in note for note in document["notes"])


def test_ranks_that_share_their_steps_do_not_multiply_the_tokens(tmp_path):
    for rank in range(2):
        serve(Trace(tmp_path / f"rank{rank}.json", rank=rank), *[(DECODE, 994)] * 3, gap=0).write()
    (row,) = rows("serving", tmp_path)
    assert row["steps"] == 3 and row["tokens_per_s"] == pytest.approx(8000)


def test_a_training_run_is_told_how_to_get_steps(trace):
    document = answer("serving", serve(trace, ("ProfilerStep#1", 100)))
    assert document["rows"] == [] and "generate()" in document["notes"][0]


def loop(trace, *passes, after=("aten::cat", "aten::isin")):
    """Each pass is the shape of its tokens, or None, and how many more ops it has than a decode pass."""
    work = Workload(trace)
    with work.inside(trace.range, "ProfilerStep#3"):
        for tokens, more_ops in passes:
            with work.inside(trace.module, "Model_0"):
                work.pause(2)
                with work.inside(trace.op, "aten::embedding", shapes=tokens and [[1000, 64], tokens]):
                    work.pause(5)
                for _ in range(3 + more_ops):
                    work.kernel(GEMM, 2)
            for op in ("aten::argmax", *after):
                work.kernel("small", 1, op=op)
    return select("kind requests tokens", "steps", trace)


def test_a_loop_of_your_own_is_known_by_its_shapes(trace):
    found = loop(trace, *[([4, 9], 0), ([4, 1], 0), ([4, 1], 0)] * 2, after=())
    assert found == [("prefill", 4, 36), ("decode", 4, 4), ("decode", 4, 4)] * 2
    assert layers("events", trace) == {("Model_0", "forward"): 18, ("(no module)", "forward"): 6}
    assert select("step", "steps", "--step-range", "ProfilerStep*", trace) == [3]


def test_generate_is_known_without_shapes(trace):
    assert [kind for kind, _, _ in loop(trace, *[(None, 2), (None, 0), (None, 0)] * 2)] == [
        "prefill",
        "decode",
        "decode",
    ] * 2


def test_a_capture_that_begins_after_the_prefill_has_none(trace):
    assert loop(trace, *[([2, 1], 0)] * 3) == [("decode", 2, 2)] * 3


def test_a_classifier_generates_nothing(trace):
    assert loop(trace, *[([4, 9], 0)] * 3, after=("aten::cat",)) == [(None, None, None)]


def test_real_servers():
    assert select("kind", "steps", shared("cases/sglang_steps.json")) == ["prefill", *["decode"] * 3]
    assert select("kind", "steps", shared("cases/vllm_schedule.json")) == ["decode"] * 3
    generated = select("kind requests steps tokens", "serving", shared("traces/h200/generate_llama.json.xz"))
    assert generated == [("prefill", 4, 1, 4096), ("decode", 4, 11, 4)]
