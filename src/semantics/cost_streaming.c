/* The work of ops that pass over their tensors and do little arithmetic: element-wise ops, copies, norms, softmax,
 * reductions, look-ups and Inductor's fused kernels. Memory bounds them on every device, so their bytes are counted
 * with care, and their FLOPs are a nominal number for each element. */
#include <math.h>

#include "base/number.h"
#include "semantics/cost_formulas.h"
#include "semantics/rule.h"

enum {
    NO_FORMULA,
    UNARY,
    BINARY,
    TERNARY,
    UNARY_TEST,
    BINARY_TEST,
    COPY,
    FILL,
    DROPOUT,
    NORM,
    SOFTMAX,
    SOFTMAX_BACKWARD,
    REDUCTION,
    POOL,
    EMBEDDING,
    EMBEDDING_BAG,
    EMBEDDING_BACKWARD,
    INDEX_SELECT,
    GATHER,
    SCATTER,
    ALL_ARGUMENTS,
    ALL_IN_PLACE,
    FUSED_LOOK_UP,
};

/* These names lack "aten::", and the underscore that ends an op which works in place. */
FIRST_MATCH_RULES(
    aten_ops,
    {UNARY, NAME_IS,
     "abs|neg|sgn|sign|sqrt|rsqrt|reciprocal|exp|exp2|expm1|log|log2|log10|log1p|logit|sin|cos|tan|tanh|erf|erfinv|"
     "sigmoid|relu|gelu|silu|mish|elu|leaky_relu|softplus|hardtanh|hardswish|hardsigmoid|threshold|clamp|clamp_min|"
     "clamp_max|floor|ceil|round|trunc|nan_to_num|bitwise_not|tril|triu|flip|roll|cumsum|cumprod",
     "gelu", "gelu_backward"},
    {BINARY, NAME_IS,
     "add|sub|mul|div|pow|floor_divide|remainder|fmod|maximum|minimum|atan2|lerp|masked_fill|bitwise_and|bitwise_or|"
     "bitwise_xor|threshold_backward|gelu_backward|silu_backward|mish_backward|elu_backward|tanh_backward|"
     "sigmoid_backward|logit_backward|leaky_relu_backward|softplus_backward|hardtanh_backward|hardswish_backward|"
     "hardsigmoid_backward|native_dropout_backward|_masked_scale",
     "add", "addmm"},
    {TERNARY, NAME_IS, "addcmul|addcdiv|where", "where", "addr"},
    {UNARY_TEST, NAME_IS, "isnan|logical_not", "isnan", "is_nonzero"},
    {BINARY_TEST, NAME_IS, "eq|ne|lt|le|gt|ge|logical_and|logical_or|logical_xor", "eq", "equal"},
    {COPY, NAME_IS, "copy", "copy", "_to_copy"},
    {FILL, NAME_IS, "fill|zero|normal|uniform|bernoulli|exponential|random", "fill", "zeros"},
    {DROPOUT, NAME_IS, "native_dropout|_fused_dropout", "native_dropout", "dropout"},
    {NORM, NAME_FITS,
     "native_*_norm|native_*_norm_backward|_native_batch_norm_legit*|cudnn_batch_norm|cudnn_batch_norm_backward|"
     "miopen_batch_norm|miopen_batch_norm_backward|_fused_rms_norm|_fused_rms_norm_backward|batch_norm_elemt|"
     "batch_norm_backward_elemt",
     "native_layer_norm_backward", "layer_norm"},
    {SOFTMAX, NAME_IS, "_softmax|_log_softmax", "_softmax", "softmax"},
    {SOFTMAX_BACKWARD, NAME_IS, "_softmax_backward_data|_log_softmax_backward_data", "_softmax_backward_data",
     "_softmax"},
    {REDUCTION, NAME_IS, "sum|mean|prod|amax|amin|max|min|argmax|argmin|all|any|var|std|var_mean|linalg_vector_norm",
     "sum", "cumsum"},
    {POOL, NAME_IS, "max_pool2d_with_indices|avg_pool2d", "avg_pool2d", "max_pool2d"},
    {EMBEDDING, NAME_IS, "embedding", "embedding", "embedding_backward"},
    {EMBEDDING_BAG, NAME_IS, "_embedding_bag|_embedding_bag_forward_only", "_embedding_bag", "embedding_bag"},
    {EMBEDDING_BACKWARD, NAME_IS, "embedding_dense_backward", "embedding_dense_backward", "embedding_backward"},
    {INDEX_SELECT, NAME_IS, "index_select", "index_select", "index"},
    {GATHER, NAME_IS, "gather", "gather", "gather_backward"},
    {SCATTER, NAME_IS, "scatter_add|index_add|index_copy", "index_add", "index_put"},
    /* A pool's backward op writes a gradient as large as the input that it is given and does not read. */
    {ALL_ARGUMENTS, NAME_IS, "mv|addmv|dot|max_pool2d_with_indices_backward|avg_pool2d_backward", "mv", "mm"});

