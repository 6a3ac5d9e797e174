/* The work of fused attention. Its kernels skip the scores that a causal mask or a sliding window hides, so those are
 * not counted. */
#include <math.h>

#include "base/number.h"
#include "semantics/cost_formulas.h"
#include "semantics/rule.h"

typedef enum {
    NO_FORMULA,
    IN_PARTS,  /* It calls products and a softmax, which are counted themselves. */
    PUBLIC,    /* Tensors are [batch, heads, length, width], and a causal mask starts at the first key. */
    FLASH,     /* Tensors are [batch, length, heads, width], and a causal mask ends at the last key. */
    EFFICIENT, /* Tensors are as for FLASH, and a number says where the mask is. */
    CUDNN,
    FLEX,
} attention_style;

FIRST_MATCH_RULES(attention_ops,
                  {IN_PARTS, NAME_FITS, "aten::_scaled_dot_product_*math*", "aten::_scaled_dot_product_attention_math",
                   "aten::_scaled_dot_product_flash_attention"},
                  {PUBLIC, NAME_STARTS, "aten::_scaled_dot_product_", "aten::_scaled_dot_product_cudnn_attention",
                   "aten::scaled_dot_product_attention"},
                  {FLASH, NAME_STARTS, "aten::_flash_attention_", "aten::_flash_attention_backward",
                   "FlashAttentionBackward0"},
                  {EFFICIENT, NAME_STARTS, "aten::_efficient_attention_", "aten::_efficient_attention_forward",
                   "aten::_efficientzerotensor"},
                  {CUDNN, NAME_STARTS, "aten::_cudnn_attention_", "aten::_cudnn_attention_forward", "aten::_cudnn_rnn"},
                  /* Inductor names a template after the ops around it, so any of them may be FlexAttention. */
                  {FLEX, NAME_FITS,
                   "triton_tem_*|triton_flex_*|flex_attention|flex_attention_backward|*::flex_attention|"
                   "*::flex_attention_backward",
                   "triton_tem_fused_zeros_1", "triton_poi_fused_flex_attention_0"});

typedef struct {
    double sequences, heads, queries, keys; /* The lengths are those of one sequence. */
} attention_sizes;

static double triangle(double side)
{
    return side > 0 ? side * (side + 1) / 2 : 0;
}

/* The pairs of a query i and a key j with j <= i + reach. */
static double pairs_within(const attention_sizes *sizes, double reach)
{
    double beyond = reach - sizes->keys;
    return triangle(sizes->queries + reach) - triangle(reach) - triangle(sizes->queries + beyond) + triangle(beyond);
}

/* The ops' signatures differ, and change between releases. In all of them the dropout is the first real number, and
 * the next flag or integer says whether the mask is causal. It is -1 if values were not recorded. */
static int dropout_position(const arguments *given)
{
    int position = 0;
    for (slice rest = given->values, each; slice_split(&rest, ';', &each); position++)
        if (each.length && is_digit(each.at[0]) && (slice_find(each, ".") || slice_find(each, "e-")))
            return position;
    return -1;
}

static slice causal_flag(const arguments *given, int dropout)
{
    enum { FARTHEST = 3 }; /* Two seeds may lie between them. */
    for (int position = dropout + 1; dropout >= 0 && position <= dropout + FARTHEST; position++) {
        slice each = value_at(given, position);
        if (each.length && each.at[0] != '[')
            return each;
    }
    return slice_of("");
}

static double visible_pairs(const arguments *given, const attention_sizes *sizes, attention_style style,
                            bool is_backward)
{
    int dropout = dropout_position(given);
    slice flag = causal_flag(given, dropout);
    double left = -1, right = -1; /* How far a query sees on each side. A negative reach has no limit. */
    if (style == FLASH && dropout >= 0) {
        left = number_at(given, dropout + (is_backward ? 5 : 4), -1);
        right = number_at(given, dropout + (is_backward ? 6 : 5), -1);
    } else if (style == EFFICIENT && dropout >= 0) {
        left = number_at(given, dropout + (is_backward ? 7 : 5), 0) - 1;
    }
    right = is_one_of(flag, "True|1|2") ? 0 : right;
    double diagonal = style == FLASH || slice_is(flag, "2") ? sizes->keys - sizes->queries : 0;
    return (right < 0 ? sizes->queries * sizes->keys : pairs_within(sizes, diagonal + right)) -
           (left < 0 ? 0 : pairs_within(sizes, diagonal - left - 1));
}

