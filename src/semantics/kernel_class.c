#include "semantics/kernel_class.h"

const char *const class_names[CLASS_COUNT] = {
    "other",        "matrix product", "convolution", "attention",     "normalisation",
    "element-wise", "reduction",      "layout",      "communication", "copy"};

/* The first rule with a word in the name wins. */
static const struct {
    kernel_class found;
    const char *words;
} rules[] = {
    {CLASS_LAYOUT, "nchwtonhwc|nhwctonchw|tensortransform|batched_transpose|transdata|transpose_kernel|_transpose_"
                   "transpose|transposeaicore|reformat|reorder"},
    {CLASS_ELEMENTWISE, "elementwise_kernel|multi_tensor_apply|triton_poi|pointwise"},
    {CLASS_ATTENTION, "attention|attn|flash_fwd|flash_bwd|fmha|sdpa|flashinfer::batch"},
    {CLASS_CONVOLUTION,
     "conv1d|conv2d|conv3d|convol|_conv_|conv_depthwise|miopenconv|sp3asmconv|deconv|fprop|dgrad|wgrad|winograd|"
     "implicit_gemm|igemm_|scudnn|884cudnn|688cudnn|816cudnn|im2col|col2im"},
    {CLASS_MATRIX,
     "gemm|gemv|matmul|cijk_|nvjet|bmm|addmm|triton_tem|triton_mm|splitk|marlin|::mm|mul_mat|dense|linear_"},
    {CLASS_NORMALISATION,
     "batch_norm|batchnorm|layer_norm|layernorm|rms_norm|rmsnorm|group_norm|groupnorm|instance_norm|instancenorm|"
     "bn_fw|bn_bw|bntraining|rowwisemoments|gammabeta|softmax"},
    {CLASS_REDUCTION, "reduce|triton_red|triton_per|pool|::sum|::mean|argmax|topk|scan|sort|nll_loss|nllloss"},
    {CLASS_COPY, "memcpy|memset|copybuffer|fillbuffer|catarray|tensormove|concat"},
    {CLASS_ELEMENTWISE, "elementwise|relu|gelu|silu|swiglu|sigmoid|tanh|dropout|rotary|cast|foreach|adam|subtensorop|"
                        "optensor|_add|_mul|_sub|_div|"
                        "zeroslike|_fill|triton_"},
};

static kernel_class by_rules(slice name)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (holds_any(name, rules[i].words))
            return rules[i].found;
    return CLASS_OTHER;
}

kernel_class classify_kernel(event_kind kind, slice name, slice op)
{
    if (kind != KIND_COMPUTE)
        return kind == KIND_COMM ? CLASS_COMMUNICATION : CLASS_COPY;
    kernel_class own = by_rules(name), of_op = by_rules(op);
    /* Libraries run many convolutions with a plain matrix kernel. */
    return own == CLASS_OTHER || (own == CLASS_MATRIX && of_op == CLASS_CONVOLUTION) ? of_op : own;
}

bool avoids_tensor_cores(slice name)
{
    return holds_any(name, "sgemm|dgemm|scudnn|simt|ffma") && !holds_any(name, "tensorop|s884|s1688|s16816|hmma");
}
