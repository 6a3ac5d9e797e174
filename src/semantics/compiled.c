/* Inductor joins the names of a kernel's ops with underscores, which many of those names hold themselves. So the names
 * of several words are listed here, and any other word is an op of its own. */
#include "semantics/compiled.h"

#include "semantics/kernel_class.h"
#include "semantics/rule.h"

FIRST_MATCH_RULES(compiled_ops,
                  {COMPILED_REGION, NAME_STARTS, "Torch-Compiled Region", "Torch-Compiled Region: 0/0",
                   "TorchDynamo Cache Lookup"},
                  {COMPILED_FUNCTION, NAME_IS, "CompiledFunction", "CompiledFunction", "CompiledFunctionBackward"});

compiled_op compiled_op_of(slice op)
{
    return meaning_of(&compiled_ops, op);
}

static const char long_names[] =
    "_to_copy|_unsafe_view|_unsafe_index|_unsafe_index_put|_log_softmax|_safe_softmax|_scaled_mm|_grouped_mm|"
    "_fused_rms_norm|_native_batch_norm_legit|_native_batch_norm_legit_functional|"
    "_native_batch_norm_legit_no_training|_scaled_dot_product_flash_attention|"
    "_scaled_dot_product_efficient_attention|_scaled_dot_product_cudnn_attention|_adaptive_avg_pool2d|"
    "_low_memory_max_pool_with_offsets|native_batch_norm|native_layer_norm|native_group_norm|native_dropout|rms_norm|"
    "layer_norm|avg_pool2d|max_pool2d_with_indices|constant_pad_nd|reflection_pad2d|upsample_nearest2d|"
    "upsample_bilinear2d|embedding_dense|nll_loss|nll_loss2d|mse_loss|binary_cross_entropy|"
    "binary_cross_entropy_with_logits|bitwise_and|bitwise_or|bitwise_not|bitwise_xor|logical_and|logical_or|"
    "logical_not|masked_fill|masked_scatter|index_put|index_select|index_add|index_copy|scatter_add|scatter_reduce|"
    "select_scatter|slice_scatter|split_with_sizes|as_strided|as_strided_scatter|clamp_min|clamp_max|leaky_relu|"
    "log_sigmoid|floor_divide|lift_fresh|scalar_tensor|new_zeros|new_ones|new_full|new_empty|zeros_like|ones_like|"
    "full_like|empty_like|rand_like|randn_like|var_mean|linalg_vector_norm|repeat_interleave|nan_to_num|"
    "view_as_real|view_as_complex|convert_element_type|prepare_softmax_online|flex_attention|all_reduce|"
    "all_gather_into_tensor|reduce_scatter_tensor|wait_tensor";

static bool begins_with_words(slice rest, slice words)
{
    return rest.length >= words.length && !memcmp(rest.at, words.at, words.length) &&
           (rest.length == words.length || rest.at[words.length] == '_');
}

static size_t first_op_length(slice rest)
{
    static const char *const endings[] = {"_forward", "_backward_data", "_backward"};
    size_t length = 0;
    while (length < rest.length && rest.at[length] == '_')
        length++;
    while (length < rest.length && rest.at[length] != '_')
        length++;
    for (slice known = slice_of(long_names), name; slice_split(&known, '|', &name);)
        length = name.length > length && begins_with_words(rest, name) ? name.length : length;
    for (size_t at = 0; at < COUNT_OF(endings); at++)
        if (begins_with_words(slice_from(rest, length), slice_of(endings[at])))
            return length + strlen(endings[at]);
    return length;
}

const char *fused_ops_of(slice kernel, text *scratch)
{
    const char *mark = is_inductor_kernel(kernel) ? slice_find(kernel, "_fused_") : NULL;
    if (!mark)
        return NULL;
    scratch->count = 0;
    /* The kernel's number ends the list. */
    for (slice rest = slice_between(mark + strlen("_fused_"), kernel.at + kernel.length);
         rest.length && !is_digit(*rest.at);) {
        size_t length = first_op_length(rest);
        text_add(scratch, scratch->count ? ", " : "");
        text_add_bytes(scratch, rest.at, length);
        rest = slice_from(rest, MIN(length + 1, rest.length));
    }
    return scratch->count ? text_string(scratch) : NULL;
}
