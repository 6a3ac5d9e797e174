/* Shapes as PyTorch prints them, in trace JSON and in NVTX labels. */
#ifndef OPL_READ_JSON_SHAPES_H
#define OPL_READ_JSON_SHAPES_H

#include "io/json.h"
#include "semantics/shapes.h"

/* From an array with each argument's sizes, and one with their types, which may be null. */
static inline void shapes_add_json(text *out, json_token dimensions, json_token types)
{
    json_cursor each_shape = json_enter(dimensions), each_type = json_enter(types);
    for (json_token shape, type; json_next_element(&each_shape, &shape);) {
        bool typed = json_next_element(&each_type, &type);
        if (shape.type == JSON_ARRAY)
            shapes_add_tensor(out, typed ? json_slice(type) : slice_of(""), (slice){shape.at + 1, shape.length - 2});
    }
}

#endif
