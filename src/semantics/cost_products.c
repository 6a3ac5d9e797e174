/* The work of matrix products and convolutions. */
#include <math.h>

#include "semantics/cost_formulas.h"
#include "semantics/element_type.h"
#include "semantics/rule.h"

/* A product of 8 or 4 bits accumulates more precisely: into 32-bit integers, or into floats that are kept in 16. */
static double result_element_bytes(const tensor *operand)
{
    return operand->element_bytes != 1 ? operand->element_bytes : slice_is(operand->type, "int8") ? 4 : 2;
}

/* `batch` products of the last two dimensions of each operand, which leave `results` matrices. */
static work multiply(const tensor *a, const tensor *b, double batch, double results)
{
    if (a->rank < 2 || b->rank < 2 || from_end(a, 1) != from_end(b, 2))
        return (work){0};
    double m = from_end(a, 2), n = from_end(b, 1), k = from_end(a, 1) * (element_type_is_pair(a->type) ? 2 : 1);
    return (work){.flops = 2 * batch * m * n * k,
                  .bytes = stored_bytes(a) + stored_bytes(b) + results * m * n * result_element_bytes(a),
                  .batch = batch,
                  .m = m,
                  .n = n,
                  .k = k,
                  .operand = a};
}

/* The operands are the tensor at `first` and the next. Those before are addends, which are read too. Those after are
 * scales, which are small, or the result of an `out=` form, which is counted already. */
static work product_at(const arguments *given, int first)
{
    const tensor *a = &given->tensors[first];
    double batch = size_of_dimensions(a, 0, a->rank - 2);
    work done = multiply(a, a + 1, batch, batch);
    done.bytes += argument_bytes(given, first);
    return done;
}

static work matrix_product(const arguments *given)
{
    return product_at(given, 0);
}

/* The addend comes first, unless it is a single number. */
static work added_product(const arguments *given)
{
    work done = product_at(given, 1);
    return done.operand ? done : product_at(given, 0);
}

/* A template takes its operands, with or without a bias before them, and then whatever was fused into it. */
static work template_product(const arguments *given)
{
    work plain = product_at(given, 0), added = product_at(given, 1);
    bool first_is_addend = added.operand && from_end(given->tensors, 1) == added.n && given->count > 3;
    return plain.operand && !first_is_addend ? plain : added;
}

/* An operand with two dimensions holds the groups' parts side by side, and a tensor of offsets divides it. Unless both
 * operands have three, the FLOPs are therefore those of one product. */
static work grouped_product(const arguments *given)
{
    const tensor *a = &given->tensors[0], *b = a + 1;
    if (a->rank == 3 && b->rank == 3)
        return product_at(given, 0);
    double results = 1;
    for (int at = 2; a->rank == 2 && b->rank == 2 && at < given->count; at++)
        results = slice_is(given->tensors[at].type, "int32") ? elements(&given->tensors[at]) : results;
    work done = multiply(a, b, 1, results);
    /* With fewer rows than experts, some experts' weights are not read. */
    if (b->rank == 3 && done.m < b->sizes[0])
        done.bytes -= stored_bytes(b) * (1 - done.m / b->sizes[0]);
    done.is_rough = true;
    return done;
}

/* One number can stand for every dimension. */
static double setting_at(const tensor *setting, int dimension)
{
    return setting->sizes[setting->rank == 1 ? 0 : dimension];
}

/* A convolution as the product that it is equal to: the weight is applied at each of `positions`, `passes` times. */
static work convolve(const tensor *weight, double positions, double passes, double bytes)
{
    return (work){.flops = 2 * passes * positions * elements(weight),
                  .bytes = bytes,
                  .batch = passes,
                  .m = positions,
                  .n = weight->sizes[0],
                  .k = size_of_dimensions(weight, 1, weight->rank),
                  .operand = weight};
}

