/* An Inductor kernel's class is its prefix's. For any other, words in its name decide, and failing those the words
 * in its op's. Callers keep the answer for each pair of names. */
#include "semantics/kernel_class.h"

#include "semantics/rule.h"

const char *const class_names[CLASS_COUNT] = {
    "other",        "matrix product", "convolution", "attention",     "normalisation",
    "element-wise", "reduction",      "layout",      "communication", "copy"};

/* A template is a matrix product unless it is FlexAttention's, which is never fused into another. */
FIRST_MATCH_RULES(inductor_kernels,
                  {CLASS_ELEMENTWISE, NAME_STARTS, "triton_poi_|triton_for_", "triton_poi_fused_convolution_0",
                   "triton_pointer_chase"},
                  {CLASS_REDUCTION, NAME_STARTS, "triton_red_|triton_per_|triton_spl_", "triton_red_fused_addmm_3",
                   "triton_persistent_matmul"},
                  {CLASS_ATTENTION, NAME_FITS, "triton_tem_*flex_attention*|triton_tem_*flex_decoding*",
                   "triton_tem_fused_flex_attention_1", "triton_tem_fused_mm_1"},
                  {CLASS_MATRIX, NAME_STARTS, "triton_tem_", "triton_tem_fused_addmm_relu_2", "triton_temperature"});

bool is_inductor_kernel(slice name)
{
    return meaning_of(&inductor_kernels, name);
}

/* A name often holds words of several classes, so the order matters: the most telling words come first. */
FIRST_MATCH_RULES(
    kernel_classes,
    {CLASS_LAYOUT, NAME_HOLDS_ANY_CASE,
     "nchwtonhwc|nhwctonchw|tensortransform|batched_transpose|transdata|transpose_kernel|_transpose_transpose|"
     "transposeaicore|reformat|reorder",
     "cudnn::engines_precompiled::nchwToNhwcKernel", "aten::conv_transpose2d"},
    {CLASS_ELEMENTWISE, NAME_HOLDS_ANY_CASE, "elementwise_kernel|multi_tensor_apply|pointwise",
     "at::native::vectorized_elementwise_kernel", "at::native::reduce_kernel"},
    {CLASS_ATTENTION, NAME_HOLDS_ANY_CASE, "attention|attn|flash_fwd|flash_bwd|fmha|sdpa|flashinfer::batch",
     "pytorch_flash::flash_fwd_kernel", "flashinfer::norm::RMSNormKernel"},
    {CLASS_CONVOLUTION, NAME_HOLDS_ANY_CASE,
     "conv1d|conv2d|conv3d|convol|_conv_|conv_depthwise|miopenconv|sp3asmconv|deconv|fprop|dgrad|wgrad|winograd|"
     "implicit_gemm|igemm_|scudnn|884cudnn|688cudnn|816cudnn|im2col|col2im",
     "sm90_xmma_fprop_implicit_gemm_bf16", "convert_fp8_kernel"},
    {CLASS_MATRIX, NAME_HOLDS_ANY_CASE,
     "gemm|gemv|matmul|cijk_|nvjet|bmm|addmm|triton_mm|splitk|marlin|::mm|mul_mat|dense|linear_",
     "ampere_sgemm_128x64_tn", "aten::mul"},
    {CLASS_NORMALISATION, NAME_HOLDS_ANY_CASE,
     "batch_norm|batchnorm|layer_norm|layernorm|rms_norm|rmsnorm|group_norm|groupnorm|instance_norm|instancenorm|"
     "bn_fw|bn_bw|bntraining|rowwisemoments|gammabeta|softmax",
     "vectorized_layer_norm_kernel", "aten::normal_"},
    {CLASS_REDUCTION, NAME_HOLDS_ANY_CASE, "reduce|pool|::sum|::mean|argmax|topk|scan|sort|nll_loss|nllloss",
     "at::native::reduce_kernel", "aten::maximum"},
    {CLASS_COPY, NAME_HOLDS_ANY_CASE, "memcpy|memset|copybuffer|fillbuffer|catarray|tensormove|concat",
     "CatArrayBatchedCopy", "aten::scatter"},
    {CLASS_ELEMENTWISE, NAME_HOLDS_ANY_CASE,
     "elementwise|relu|gelu|silu|swiglu|sigmoid|tanh|dropout|rotary|cast|foreach|adam|subtensorop|"
     "optensor|_add|_mul|_sub|_div|zeroslike|_fill|triton_",
     "aclnnRelu_Relu_Relu", "aten::embedding"});

kernel_class classify_kernel(event_kind kind, slice name, slice op)
{
    if (kind != KIND_COMPUTE)
        return kind == KIND_COMM ? CLASS_COMMUNICATION : CLASS_COPY;
    if (is_inductor_kernel(name))
        return meaning_of(&inductor_kernels, name);
    /* Inductor's op has its kernel's name, and tells the class where that kernel is only called triton_. */
    if (is_inductor_kernel(op))
        return meaning_of(&inductor_kernels, op);
    kernel_class own = meaning_of(&kernel_classes, name), of_op = meaning_of(&kernel_classes, op);
    /* Libraries run many convolutions with a plain matrix kernel. */
    return own == CLASS_OTHER || (own == CLASS_MATRIX && of_op == CLASS_CONVOLUTION) ? of_op : own;
}

kernel_class stated_class(const trace *whole, const device_event *event)
{
    name_id word = event->kind == KIND_COMPUTE ? whole->attributes.at[event->attributes].work_class : 0;
    for (kernel_class each = CLASS_OTHER; word && each < CLASS_COUNT; each++)
        if (!strcmp(name_text(whole->names, word), class_names[each]))
            return each;
    return CLASS_OTHER;
}

enum { CORES_UNTOLD, CORES_TENSOR, CORES_PLAIN };

FIRST_MATCH_RULES(matrix_cores,
                  {CORES_TENSOR, NAME_HOLDS_ANY_CASE, "tensorop|s884|s1688|s16816|hmma",
                   "cutlass_80_tensorop_s1688gemm_128x128", "cutlass_80_simt_sgemm_128x128"},
                  {CORES_PLAIN, NAME_HOLDS_ANY_CASE, "scudnn|simt|_ffma", "cutlass_80_simt_sgemm_128x128",
                   "nvjet_tst_128x256_64x4"},
                  /* The letter for the type begins a word; it is not the end of Grouped or Fused. */
                  {CORES_PLAIN, NAME_FITS, "sgemm*|dgemm*|*_sgemm*|*_dgemm*|* sgemm*|* dgemm*|*::sgemm*|*::dgemm*",
                   "ampere_sgemm_128x64_tn", "cutlass::GroupedGemmKernel"});

bool avoids_tensor_cores(slice name)
{
    return meaning_of(&matrix_cores, name) == CORES_PLAIN;
}
