#include "semantics/torch.h"

static bool ends_like_node(slice name)
{
    while (name.length && is_digit(name.at[name.length - 1]))
        name.length--;
    return slice_ends(name, "Backward");
}

static bool is_numbered_step(slice name)
{
    size_t digits_at = strlen(TORCH_STEP_PREFIX);
    if (!slice_starts(name, TORCH_STEP_PREFIX) || name.length == digits_at || name.length > digits_at + 18)
        return false;
    for (size_t i = digits_at; i < name.length; i++)
        if (!is_digit(name.at[i]))
            return false;
    return true;
}

unsigned torch_traits(slice name)
{
    static const struct {
        const char *prefix;
        name_trait trait;
    } by_prefix[] = {
        {TORCH_NODE_WRAPPER, TRAIT_NODE_WRAPPER}, {"torch.distributed.ddp.reducer::", TRAIT_REDUCER},
        {"Optimizer.", TRAIT_OPTIMIZER},          {"enumerate(DataLoader)", TRAIT_DATA_LOADER},
        {MODULE_PATH_PREFIX, TRAIT_MODULE_PATH},  {"nccl", TRAIT_NCCL_RANGE},
    };
    unsigned traits = 0;
    for (size_t i = 0; i < COUNT_OF(by_prefix); i++)
        if (slice_starts(name, by_prefix[i].prefix))
            traits |= by_prefix[i].trait;
    if (slice_ends(name, "AccumulateGrad"))
        traits |= TRAIT_ACCUMULATE_GRAD | TRAIT_NODE_NAME;
    if (ends_like_node(name))
        traits |= TRAIT_NODE_NAME;
    if (is_numbered_step(name))
        traits |= TRAIT_PROFILER_STEP;
    if (slice_starts(name, "execute_") && slice_find(name, "context_"))
        traits |= TRAIT_VLLM_STEP;
    if (slice_find(name, "GraphLaunch"))
        traits |= TRAIT_GRAPH_LAUNCH;
    return traits;
}

slice torch_frame_name(slice name, text *scratch)
{
    const char *address = slice_ends(name, ">") ? slice_find(name, " at 0x") : NULL;
    if (!address)
        return name;
    scratch->count = 0;
    text_add_slice(scratch, slice_between(name.at, address));
    text_add_char(scratch, '>');
    return text_slice(scratch);
}

static const struct element_type {
    const char *name;
    unsigned bytes;
    const char *spellings; /* in lower case */
} element_types[] = {
    {"float32", 4, "float|float32|fp32|f32"},
    {"bfloat16", 2, "bfloat16|bf16|bfp16"},
    {"float16", 2, "half|float16|fp16|f16"},
    {"int64", 8, "long int|long|int64|long long|i64"},
    {"int32", 4, "int|int32|i32"},
    {"bool", 1, "bool"},
    {"float64", 8, "double|float64|fp64|f64"},
    {"uint8", 1, "unsigned char|byte|uint8"},
    {"int8", 1, "signed char|char|int8|i8"},
    {"int16", 2, "short int|short|int16|i16"},
    {"uint16", 2, "short unsigned int|unsigned short|uint16"},
    {"uint32", 4, "unsigned int|uint32"},
    {"uint64", 8, "long unsigned int|unsigned long|uint64"},
    {"float8", 1, "float8|float8_e4m3fn|float8_e4m3fnuz|float8_e5m2|float8_e5m2fnuz|float8_e4m3"},
    {"complex64", 8, "complex<float>|complexfloat|complex64"},
    {"complex128", 16, "complex<double>|complexdouble|complex128"},
};

static const struct element_type *find_element_type(slice spelling)
{
    char lower[32];
    if (slice_starts(spelling, "c10::"))
        spelling = slice_from(spelling, 5);
    else if (slice_starts(spelling, "DT_"))
        spelling = slice_from(spelling, 3);
    if (!spelling.length || spelling.length > sizeof lower)
        return NULL;
    for (size_t i = 0; i < spelling.length; i++)
        lower[i] = to_lower(spelling.at[i]);
    for (size_t i = 0; i < COUNT_OF(element_types); i++)
        if (is_one_of((slice){lower, spelling.length}, element_types[i].spellings))
            return &element_types[i];
    return NULL;
}

const char *element_type_name(slice spelling)
{
    const struct element_type *found = find_element_type(spelling);
    return found ? found->name : NULL;
}

unsigned element_type_bytes(slice spelling)
{
    const struct element_type *found = find_element_type(spelling);
    return found ? found->bytes : 0;
}