/* These kernels are given their results as arguments. */
FIRST_MATCH_RULES(other_ops,
                  {FUSED_LOOK_UP, NAME_FITS,
                   "triton_*_fused*embedding*|triton_*_fused*index*|triton_*_fused*gather*|triton_*_fused*scatter*|"
                   "triton_*_fused*nll_loss*",
                   "triton_poi_fused_embedding_0", "triton_poi_fused_add_0"},
                  {ALL_ARGUMENTS, NAME_STARTS, "triton_poi_|triton_red_|triton_per_|triton_spl_|triton_for_",
                   "triton_red_fused_sum_1", "triton_persistent_matmul"},
                  {ALL_IN_PLACE, NAME_IS, "_C::fused_add_rms_norm|sgl_kernel::fused_add_rmsnorm",
                   "_C::fused_add_rms_norm", "_C::rms_norm"},
                  {ALL_ARGUMENTS, NAME_IS,
                   "_C::rms_norm|_C::silu_and_mul|_C::gelu_and_mul|_C::static_scaled_fp8_quant|sgl_kernel::rmsnorm|"
                   "sgl_kernel::silu_and_mul|sgl_kernel::gelu_and_mul|aiter::rmsnorm|aiter::add_rmsnorm",
                   "_C::silu_and_mul", "_C::rotary_embedding"});

static unsigned formula_of(slice op)
{
    if (!slice_starts(op, "aten::"))
        return meaning_of(&other_ops, op);
    slice name = slice_from(op, strlen("aten::"));
    name.length -= slice_ends(name, "_");
    return meaning_of(&aten_ops, name);
}

/* A norm or a softmax finds two statistics, and then shifts and scales each element. */
enum { FLOPS_OF_NORMALISING = 5 };

static work pass_over(const tensor *operand, double flops, double bytes)
{
    return (work){.flops = flops, .bytes = bytes, .operand = operand};
}

static double broadcast_elements(const tensor *inputs, int count)
{
    double all = 1;
    for (int back = 1; back <= MOST_DIMENSIONS; back++) {
        double size = 1;
        for (int at = 0; at < count; at++)
            size = inputs[at].rank >= back && from_end(&inputs[at], back) != 1 ? from_end(&inputs[at], back) : size;
        all *= size;
    }
    return all;
}

/* The input whose type the result takes: the widest, with floats before integers. A single number counts only beside
 * a mask, as in PyTorch. */
static const tensor *promoted(const tensor *inputs, int count)
{
    const tensor *best = inputs;
    unsigned best_weight = 0;
    for (const tensor *each = inputs; each < inputs + count; each++) {
        unsigned weight =
            slice_is(each->type, "bool")
                ? 0
                : (each->rank ? 64 : 0) + (slice_find(each->type, "float") ? 32 : 0) + each->element_bytes;
        best = weight > best_weight ? each : best;
        best_weight = MAX(weight, best_weight);
    }
    return best;
}

/* A tensor after the inputs is the result of an `out=` form. */
static work element_wise(const arguments *given, int most_inputs, bool is_in_place, bool gives_flags)
{
    int inputs = MIN(most_inputs, given->count);
    const tensor *operand = is_in_place ? given->tensors : promoted(given->tensors, inputs);
    double results = broadcast_elements(given->tensors, inputs);
    return pass_over(operand, results,
                     argument_bytes(given, inputs) + results * (gives_flags ? 1 : operand->element_bytes));
}

/* The size of the dimension that an argument names, which may count from the end. It is 0 if there is none. */
static double size_along(const tensor *of, double dimension)
{
    dimension += dimension < 0 ? of->rank : 0;
    return dimension >= 0 && dimension < of->rank ? of->sizes[(int)dimension] : 0;
}

/* Where the dimensions are not recorded, the result is taken to be small. */
static work reduction(const arguments *given, int dimensions_at)
{
    const tensor *input = given->tensors;
    tensor dimensions = parse_numbers(value_at(given, dimensions_at));
    double results = dimensions.rank > 0 ? elements(input) : 1;
    for (int at = 0; at < dimensions.rank; at++)
        results = ratio(results, size_along(input, dimensions.sizes[at]));
    return pass_over(input, elements(input), stored_bytes(input) + results * input->element_bytes);
}

/* The arguments are the input, the window and the stride, which is the window's size unless it is given. */
static work pool(const arguments *given, bool keeps_indices)
{
    const tensor *input = given->tensors;
    tensor window = parse_numbers(value_at(given, 1)), stride = parse_numbers(value_at(given, 2));
    stride = stride.rank > 0 ? stride : window;
    if (stride.rank < 1)
        return (work){0};
    double results = elements(input) / fmax(stride.sizes[0] * from_end(&stride, 1), 1);
    return pass_over(input, elements(input),
                     stored_bytes(input) + results * (double)(input->element_bytes + keeps_indices * sizeof(int64_t)));
}

