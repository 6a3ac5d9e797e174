#include "semantics/kernel_traits.h"

#include "base/number.h"
#include "semantics/element_type.h"
#include "semantics/rule.h"
#include "semantics/shapes.h"

FLAG_RULES(work_trait_rules, {WORK_SOFTMAX, NAME_HOLDS_ANY_CASE, "softmax", "cunn_SoftMaxForward", "aten::softplus"},
           {WORK_LOG_SOFTMAX, NAME_HOLDS_ANY_CASE, "logsoftmax|log_softmax|cross_entropy|crossentropy",
            "aten::_log_softmax", "aten::_softmax"},
           {WORK_BATCHED_PRODUCT, NAME_HOLDS_ANY_CASE, "bmm|batchmatmul|batch_matmul", "aten::baddbmm", "aten::addmm"},
           {WORK_MANY_TENSORS, NAME_HOLDS_ANY_CASE, "multi_tensor|foreach|fused|triton_", "multi_tensor_apply_kernel",
            "vectorized_elementwise_kernel"},
           {WORK_EAGER, NAME_HOLDS, "aten::|at::native::", "at::native::reduce_kernel", "vllm::rms_norm_kernel"},
           /* CUTLASS ends a name with the elements in a load. */
           {WORK_ALIGNED_1, NAME_FITS, "*_align1|*_align1>*|*_align1_*",
            "Kernel2<cutlass_75_tensorop_bf16_s1688gemm_tn_align1>(Params)",
            "cutlass_80_tensorop_i16832gemm_s8_align16"},
           {WORK_ALIGNED_2, NAME_FITS, "*_align2|*_align2>*|*_align2_*",
            "cutlass_80_tensorop_bf16_s16816gemm_nn_align2", "cutlass_80_tensorop_s1688gemm_align4"},
           {WORK_ALIGNED_FULLY, NAME_HOLDS, "_align8|_align16|_ldg8", "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_tn",
            "cutlass_75_tensorop_align1"},
           {WORK_IMAGE_LAYOUT, NAME_HOLDS_ANY_CASE, "nchwtonhwc|nhwctonchw|batched_transpose",
            "cudnn::nchwToNhwcKernel", "trans_TransData_0"},
           {WORK_BATCH_NORM, NAME_HOLDS_ANY_CASE, "batch_norm|batchnorm|bn_fw|bn_bw",
            "cudnn::bn_fw_tr_1C11_kernel_NCHW", "layer_norm_kernel"},
           {WORK_DEPTHWISE, NAME_HOLDS, "conv_depthwise2d", "conv_depthwise2d_forward_kernel", "conv2d_c1_k1_nhwc"},
           {WORK_CHANNELS_LAST, NAME_HOLDS_ANY_CASE, "channels_last|nhwc",
            "batch_norm_transform_input_channels_last_kernel", "batch_norm_transform_input_kernel"},
           {WORK_READS_SCALAR, NAME_IS, "aten::_local_scalar_dense|aten::item", "aten::_local_scalar_dense",
            "aten::scalar_tensor"},
           {WORK_CASTS, NAME_IS, "aten::copy_", "aten::copy_", "aten::index_copy_"},
           {WORK_MATH_ATTENTION, NAME_IS, "aten::_scaled_dot_product_attention_math",
            "aten::_scaled_dot_product_attention_math", "aten::_scaled_dot_product_flash_attention"},
           {WORK_LARGE_TENSOR_CORES, NAME_HOLDS, "nvjet|sm90_|sm100_", "nvjet_tst_128x256_64x4",
            "sm80_xmma_gemm_f32f32"});

unsigned work_traits(slice name)
{
    return meaning_of(&work_trait_rules, name);
}

enum { OPERANDS_FIRST = 1, OPERANDS_AFTER_BIAS };

FIRST_MATCH_RULES(product_operands,
                  {OPERANDS_FIRST, NAME_IS, "aten::mm|aten::bmm|aten::_scaled_mm|aten::_int_mm", "aten::mm",
                   "aten::mul"},
                  {OPERANDS_AFTER_BIAS, NAME_IS, "aten::addmm|aten::baddbmm|aten::_addmm_activation", "aten::addmm",
                   "aten::add"});

/* Returns false unless the sizes end in two numbers. */
static bool last_two_sizes(slice sizes, int64_t out[2])
{
    out[0] = out[1] = 0;
    for (slice item; slice_split(&sizes, ',', &item);) {
        out[0] = out[1];
        if (!parse_integer(slice_trim(item), &out[1]))
            return false;
    }
    return out[0] > 0 && out[1] > 0;
}

int64_t misaligned_size(slice op, slice shapes)
{
    /* With fewer rows, reading the weights binds the product, and the tensor cores do not matter. */
    enum { LOAD_BYTES = 16, USUAL_ELEMENT_BYTES = 2, FEWEST_ROWS = 16 };
    unsigned operands = meaning_of(&product_operands, op);
    slice type, left_sizes, right_sizes;
    int64_t left[2], right[2];
    if (!operands || (operands == OPERANDS_AFTER_BIAS && !shapes_next(&shapes, &type, &left_sizes)) ||
        !shapes_next(&shapes, &type, &left_sizes) || !shapes_next(&shapes, &type, &right_sizes) ||
        !last_two_sizes(left_sizes, left) || !last_two_sizes(right_sizes, right) || left[0] < FEWEST_ROWS)
        return 0;
    int64_t at_once = MAX(LOAD_BYTES / (element_type_bytes(type) ? element_type_bytes(type) : USUAL_ELEMENT_BYTES), 1);
    return MAX(right[0] % at_once ? right[0] : 0, right[1] % at_once ? right[1] : 0);
}
