"""A real generate() of a small random Llama on the CPU, with a delay of known length in each pass."""

import itertools
import statistics
import time

import pytest
import torch
from torch.profiler import ProfilerActivity, profile
from transformers import LlamaConfig, LlamaForCausalLM

from support.cli import rows, select

REQUESTS, PROMPT, NEW_TOKENS = 3, 17, 6
PREFILL_DELAY_S, DECODE_DELAY_S = 0.6, 0.2


def small_llama():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    config = LlamaConfig(
        vocab_size=200, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2
    )
    return LlamaForCausalLM(config).eval()


def generate(model, **options):
    prompts = torch.randint(3, 200, (REQUESTS, PROMPT))
    model.generate(prompts, min_new_tokens=NEW_TOKENS, max_new_tokens=NEW_TOKENS, pad_token_id=0, **options)


@pytest.mark.parametrize("with_stack", [False, True])
@pytest.mark.parametrize("record_shapes", [False, True])
def test_each_call_has_one_prefill(tmp_path, with_stack, record_shapes):
    model, path = small_llama(), tmp_path / "trace.json"
    with profile(activities=[ProfilerActivity.CPU], with_stack=with_stack, record_shapes=record_shapes) as profiler:
        for _ in range(2):
            generate(model, do_sample=with_stack)
    profiler.export_chrome_trace(str(path))
    assert select("kind", "steps", path) == ["prefill", *["decode"] * (NEW_TOKENS - 1)] * 2


def test_planted_times_come_back(tmp_path):
    model, path, starts = small_llama(), tmp_path / "trace.json", []
    generate(model)
    model.model.embed_tokens.register_forward_pre_hook(lambda *_: starts.append(time.perf_counter()))
    model.model.layers[1].register_forward_pre_hook(
        lambda *_: time.sleep(PREFILL_DELAY_S if len(starts) == 1 else DECODE_DELAY_S)
    )
    with profile(activities=[ProfilerActivity.CPU], with_stack=True, record_shapes=True) as profiler:
        generate(model)
        starts.append(time.perf_counter())
    profiler.export_chrome_trace(str(path))

    # The passes are timed as they run, so that a busy machine moves the truth with the answer.
    first_s, *later_s = (end - start for start, end in itertools.pairwise(starts))
    prefill, decode = rows("serving", path)
    assert [(row["kind"], row["requests"], row["steps"], row["tokens"]) for row in (prefill, decode)] == [
        ("prefill", REQUESTS, 1, REQUESTS * PROMPT),
        ("decode", REQUESTS, NEW_TOKENS - 1, REQUESTS),
    ]
    assert prefill["median_ns"] >= PREFILL_DELAY_S * 1e9 and decode["median_ns"] >= DECODE_DELAY_S * 1e9
    assert prefill["median_ns"] == pytest.approx(first_s * 1e9, rel=0.1)
    assert decode["median_ns"] == pytest.approx(statistics.median(later_s) * 1e9, rel=0.1)
    assert decode["tokens_per_s"] == pytest.approx(REQUESTS / statistics.mean(later_s), rel=0.1)
    assert all(decode[f"{part}_ns"] > 0 for part in ("attention", "matrix", "norm", "kv_cache", "sampling"))
