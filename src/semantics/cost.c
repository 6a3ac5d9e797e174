/* An op's recorded arguments are parsed into tensors, and the formula for its name counts the work. An op without a
 * formula, or with arguments that do not fit it, costs 0. Callers ask once for each distinct call. */
#include "semantics/cost.h"

#include "base/number.h"
#include "semantics/cost_formulas.h"
#include "semantics/element_type.h"
#include "trace/trace.h"

op_family family_of_op(slice op)
{
    return is_product_op(op) || is_attention_op(op) ? FAMILY_MATRIX
           : is_streaming_op(op)                    ? FAMILY_STREAMING
                                                    : FAMILY_NONE;
}

/* Streaming ops are most of a trace's ops, and only questions about single ops show them. */
bool op_has_cost(slice op, unsigned needs)
{
    op_family family = family_of_op(op);
    return family == FAMILY_MATRIX || (family == FAMILY_STREAMING && needs & NEED_OPS);
}

/* Without a type it is 16 bits, in which most models run. */
static precision precision_of(const tensor *operand)
{
    if (element_type_is_pair(operand->type))
        return PRECISION_4;
    return operand->element_bytes == 1   ? PRECISION_8
           : operand->element_bytes == 4 ? PRECISION_32
           : operand->element_bytes >= 8 ? PRECISION_64
                                         : PRECISION_16;
}

precision precision_of_type(slice type)
{
    return holds_any(type, "float8|int8") ? PRECISION_8
           : holds_any(type, "int4")      ? PRECISION_4
           : holds_any(type, "32")        ? PRECISION_32
           : holds_any(type, "64|128")    ? PRECISION_64
                                          : PRECISION_16;
}

op_cost cost_of_op(slice op, slice shapes, slice strides, slice values)
{
    arguments given;
    parse_arguments(&given, shapes, strides, values);
    work done;
    if (family_of_op(op) == FAMILY_MATRIX) {
        drop_single_numbers(&given);
        /* The name of one of Inductor's templates may not tell which of the two it is. */
        done = attention_work(op, &given);
        done = done.operand ? done : product_work(op, &given);
    } else {
        done = streaming_work(op, &given);
    }
    if (!done.operand)
        return (op_cost){0};
    return (op_cost){.flops = round_capped(done.flops),
                     .bytes = done.operand->element_bytes ? round_capped(done.bytes) : 0,
                     .batch = round_capped(done.batch),
                     .m = round_capped(done.m),
                     .n = round_capped(done.n),
                     .k = round_capped(done.k),
                     .type = element_type_name(done.operand->type),
                     .precision = precision_of(done.operand),
                     .is_rough = done.is_rough};
}

int64_t first_tensor_bytes(slice shapes)
{
    arguments given;
    parse_arguments(&given, shapes, slice_of(""), slice_of(""));
    drop_single_numbers(&given);
    return round_capped(stored_bytes(given.tensors));
}
