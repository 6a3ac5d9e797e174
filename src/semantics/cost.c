/* An op's recorded shapes and values are parsed into tensors, and the formula for its name counts the work. An op
 * without a formula, or with arguments that do not fit it, costs 0. Callers ask once for each distinct call. */
#include "semantics/cost.h"

#include <math.h>

#include "base/number.h"
#include "semantics/element_type.h"
#include "semantics/rule.h"
#include "semantics/shapes.h"

enum { MOST_TENSORS = 6, MOST_DIMENSIONS = 8 };

typedef struct {
    double sizes[MOST_DIMENSIONS];
    int rank;
    unsigned element_bytes;
} tensor;

typedef struct {
    tensor tensors[MOST_TENSORS];
    int count;
    slice values;
} arguments;

typedef struct {
    double flops, result_elements;
} work;

/* From `1, 2` or `[1, 2]`; a negative rank if it is anything else. */
static tensor parse_sizes(slice list)
{
    tensor parsed = {0};
    if (slice_starts(list, "[") && slice_ends(list, "]"))
        list = (slice){list.at + 1, list.length - 2};
    for (slice item; list.length && slice_split(&list, ',', &item); parsed.rank++)
        if (parsed.rank == MOST_DIMENSIONS || !parse_real(slice_trim(item), &parsed.sizes[parsed.rank]) ||
            parsed.sizes[parsed.rank] < 0)
            return (tensor){.rank = -1};
    return parsed;
}

static arguments parse_arguments(slice shapes, slice values)
{
    arguments parsed = {.values = values};
    for (slice type, sizes; parsed.count < MOST_TENSORS && shapes_next(&shapes, &type, &sizes);) {
        tensor *next = &parsed.tensors[parsed.count];
        *next = parse_sizes(sizes);
        next->element_bytes = element_type_bytes(type);
        parsed.count += next->rank > 0;
    }
    return parsed;
}

static slice value_at(const arguments *given, int position)
{
    slice rest = given->values, found = {"", 0};
    for (int at = 0; at <= position; at++)
        if (!slice_split(&rest, ';', &found))
            return (slice){"", 0};
    return found;
}

static double product(const tensor *of, int from, int to)
{
    double all = 1;
    for (int at = MAX(from, 0); at < to; at++)
        all *= of->sizes[at];
    return all;
}

static double elements(const tensor *of)
{
    return product(of, 0, of->rank);
}

static double from_end(const tensor *of, int back)
{
    return of->rank >= back ? of->sizes[of->rank - back] : 0;
}

static work multiply(const tensor *a, const tensor *b)
{
    if (a->rank < 2 || from_end(a, 1) != from_end(b, 2))
        return (work){0};
    return (work){2 * elements(a) * from_end(b, 1), product(a, 0, a->rank - 1) * from_end(b, 1)};
}

static work matrix_product(const arguments *given)
{
    return multiply(&given->tensors[0], &given->tensors[1]);
}

/* The addend comes first, unless it is a scalar. */
static work added_matrix_product(const arguments *given)
{
    return given->count < 2 ? (work){0}
                            : multiply(&given->tensors[given->count - 2], &given->tensors[given->count - 1]);
}

/* One number can stand for every dimension. */
static double setting_at(const tensor *setting, int dimension)
{
    return setting->sizes[setting->rank == 1 ? 0 : dimension];
}

/* input, weight, bias, stride, padding, dilation, transposed, output_padding, groups */
static work convolution(const arguments *given)
{
    const tensor *input = &given->tensors[0], *weight = &given->tensors[1];
    tensor stride = parse_sizes(value_at(given, 3)), padding = parse_sizes(value_at(given, 4)),
           dilation = parse_sizes(value_at(given, 5));
    if (weight->rank < 3 || input->rank != weight->rank || stride.rank < 1 || padding.rank < 1 || dilation.rank < 1)
        return (work){0};
    bool is_transposed = slice_is(value_at(given, 6), "True");
    double positions = input->sizes[0], results = input->sizes[0];
    for (int at = 2; at < input->rank; at++) {
        double reach = setting_at(&dilation, at - 2) * (weight->sizes[at] - 1) + 1 - 2 * setting_at(&padding, at - 2);
        double step = fmax(setting_at(&stride, at - 2), 1);
        double size = fmax(
            is_transposed ? (input->sizes[at] - 1) * step + reach : floor((input->sizes[at] - reach) / step) + 1, 0);
        positions *= is_transposed ? input->sizes[at] : size;
        results *= size;
    }
    return (work){2 * positions * elements(weight), results * weight->sizes[is_transposed]};
}