/* The arguments are input, weight, bias, stride, padding, dilation, transposed, output_padding and groups. */
static work convolution(const arguments *given)
{
    const tensor *input = &given->tensors[0], *weight = &given->tensors[1];
    tensor stride = parse_numbers(value_at(given, 3)), padding = parse_numbers(value_at(given, 4)),
           dilation = parse_numbers(value_at(given, 5));
    if (weight->rank < 3 || input->rank != weight->rank || stride.rank < 1 || padding.rank < 1 || dilation.rank < 1)
        return (work){0};
    bool is_transposed = slice_is(value_at(given, 6), "True");
    double positions = input->sizes[0], results = input->sizes[0], part_read = 1;
    for (int at = 2; at < input->rank; at++) {
        double reach = setting_at(&dilation, at - 2) * (weight->sizes[at] - 1) + 1 - 2 * setting_at(&padding, at - 2);
        double step = fmax(setting_at(&stride, at - 2), 1);
        double size = fmax(
            is_transposed ? (input->sizes[at] - 1) * step + reach : floor((input->sizes[at] - reach) / step) + 1, 0);
        positions *= is_transposed ? input->sizes[at] : size;
        results *= size;
        /* A stride longer than the window skips some of the input. */
        part_read *= is_transposed ? 1 : fmin(weight->sizes[at] / step, 1);
    }
    results *= is_transposed ? weight->sizes[1] * fmax(number_at(given, 8, 1), 1) : weight->sizes[0];
    return convolve(weight, positions, 1,
                    part_read * stored_bytes(input) + stored_bytes(weight) + results * weight->element_bytes);
}

/* The arguments are grad_output, input, weight, bias_sizes, stride, padding, dilation, transposed, output_padding,
 * groups and output_mask. Each gradient reads one of input and weight, and writes as much as the other. */
static work convolution_backward(const arguments *given)
{
    const tensor *gradient = &given->tensors[0], *input = gradient + 1, *weight = gradient + 2;
    const tensor *slid_over = slice_is(value_at(given, 7), "True") ? input : gradient;
    slice rest = value_at(given, 10), of_input, of_weight;
    if (weight->rank < 3 || !slice_split(&rest, ',', &of_input) || !slice_split(&rest, ',', &of_weight))
        return (work){0};
    double passes = (slice_find(of_input, "True") != NULL) + (slice_find(of_weight, "True") != NULL);
    return convolve(weight, slid_over->sizes[0] * size_of_dimensions(slid_over, 2, slid_over->rank), passes,
                    stored_bytes(gradient) + passes * (stored_bytes(input) + stored_bytes(weight)));
}

enum {
    NO_FORMULA,
    PRODUCT,
    ADDED_PRODUCT,
    GROUPED_PRODUCT,
    TEMPLATE,
    OTHER_TEMPLATE,
    CONVOLUTION,
    CONVOLUTION_BACKWARD
};

/* Only the ops that do the work are listed. Those that call them, such as aten::linear, would count it twice. */
FIRST_MATCH_RULES(product_ops,
                  {PRODUCT, NAME_IS, "aten::mm|aten::bmm|aten::_scaled_mm|aten::_scaled_mm_v2|aten::_int_mm",
                   "aten::bmm", "aten::matmul"},
                  {ADDED_PRODUCT, NAME_IS,
                   "aten::addmm|aten::addmm_|aten::baddbmm|aten::baddbmm_|aten::addbmm|aten::_addmm_activation",
                   "aten::addmm", "aten::linear"},
                  {GROUPED_PRODUCT, NAME_IS, "aten::_grouped_mm|aten::_scaled_grouped_mm|aten::_scaled_grouped_mm_v2",
                   "aten::_grouped_mm", "GroupedMmBackward0"},
                  {OTHER_TEMPLATE, NAME_FITS, "triton_tem_*convolution*|triton_tem_*grouped_mm*",
                   "triton_tem_fused_convolution_0", "triton_tem_fused_mm_0"},
                  {TEMPLATE, NAME_STARTS, "triton_tem_", "triton_tem_fused_addmm_relu_2", "triton_poi_fused_addmm_0"},
                  {CONVOLUTION, NAME_IS, "aten::convolution|aten::_convolution", "aten::convolution", "aten::conv2d"},
                  {CONVOLUTION_BACKWARD, NAME_IS, "aten::convolution_backward", "aten::convolution_backward",
                   "ConvolutionBackward0"});

static work (*const formulas[])(const arguments *given) = {
    [PRODUCT] = matrix_product,    [ADDED_PRODUCT] = added_product, [GROUPED_PRODUCT] = grouped_product,
    [TEMPLATE] = template_product, [CONVOLUTION] = convolution,     [CONVOLUTION_BACKWARD] = convolution_backward,
};

bool is_product_op(slice op)
{
    return formulas[meaning_of(&product_ops, op)] != NULL;
}

work product_work(slice op, const arguments *given)
{
    return is_product_op(op) ? formulas[meaning_of(&product_ops, op)](given) : (work){0};
}
