/* What cost.c shares with the files that hold its formulas. Each of those knows its own ops by name. */
#ifndef OPL_SEMANTICS_COST_FORMULAS_H
#define OPL_SEMANTICS_COST_FORMULAS_H

#include "semantics/tensors.h"

/* As op_cost, before rounding. It is all 0 if the arguments do not fit the formula. */
typedef struct {
    double flops, bytes, batch, m, n, k;
    const tensor *operand; /* It gives the type and the precision. */
    bool is_rough;
} work;

bool is_product_op(slice op);
work product_work(slice op, const arguments *given);

bool is_attention_op(slice op);
work attention_work(slice op, const arguments *given);

bool is_streaming_op(slice op);
work streaming_work(slice op, const arguments *given);

#endif
