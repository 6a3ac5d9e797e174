/* Each vendor's spellings of a type, with the one name that we show and its size. */
#include "semantics/element_type.h"

#include "semantics/rule.h"

typedef enum {
    TYPE_UNKNOWN,
    TYPE_FLOAT32,
    TYPE_BFLOAT16,
    TYPE_FLOAT16,
    TYPE_INT64,
    TYPE_INT32,
    TYPE_BOOL,
    TYPE_FLOAT64,
    TYPE_UINT8,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_FLOAT8,
    TYPE_FLOAT4_PAIR,
    TYPE_INT128,
    TYPE_COMPLEX64,
    TYPE_COMPLEX128,
} element_type;

static const struct {
    const char *name;
    unsigned bytes;
} element_types[] = {
    [TYPE_FLOAT32] = {"float32", 4},
    [TYPE_BFLOAT16] = {"bfloat16", 2},
    [TYPE_FLOAT16] = {"float16", 2},
    [TYPE_INT64] = {"int64", 8},
    [TYPE_INT32] = {"int32", 4},
    [TYPE_BOOL] = {"bool", 1},
    [TYPE_FLOAT64] = {"float64", 8},
    [TYPE_UINT8] = {"uint8", 1},
    [TYPE_INT8] = {"int8", 1},
    [TYPE_INT16] = {"int16", 2},
    [TYPE_UINT16] = {"uint16", 2},
    [TYPE_UINT32] = {"uint32", 4},
    [TYPE_UINT64] = {"uint64", 8},
    [TYPE_FLOAT8] = {"float8", 1},
    [TYPE_INT128] = {"int128", 16},
    [TYPE_COMPLEX64] = {"complex64", 8},
    [TYPE_COMPLEX128] = {"complex128", 16},
    [TYPE_FLOAT4_PAIR] = {"float4x2", 1}, /* PyTorch counts each byte, which holds two values, as one element. */
};

FIRST_MATCH_RULES(
    element_spellings, {TYPE_FLOAT32, NAME_IS_ANY_CASE, "float|float32|fp32|f32", "Float", "Float8"},
    {TYPE_BFLOAT16, NAME_IS_ANY_CASE, "bfloat16|bf16|bfp16", "BFloat16", "Float16"},
    {TYPE_FLOAT16, NAME_IS_ANY_CASE, "half|float16|fp16|f16", "Half", "ComplexHalf"},
    {TYPE_INT64, NAME_IS_ANY_CASE, "long int|long|int64|long long|i64", "long int", "long unsigned int"},
    {TYPE_INT32, NAME_IS_ANY_CASE, "int|int32|i32", "Int", "int8"},
    {TYPE_BOOL, NAME_IS_ANY_CASE, "bool", "Bool", "BoolList"},
    {TYPE_FLOAT64, NAME_IS_ANY_CASE, "double|float64|fp64|f64", "Double", "ComplexDouble"},
    {TYPE_UINT8, NAME_IS_ANY_CASE, "unsigned char|byte|uint8", "Byte", "QUInt8"},
    {TYPE_INT8, NAME_IS_ANY_CASE, "signed char|char|int8|i8", "signed char", "unsigned char"},
    {TYPE_INT16, NAME_IS_ANY_CASE, "short int|short|int16|i16", "Short", "unsigned short"},
    {TYPE_UINT16, NAME_IS_ANY_CASE, "short unsigned int|unsigned short|uint16", "UInt16", "Int16"},
    {TYPE_UINT32, NAME_IS_ANY_CASE, "unsigned int|uint32", "unsigned int", "long unsigned int"},
    {TYPE_UINT64, NAME_IS_ANY_CASE, "long unsigned int|unsigned long|uint64", "UINT64", "INT64"},
    {TYPE_FLOAT8, NAME_IS_ANY_CASE,
     "float8|float8_e4m3fn|float8_e4m3fnuz|float8_e5m2|float8_e5m2fnuz|float8_e4m3|float8_e8m0fnu|float8_e8m0|"
     "fp8e4m3|fp8e5m2|fp8e8m0|hif8|hifloat8",
     "Float8_e4m3fn", "Float"},
    {TYPE_FLOAT4_PAIR, NAME_IS_ANY_CASE, "float4_e2m1fn_x2|float4x2", "Float4_e2m1fn_x2", "float4_e2m1"},
    {TYPE_INT128, NAME_IS_ANY_CASE, "int128", "INT128", "INT8"},
    {TYPE_COMPLEX64, NAME_IS_ANY_CASE, "complex<float>|complexfloat|complex64", "complex<float>", "complex<double>"},
    {TYPE_COMPLEX128, NAME_IS_ANY_CASE, "complex<double>|complexdouble|complex128", "ComplexDouble", "ComplexFloat"});

static element_type element_type_of(slice spelling)
{
    if (slice_starts(spelling, "c10::"))
        spelling = slice_from(spelling, strlen("c10::"));
    else if (slice_starts(spelling, "DT_"))
        spelling = slice_from(spelling, strlen("DT_"));
    return spelling.length ? meaning_of(&element_spellings, spelling) : TYPE_UNKNOWN;
}

const char *element_type_name(slice spelling)
{
    return element_types[element_type_of(spelling)].name;
}

unsigned element_type_bytes(slice spelling)
{
    return element_types[element_type_of(spelling)].bytes;
}

bool element_type_is_pair(slice spelling)
{
    return element_type_of(spelling) == TYPE_FLOAT4_PAIR;
}
