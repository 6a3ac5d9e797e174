/* vLLM, SGLang and TensorRT-LLM name the range of a step after its batch, each in several forms. */
#include "semantics/serving.h"

#include "base/number.h"
#include "semantics/rule.h"

const char *const step_kind_names[STEP_KIND_COUNT] = {NULL, "prefill", "decode", "mixed", "draft", "verify"};

step_kind typical_step_kind(const size_t counts[STEP_KIND_COUNT])
{
    step_kind best = STEP_DECODE;
    for (step_kind kind = STEP_PREFILL; kind < STEP_KIND_COUNT; kind++)
        best = counts[kind] > counts[best] ? kind : best;
    return counts[best] ? best : STEP_PLAIN;
}

enum { FORM_VLLM = 1, FORM_VLLM_OLD, FORM_SGLANG, FORM_TENSORRT };

FIRST_MATCH_RULES(server_steps,
                  {FORM_VLLM, NAME_FITS, "execute_*context_*", "execute_context_1(12)_generation_3(3)",
                   "execute_model"},
                  {FORM_VLLM_OLD, NAME_FITS, "execute_new_%_cached_%", "execute_new_1_cached_7", "execute_new_model"},
                  {FORM_SGLANG, NAME_FITS,
                   "step[* bs=%*]|" GENERATE_STEP_PREFIX "prefill*]|" GENERATE_STEP_PREFIX "decode*]",
                   "step[DECODE bs=32]", "step[3]"},
                  {FORM_TENSORRT, NAME_FITS,
                   "_forward_step*: % ctx reqs, *% gen reqs*|[Executor] _forward_step*: % ctx reqs, *% gen reqs*",
                   "[Executor] _forward_step 9: 1 ctx reqs, 3 gen reqs", "_forward_step"});

FIRST_MATCH_RULES(
    step_modes, {STEP_DRAFT, NAME_STARTS, "step[DRAFT", "step[DRAFT_EXTEND bs=2]", "step[DECODE bs=2]"},
    {STEP_VERIFY, NAME_STARTS, "step[VERIFY |step[TARGET_VERIFY ", "step[VERIFY bs=2]", "step[IDLE bs=0]"},
    {STEP_MIXED, NAME_STARTS, "step[MIXED ", "step[MIXED bs=9]", "step[EXTEND bs=9]"},
    {STEP_PREFILL, NAME_STARTS, "step[EXTEND |step[DLLM_EXTEND |step[SPLIT_PREFILL |" GENERATE_STEP_PREFIX "prefill",
     "step[EXTEND bs=1 toks=512]", "step[PREBUILT bs=1]"},
    {STEP_DECODE, NAME_STARTS, "step[DECODE |" GENERATE_STEP_PREFIX "decode", "step[DECODE bs=8]", "step[IDLE bs=0]"});

bool is_server_step(slice range)
{
    return meaning_of(&server_steps, range);
}

uint32_t leading_count(slice rest)
{
    size_t length = 0;
    while (length < rest.length && is_digit(rest.at[length]))
        length++;
    int64_t count;
    return parse_integer((slice){rest.at, length}, &count) && count <= INT32_MAX ? (uint32_t)count : 0;
}

/* What follows the first occurrence of the word; empty without one. */
static slice text_after(slice name, const char *word)
{
    const char *found = slice_find(name, word);
    return slice_from(name, found ? (size_t)(found - name.at) + strlen(word) : name.length);
}

static uint32_t count_after(slice name, const char *word)
{
    return leading_count(text_after(name, word));
}

typedef struct {
    uint32_t requests, tokens;
} batch_part;

static step_batch join_parts(batch_part prefilled, batch_part decoded)
{
    step_batch batch = {.requests = prefilled.requests + decoded.requests, .decoding = decoded.requests};
    batch.kind = !batch.requests       ? STEP_PLAIN
                 : !decoded.requests   ? STEP_PREFILL
                 : !prefilled.requests ? STEP_DECODE
                                       : STEP_MIXED;
    /* A request that decodes takes one token unless the name says more, but a prompt can have any length. */
    if (prefilled.tokens || !prefilled.requests)
        batch.tokens = prefilled.tokens + MAX(decoded.tokens, decoded.requests);
    return batch;
}

/* From "2(90)", "2(90_4100)" or "2(sq90sk90...)". */
static batch_part vllm_part(slice rest)
{
    slice inside = text_after(rest, "(");
    return (batch_part){leading_count(rest), leading_count(slice_from(inside, slice_starts(inside, "sq") ? 2 : 0))};
}

static step_batch tensorrt_batch(slice range)
{
    slice counts = text_after(range, ": ");
    bool has_tokens = slice_find(counts, " ctx tokens, ");
    return join_parts((batch_part){leading_count(counts), has_tokens ? count_after(counts, " ctx reqs, ") : 0},
                      (batch_part){count_after(counts, has_tokens ? " ctx tokens, " : " ctx reqs, "), 0});
}

static step_batch sglang_batch(slice range)
{
    /* Where both are given, "bs" includes the padding. */
    step_batch batch = {.kind = meaning_of(&step_modes, range),
                        .requests = count_after(range, slice_find(range, " raw_bs=") ? " raw_bs=" : " bs="),
                        .tokens = count_after(range, " toks=")};
    uint32_t decoded = count_after(range, " g_sq=");
    batch.decoding = batch.kind == STEP_MIXED     ? MIN(decoded, batch.requests)
                     : batch.kind == STEP_PREFILL ? 0
                                                  : batch.requests;
    batch.tokens = batch.tokens ? batch.tokens : count_after(range, " c_sq=") + decoded;
    batch.tokens = batch.tokens || batch.kind != STEP_DECODE ? batch.tokens : batch.requests;
    return batch.kind ? batch : (step_batch){0};
}

step_batch server_step_batch(slice range)
{
    switch (meaning_of(&server_steps, range)) {
    case FORM_VLLM:
        return join_parts(vllm_part(text_after(range, "context_")), vllm_part(text_after(range, "generation_")));
    case FORM_VLLM_OLD:
        return join_parts((batch_part){count_after(range, "new_"), 0}, (batch_part){count_after(range, "cached_"), 0});
    case FORM_SGLANG:
        return sglang_batch(range);
    case FORM_TENSORRT:
        return tensorrt_batch(range);
    default:
        return (step_batch){0};
    }
}

FIRST_MATCH_RULES(loop_ops, {LOOP_LOOKS_UP, NAME_IS, TOKEN_LOOKUP_OP, "aten::embedding", "aten::embedding_bag"},
                  {LOOP_PICKS, NAME_IS, "aten::argmax|aten::multinomial|aten::topk", "aten::argmax", "aten::max"},
                  {LOOP_APPENDS, NAME_IS, "aten::cat", "aten::cat", "aten::scatter"},
                  {LOOP_TESTS_END, NAME_IS, "aten::isin|aten::bitwise_not", "aten::isin", "aten::isinf"},
                  {LOOP_READS, NAME_IS, "aten::is_nonzero|aten::item", "aten::item", "aten::nonzero"});

loop_op loop_op_of(slice op)
{
    return meaning_of(&loop_ops, op);
}
