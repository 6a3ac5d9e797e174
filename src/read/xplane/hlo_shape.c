/* Amounts are real numbers here, so that no file can make them overflow. A multiply-add counts two. */
#include "read/xplane/hlo_shape.h"

#include "semantics/xla.h"

// clang-format off
enum { SHAPE_TYPE = NUMBER_FIELD(2), SHAPE_DIMENSIONS = BYTES_FIELD(3), SHAPE_MEMBER = BYTES_FIELD(4) };
enum { INSTRUCTION_CONVOLUTION = BYTES_FIELD(16), INSTRUCTION_DOT = BYTES_FIELD(30),
       INSTRUCTION_BACKEND_CONFIG = BYTES_FIELD(43) };
enum { DOT_LEFT_CONTRACTED = BYTES_FIELD(1), CONVOLUTION_KERNEL_OUTPUT = NUMBER_FIELD(4) };

/* By XLA's PrimitiveType. */
static const struct {
    const char *name;
    double bytes;
} element_types[] = {
    [1] = {"bool", 1},      [2] = {"int8", 1},      [3] = {"int16", 2},     [4] = {"int32", 4},    [5] = {"int64", 8},
    [6] = {"uint8", 1},     [7] = {"uint16", 2},    [8] = {"uint32", 4},    [9] = {"uint64", 8},   [10] = {"float16", 2},
    [11] = {"float32", 4},  [12] = {"float64", 8},  [15] = {"complex64", 8}, [16] = {"bfloat16", 2},
    [18] = {"complex128", 16}, [19] = {"float8_e5m2", 1}, [20] = {"float8_e4m3fn", 1}, [21] = {"int4", 0.5},
    [22] = {"uint4", 0.5},  [24] = {"float8_e5m2fnuz", 1}, [25] = {"float8_e4m3fnuz", 1}};
// clang-format on

static hlo_shape read_array(slice message, names *words, text *scratch)
{
    uint64_t type = proto_get(message, SHAPE_TYPE).number, size;
    if (type >= COUNT_OF(element_types) || !element_types[type].name)
        return (hlo_shape){0};
    hlo_shape shape = {.type = names_add(words, slice_of(element_types[type].name)), .elements = 1};
    scratch->count = 0;
    text_printf(scratch, "%s[", element_types[type].name);
    proto_cursor cursor = proto_enter(proto_get(message, SHAPE_DIMENSIONS).bytes);
    for (size_t at = 0; proto_varint(&cursor, &size); at++) {
        text_printf(scratch, "%s%llu", at ? ", " : "", (unsigned long long)size);
        shape.elements *= (double)size;
        if (at < MOST_DIMENSIONS)
            shape.dimensions[at] = (double)size;
    }
    text_add(scratch, "]");
    shape.text = names_add(words, text_slice(scratch));
    shape.all_bytes = shape.bytes = shape.elements * element_types[type].bytes;
    return shape;
}

/* A tuple inside a tuple is only ever passed on, so it is not looked into. */
hlo_shape read_hlo_shape(slice message, names *words, text *scratch)
{
    hlo_shape shape = read_array(message, words, scratch);
    proto_field field;
    for (proto_cursor cursor = proto_enter(message); proto_next(&cursor, &field);) {
        if (field.tag != SHAPE_MEMBER)
            continue;
        hlo_shape member = read_array(field.bytes, words, scratch);
        double all_bytes = shape.all_bytes + member.bytes;
        shape = shape.text ? shape : member;
        shape.all_bytes = all_bytes;
    }
    return shape;
}

static double dimension(const hlo_shape *shape, uint64_t at)
{
    return at < MOST_DIMENSIONS ? shape->dimensions[at] : 0;
}

/* A call of cuBLAS has the dimensions in its JSON settings instead, as in "lhs_contracting_dimensions":["1"]. */
static double contracted_size(slice instruction, const hlo_shape *left)
{
    proto_field numbers = proto_get(instruction, INSTRUCTION_DOT);
    double size = 1;
    uint64_t at;
    for (proto_cursor cursor = proto_enter(proto_get(numbers.bytes, DOT_LEFT_CONTRACTED).bytes);
         proto_varint(&cursor, &at);)
        size *= dimension(left, at);
    if (numbers.tag)
        return size;
    slice settings = proto_get(instruction, INSTRUCTION_BACKEND_CONFIG).bytes;
    const char *list = slice_find(settings, "\"lhs_contracting_dimensions\"");
    for (const char *each = list; each && each < settings.at + settings.length && *each != ']'; each++)
        size *= is_digit(*each) ? dimension(left, (uint64_t)(*each - '0')) : 1;
    return list ? size : 0;
}

double hlo_flops(slice instruction, slice target, const hlo_shape *result, const hlo_shape operands[2])
{
    kernel_class work = class_of_hlo(target);
    if (work == CLASS_MATRIX)
        return 2 * result->elements * contracted_size(instruction, &operands[0]);
    proto_field numbers = proto_get(instruction, INSTRUCTION_CONVOLUTION);
    if (work != CLASS_CONVOLUTION || !numbers.tag)
        return 0;
    /* cuDNN's backward calls are described in the terms of the forward one, and do as much work. */
    bool gives_filter = slice_find(target, "BackwardFilter"), gives_input = slice_find(target, "BackwardInput");
    const hlo_shape *filter = gives_filter ? result : &operands[1];
    const hlo_shape *output = gives_filter ? &operands[1] : gives_input ? &operands[0] : result;
    double features = dimension(filter, proto_get(numbers.bytes, CONVOLUTION_KERNEL_OUTPUT).number);
    return features > 0 ? 2 * output->elements * filter->elements / features : 0;
}