/* Sequences of different lengths are packed as [tokens, heads, width], with a tensor of their offsets. The lengths are
 * not recorded, so they are taken to be equal. */
static attention_sizes packed_sizes(const arguments *given, const tensor *query, int tokens_at)
{
    double sequences = 1;
    for (int at = given->count - 1; at >= 0; at--)
        if (given->tensors[at].rank == 1 && slice_is(given->tensors[at].type, "int32"))
            sequences = fmax(elements(&given->tensors[at]) - 1, 1);
    return (attention_sizes){sequences, from_end(query, 2), query->sizes[tokens_at] / sequences,
                             query[1].sizes[tokens_at] / sequences};
}

static attention_sizes sizes_of(const arguments *given, const tensor *query, attention_style style)
{
    const tensor *key = query + 1;
    if (style == PUBLIC || style == FLEX || (style == CUDNN && query->rank > 3))
        return (attention_sizes){1, size_of_dimensions(query, 0, query->rank - 2), from_end(query, 2),
                                 from_end(key, 2)};
    if (query->rank == 3 || (style == EFFICIENT && query->sizes[0] == 1))
        return packed_sizes(given, query, query->rank - 3);
    return (attention_sizes){query->sizes[0], from_end(query, 2), from_end(query, 3), from_end(key, 3)};
}

/* FlexAttention's backward template takes the output's gradient sixth, where the forward one has a block mask. */
static bool is_flex_backward(const arguments *given)
{
    const tensor *query = &given->tensors[0], *sixth = &given->tensors[5];
    return given->tensors[3].rank == 3 && sixth->rank == 4 && has_same_type(query, sixth) &&
           from_end(sixth, 2) == from_end(query, 2);
}

bool is_attention_op(slice op)
{
    return meaning_of(&attention_ops, op) > IN_PARTS;
}

work attention_work(slice op, const arguments *given)
{
    attention_style style = meaning_of(&attention_ops, op);
    bool is_backward = slice_ends(op, "_backward") || (style == FLEX && is_flex_backward(given));
    const tensor *query = &given->tensors[is_backward && style != FLEX], *key = query + 1, *value = query + 2;
    if (style <= IN_PARTS || query->rank < (style == FLEX ? 4 : 3) || key->rank != query->rank ||
        value->rank != query->rank || from_end(query, 1) != from_end(key, 1))
        return (work){0};
    attention_sizes sizes = sizes_of(given, query, style);
    double pairs = style == FLEX ? sizes.queries * sizes.keys : visible_pairs(given, &sizes, style, is_backward);
    /* Going backward, the scores are computed again, and then four gradients. */
    double widths = (is_backward ? 3 : 1) * from_end(query, 1) + (is_backward ? 2 : 1) * from_end(value, 1);
    double inputs = stored_bytes(query) + stored_bytes(key) + stored_bytes(value);
    double output = size_of_dimensions(query, 0, query->rank - 1) * from_end(value, 1) * query->element_bytes;
    /* Only the forward op has its bias or mask right after the value. */
    double mask = !is_backward && style != FLEX && value[1].rank >= 2 ? stored_bytes(value + 1) : 0;
    return (work){.flops = 2 * sizes.sequences * sizes.heads * pairs * widths,
                  .bytes = (is_backward ? 2 : 1) * (inputs + output) + mask,
                  .batch = sizes.sequences * sizes.heads,
                  .m = sizes.queries,
                  .n = sizes.keys,
                  .k = from_end(query, 1),
                  .operand = query,
                  .is_rough = style == FLEX || dropout_position(given) < 0 || (style != PUBLIC && query->rank == 3)};
}
