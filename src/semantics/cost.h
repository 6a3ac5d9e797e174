/* FLOPs and bytes of matrix products, convolutions and attention, from their recorded arguments. A multiply-add counts
 * two, as in PyTorch's FlopCounterMode. */
#ifndef OPL_SEMANTICS_COST_H
#define OPL_SEMANTICS_COST_H

#include <stdint.h>

#include "base/slice.h"

typedef enum { PRECISION_8, PRECISION_16, PRECISION_32, PRECISION_64, PRECISION_COUNT } precision;

typedef struct {
    int64_t flops; /* 0 if they cannot be told */
    int64_t bytes; /* of the inputs and the result, each moved once; 0 without types */
    precision precision;
} op_cost;

bool op_has_cost(slice op);

/* `shapes` and `values` are as in a trace's attributes. */
op_cost cost_of_op(slice op, slice shapes, slice values);

/* 0 if its type is not known. */
int64_t first_tensor_bytes(slice shapes);

/* Dense FLOPs a nanosecond from the vendor's data sheet; 0 for a device or precision that is not in the table. */
double peak_flops_per_ns(slice device_name, precision of);

#endif