/* grad_output, input, weight, bias_sizes, stride, padding, dilation, transposed, output_padding, groups, output_mask */
static work convolution_backward(const arguments *given)
{
    const tensor *input = &given->tensors[1], *weight = &given->tensors[2];
    const tensor *slid_over = slice_is(value_at(given, 7), "True") ? input : &given->tensors[0];
    slice mask = value_at(given, 10), rest = mask, of_input, of_weight;
    if (weight->rank < 3 || !slice_split(&rest, ',', &of_input) || !slice_split(&rest, ',', &of_weight))
        return (work){0};
    bool needs_input = slice_find(of_input, "True"), needs_weight = slice_find(of_weight, "True");
    return (work){2.0 * (needs_input + needs_weight) * slid_over->sizes[0] * product(slid_over, 2, slid_over->rank) *
                      elements(weight),
                  needs_input * elements(input) + needs_weight * elements(weight)};
}

/* Query, key and value end in [length, width]. A causal mask is not subtracted, as is the custom. */
static work attend(const tensor *query, int over_query, int over_value)
{
    const tensor *key = query + 1, *value = query + 2;
    if (query->rank < 3 || key->rank != query->rank || value->rank != query->rank)
        return (work){0};
    double rows = product(query, 0, query->rank - 1);
    return (work){2 * rows * from_end(key, 2) * (over_query * from_end(query, 1) + over_value * from_end(value, 1)),
                  rows * from_end(value, 1)};
}

static work attention(const arguments *given)
{
    return attend(&given->tensors[0], 1, 1);
}

/* The scores are computed again, then four gradients. */
static work attention_backward(const arguments *given)
{
    work done = attend(&given->tensors[1], 3, 2);
    done.result_elements = elements(&given->tensors[1]) + elements(&given->tensors[2]) + elements(&given->tensors[3]);
    return done;
}

typedef work (*formula)(const arguments *given);

enum {
    NO_FORMULA,
    COST_ATTENTION_IN_PARTS,
    COST_ATTENTION_BACKWARD,
    COST_ATTENTION,
    COST_PRODUCT,
    COST_ADDED_PRODUCT,
    COST_CONVOLUTION,
    COST_CONVOLUTION_BACKWARD
};

/* Only the ops that do the work are listed. Those that call them, such as aten::linear, would count it twice. */
FIRST_MATCH_RULES(costed_ops,
                  {COST_ATTENTION_IN_PARTS, NAME_FITS, "aten::_scaled_dot_product_*math*",
                   "aten::_scaled_dot_product_attention_math", "aten::_scaled_dot_product_flash_attention"},
                  {COST_ATTENTION_BACKWARD, NAME_FITS, "aten::_scaled_dot_product_*_backward",
                   "aten::_scaled_dot_product_flash_attention_backward", "aten::_flash_attention_backward"},
                  {COST_ATTENTION, NAME_STARTS, "aten::_scaled_dot_product_",
                   "aten::_scaled_dot_product_cudnn_attention", "aten::scaled_dot_product_attention"},
                  {COST_PRODUCT, NAME_IS, "aten::mm|aten::bmm|aten::_scaled_mm|aten::_int_mm", "aten::bmm",
                   "aten::matmul"},
                  {COST_ADDED_PRODUCT, NAME_IS,
                   "aten::addmm|aten::addmm_|aten::baddbmm|aten::baddbmm_|aten::addbmm|aten::_addmm_activation",
                   "aten::addmm", "aten::linear"},
                  {COST_CONVOLUTION, NAME_IS, "aten::convolution|aten::_convolution", "aten::convolution",
                   "aten::conv2d"},
                  {COST_CONVOLUTION_BACKWARD, NAME_IS, "aten::convolution_backward", "aten::convolution_backward",
                   "ConvolutionBackward0"});

static formula formula_of(slice op)
{
    static const formula formulas[] = {
        [COST_ATTENTION_BACKWARD] = attention_backward,
        [COST_ATTENTION] = attention,
        [COST_PRODUCT] = matrix_product,
        [COST_ADDED_PRODUCT] = added_matrix_product,
        [COST_CONVOLUTION] = convolution,
        [COST_CONVOLUTION_BACKWARD] = convolution_backward,
    };
    return formulas[meaning_of(&costed_ops, op)];
}

bool op_has_cost(slice op)
{
    return formula_of(op) != NULL;
}

op_cost cost_of_op(slice op, slice shapes, slice values)
{
    formula count = formula_of(op);
    arguments given = parse_arguments(shapes, values);
    work done = count ? count(&given) : (work){0};
    unsigned element_bytes = given.tensors[1].element_bytes;
    double bytes = done.result_elements * element_bytes;
    for (int at = 0; at < given.count; at++)
        bytes += elements(&given.tensors[at]) * given.tensors[at].element_bytes;
    return (op_cost){round_capped(done.flops), round_capped(bytes),
                     element_bytes == 1   ? PRECISION_8
                     : element_bytes == 4 ? PRECISION_32
                     : element_bytes == 8 ? PRECISION_64
                                          : PRECISION_16};
}

int64_t first_tensor_bytes(slice shapes)
{
    arguments given = parse_arguments(shapes, slice_of(""));
    return given.count ? round_capped(elements(given.tensors) * given.tensors[0].element_bytes) : 0;
}
