#include "semantics/kernel_class.h"

#include "semantics/rule.h"

const char *const class_names[CLASS_COUNT] = {
    "other",        "matrix product", "convolution", "attention",     "normalisation",
    "element-wise", "reduction",      "layout",      "communication", "copy"};

/* A name often holds words of several classes, so the order matters: the most telling words come first. */
FIRST_MATCH_RULES(
    kernel_classes,
    {CLASS_LAYOUT, NAME_HOLDS_ANY_CASE,
     "nchwtonhwc|nhwctonchw|tensortransform|batched_transpose|transdata|transpose_kernel|_transpose_transpose|"
     "transposeaicore|reformat|reorder",
     "cudnn::engines_precompiled::nchwToNhwcKernel", "aten::conv_transpose2d"},
    {CLASS_ELEMENTWISE, NAME_HOLDS_ANY_CASE, "elementwise_kernel|multi_tensor_apply|triton_poi|pointwise",
     "at::native::vectorized_elementwise_kernel", "at::native::reduce_kernel"},
    {CLASS_ATTENTION, NAME_HOLDS_ANY_CASE, "attention|attn|flash_fwd|flash_bwd|fmha|sdpa|flashinfer::batch",
     "pytorch_flash::flash_fwd_kernel", "flashinfer::norm::RMSNormKernel"},
    {CLASS_CONVOLUTION, NAME_HOLDS_ANY_CASE,
     "conv1d|conv2d|conv3d|convol|_conv_|conv_depthwise|miopenconv|sp3asmconv|deconv|fprop|dgrad|wgrad|winograd|"
     "implicit_gemm|igemm_|scudnn|884cudnn|688cudnn|816cudnn|im2col|col2im",
     "sm90_xmma_fprop_implicit_gemm_bf16", "convert_fp8_kernel"},
    {CLASS_MATRIX, NAME_HOLDS_ANY_CASE,
     "gemm|gemv|matmul|cijk_|nvjet|bmm|addmm|triton_tem|triton_mm|splitk|marlin|::mm|mul_mat|dense|linear_",
     "ampere_sgemm_128x64_tn", "aten::mul"},
    {CLASS_NORMALISATION, NAME_HOLDS_ANY_CASE,
     "batch_norm|batchnorm|layer_norm|layernorm|rms_norm|rmsnorm|group_norm|groupnorm|instance_norm|instancenorm|"
     "bn_fw|bn_bw|bntraining|rowwisemoments|gammabeta|softmax",
     "vectorized_layer_norm_kernel", "aten::normal_"},
    {CLASS_REDUCTION, NAME_HOLDS_ANY_CASE,
     "reduce|triton_red|triton_per|pool|::sum|::mean|argmax|topk|scan|sort|nll_loss|nllloss",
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
    kernel_class own = meaning_of(&kernel_classes, name), of_op = meaning_of(&kernel_classes, op);
    /* Libraries run many convolutions with a plain matrix kernel. */
    return own == CLASS_OTHER || (own == CLASS_MATRIX && of_op == CLASS_CONVOLUTION) ? of_op : own;
}

enum { CORES_UNTOLD, CORES_TENSOR, CORES_PLAIN };

FIRST_MATCH_RULES(matrix_cores,
                  {CORES_TENSOR, NAME_HOLDS_ANY_CASE, "tensorop|s884|s1688|s16816|hmma",
                   "cutlass_80_tensorop_s1688gemm_128x128", "cutlass_80_simt_sgemm_128x128"},
                  {CORES_PLAIN, NAME_HOLDS_ANY_CASE, "sgemm|dgemm|scudnn|simt|ffma", "ampere_sgemm_128x64_tn",
                   "nvjet_tst_128x256_64x4"});

bool avoids_tensor_cores(slice name)
{
    return meaning_of(&matrix_cores, name) == CORES_PLAIN;
}
