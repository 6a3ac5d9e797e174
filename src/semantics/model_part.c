/* A kernel's own name decides if it is one of a server's special kernels. Otherwise the module and the op around it do,
 * and last its class. Callers keep the answer for each set of names. */
#include "semantics/model_part.h"

#include "semantics/kernel_class.h"
#include "semantics/rule.h"

const char *const part_names[PART_COUNT] = {"other", "attention", "matrix",   "experts",
                                            "norm",  "kv_cache",  "sampling", "comm"};

FIRST_MATCH_RULES(
    special_work,
    {PART_CACHE, NAME_HOLDS_ANY_CASE,
     "reshape_and_cache|concat_and_cache|store_kv|set_kv_buffer|set_mla_kv|append_paged_kv|appendpagedkv|kv_indices|"
     "page_indices|copy_blocks|swap_blocks|update_kv|updatekvcache|kv_cache_update|slot_mapping",
     "vllm::reshape_and_cache_flash_kernel", "flash_attn_with_kvcache"},
    {PART_EXPERTS, NAME_HOLDS_ANY_CASE,
     "moe|expert|routing|router|topkgating|topk_softmax|grouped_topk|matmul_ogs|bitmatrix|_topk_forward|"
     "finalize_matmul|grouped_gemm|groupedgemm|grouped_mm|bmm_mxe|_mxe2m1",
     "fused_moe_kernel", "ampere_sgemm_128x64_tn"},
    {PART_SAMPLING, NAME_HOLDS_ANY_CASE, "sampling|sampler|argmax|multinomial|gumbel|top_p|topp_|top_k|penalt",
     "flashinfer::TopPSamplingFromProbKernel", "upsample_nearest2d"},
    {PART_ATTENTION, NAME_HOLDS_ANY_CASE, "rotary|_rope|::rope|flash_mla|mla_decode|reduce_segments|mergestates",
     "vllm::rotary_embedding_kernel", "get_properties"});

/* All that runs in such a module belongs to the part, whatever its kernels are. */
FIRST_MATCH_RULES(part_modules, {PART_SAMPLING, NAME_HOLDS_ANY_CASE, "sampler", "Sampler_0", "Upsample_0"},
                  {PART_EXPERTS, NAME_HOLDS_ANY_CASE, "moeblock|moe_|moemlp|expert|router|moegate", "FusedMoE_3",
                   "Qwen3MoeAttention_3"},
                  {PART_NORM, NAME_HOLDS_ANY_CASE, "norm", "LlamaRMSNorm_2", "LlamaMLP_2"},
                  {PART_ATTENTION, NAME_HOLDS_ANY_CASE, "rotary", "LlamaRotaryEmbedding_0", "Embedding_0"});

FIRST_MATCH_RULES(attention_modules, {true, NAME_HOLDS_ANY_CASE, "attention|attn", "LlamaAttention_0", "LlamaMLP_0"});

/* Eager attention multiplies batches of matrices, and its projections multiply plain ones. */
FIRST_MATCH_RULES(ops_in_attention,
                  {PART_MATRIX, NAME_IS, "aten::linear|aten::addmm|aten::mm", "aten::linear", "aten::matmul"},
                  {PART_ATTENTION, NAME_IS, "aten::matmul|aten::bmm|aten::baddbmm|aten::softmax", "aten::bmm",
                   "aten::mm"},
                  {PART_CACHE, NAME_IS, "aten::index_copy_", "aten::index_copy_", "aten::copy_"});

static slice innermost_module(slice path)
{
    const char *slash = path.length ? memrchr(path.at, '/', path.length) : NULL;
    return slash ? slice_between(slash + 1, path.at + path.length) : path;
}

model_part model_part_of(event_kind kind, slice work, slice outer_op, slice module)
{
    if (kind == KIND_COMM)
        return PART_COMMUNICATION;
    /* Inductor names a kernel after its neighbours too. */
    model_part part = is_inductor_kernel(work) ? PART_OTHER : meaning_of(&special_work, work);
    part = part ? part : meaning_of(&part_modules, module);
    part = part || is_inductor_kernel(outer_op) ? part : meaning_of(&special_work, outer_op);
    bool in_attention = meaning_of(&attention_modules, innermost_module(module));
    part = part || !in_attention ? part : meaning_of(&ops_in_attention, outer_op);
    if (part)
        return part;
    switch (classify_kernel(kind, work, outer_op)) {
    case CLASS_ATTENTION:
        return PART_ATTENTION;
    case CLASS_MATRIX:
        return PART_MATRIX;
    case CLASS_NORMALISATION:
        return holds_any(work, "softmax") ? PART_OTHER : PART_NORM;
    default:
        /* Inductor spells a norm out as a reduction with a reciprocal square root. */
        return is_inductor_kernel(work) && holds_any(work, "rsqrt|_norm") && !slice_starts(work, "triton_poi_")
                   ? PART_NORM
               : classify_kernel(KIND_COMPUTE, outer_op, outer_op) == CLASS_ATTENTION ? PART_ATTENTION
               : slice_is(outer_op, "aten::linear")                                   ? PART_MATRIX
                                                                                      : PART_OTHER;
    }
}

/* Attention joins tensors in only one other place: the rotary embedding, which first negates one of them. */
bool extends_kv_cache(slice op, slice before, slice module)
{
    return slice_is(op, "aten::cat") && !slice_is(before, "aten::neg") &&
           meaning_of(&attention_modules, innermost_module(module)) && !meaning_of(&part_modules, module);
}
