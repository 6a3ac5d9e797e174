/* The least work that an op must do, from its recorded arguments: its FLOPs, and the bytes of its inputs and results,
 * each moved once. A multiply-add counts two, as in PyTorch's FlopCounterMode. */
#ifndef OPL_SEMANTICS_COST_H
#define OPL_SEMANTICS_COST_H

#include <stdint.h>

#include "base/slice.h"

/* The bits of an element. It is stored in digests, so it grows only at the end. */
typedef enum { PRECISION_8, PRECISION_16, PRECISION_32, PRECISION_64, PRECISION_4, PRECISION_COUNT } precision;

typedef enum {
    FAMILY_NONE,      /* The op has no formula. */
    FAMILY_MATRIX,    /* Matrix products, convolutions and attention. */
    FAMILY_STREAMING, /* Ops that pass over their tensors and do a few FLOPs an element, such as norms and copies. */
} op_family;

typedef struct {
    int64_t flops; /* Of a streaming op they are nominal. Both amounts are 0 if they cannot be told. */
    int64_t bytes; /* 0 without types. */

    /* A matrix op is `batch` products of [m, k] by [k, n]. For attention m and n are the lengths of the query and the
     * key, and k is a head's width. All are 0 for a streaming op. */
    int64_t batch, m, n, k;

    const char *type; /* Of the main operand, such as "bfloat16"; NULL if unknown. */
    precision precision;
    bool is_rough; /* The work depends on what tensors hold, such as a block mask, which no trace records. */
} op_cost;

op_family family_of_op(slice op);

/* Whether a reader must keep this op's arguments for NEED_COSTS, given all the question's needs. */
bool op_has_cost(slice op, unsigned needs);

/* The texts are as in a trace's attributes. A product needs only `shapes`, so the others may be empty. */
op_cost cost_of_op(slice op, slice shapes, slice strides, slice values);

/* Of a type such as "bfloat16", by the number in its name. It is 16 bits if there is none. */
precision precision_of_type(slice type);

/* 0 if its type is not known. */
int64_t first_tensor_bytes(slice shapes);

#endif