/* Only the elements that are picked are read, and one that is picked twice is read once. */
static work look_up(const tensor *table, const tensor *indices, double picked, double results)
{
    if (!indices->element_bytes)
        return (work){0};
    return pass_over(table, 0, stored_bytes(indices) + (fmin(picked, table->stored) + results) * table->element_bytes);
}

static work index_select(const arguments *given, double dimension)
{
    const tensor *table = given->tensors, *indices = table + 1;
    double picked = ratio(elements(table), size_along(table, dimension)) * elements(indices);
    return look_up(table, indices, picked, picked);
}

/* Inductor ends a kernel's arguments with the sizes of its one or two loops. 0 if they were not recorded. */
static double loop_elements(const arguments *given)
{
    double last = 0, before = 0, number;
    for (slice rest = given->values, each; slice_split(&rest, ';', &each);) {
        if (parse_real(each, &number)) {
            before = last;
            last = number;
        }
    }
    return last * fmax(before, 1);
}

/* Each tensor is read or written once, but no more than `most_elements` of it. The trace does not say which of them
 * are both read and written. */
static work all_arguments(const arguments *given, double most_elements)
{
    work done = {.operand = given->tensors};
    for (const tensor *each = given->tensors; each < given->tensors + given->count; each++) {
        done.bytes += fmin(each->stored, most_elements) * each->element_bytes;
        done.flops = fmax(done.flops, fmin(each->stored, most_elements));
        done.operand = stored_bytes(each) > stored_bytes(done.operand) ? each : done.operand;
    }
    return done;
}

bool is_streaming_op(slice op)
{
    return formula_of(op) != NO_FORMULA;
}

work streaming_work(slice op, const arguments *given)
{
    const tensor *first = given->tensors, *second = first + 1, *third = first + 2;
    double count = elements(first), like_first = count * first->element_bytes;
    unsigned formula = given->count ? formula_of(op) : NO_FORMULA;
    bool is_in_place = slice_ends(op, "_");
    work done;
    switch (formula) {
    case UNARY:
    case BINARY:
    case TERNARY:
        return element_wise(given, (int)(formula - UNARY) + 1, is_in_place, false);
    case UNARY_TEST:
    case BINARY_TEST:
        return element_wise(given, (int)(formula - UNARY_TEST) + 1, is_in_place, !is_in_place);
    case COPY:
        return pass_over(first, 0, argument_bytes(given, 2));
    case FILL:
        return pass_over(first, 0, stored_bytes(first));
    case DROPOUT: /* It also writes a mask, of one byte for each element. */
        return pass_over(first, count, stored_bytes(first) + like_first + count);
    case NORM:
        return pass_over(first, FLOPS_OF_NORMALISING * count, argument_bytes(given, MOST_TENSORS) + like_first);
    case SOFTMAX: /* Its third argument asks for a result of 32 bits from an input of 16. */
        return pass_over(first, FLOPS_OF_NORMALISING * count,
                         stored_bytes(first) + like_first * (slice_is(value_at(given, 2), "True") ? 2 : 1));
    case SOFTMAX_BACKWARD:
        return pass_over(first, FLOPS_OF_NORMALISING * count, argument_bytes(given, 2) + like_first);
    case REDUCTION:
        return reduction(given, slice_ends(op, "_norm") ? 2 : 1);
    case POOL:
        return pool(given, slice_ends(op, "_indices"));
    case EMBEDDING:
        return index_select(given, 0);
    case EMBEDDING_BAG:
        return look_up(first, second, elements(second) * from_end(first, 1), elements(third) * from_end(first, 1));
    case EMBEDDING_BACKWARD: /* An op of its own clears the table, so this one writes only the rows that were used. */
        return pass_over(first, count,
                         argument_bytes(given, 2) +
                             fmin(count, number_at(given, 2, count) * from_end(first, 1)) * first->element_bytes);
    case INDEX_SELECT:
        return index_select(given, number_at(given, 1, 0));
    case GATHER:
        return look_up(first, second, elements(second), elements(second));
    case SCATTER:
        return look_up(first, second, elements(third), third->stored);
    case ALL_ARGUMENTS:
        return all_arguments(given, INFINITY);
    case ALL_IN_PLACE:
        done = all_arguments(given, INFINITY);
        done.bytes += argument_bytes(given, 2);
        return done;
    case FUSED_LOOK_UP:
        done = all_arguments(given, loop_elements(given) > 0 ? loop_elements(given) : INFINITY);
        done.is_rough = true;
        return done;
    default:
        return (work){0};
    }
}
