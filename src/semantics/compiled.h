/* The names that torch.compile gives its regions and its fused kernels. */
#ifndef OPL_SEMANTICS_COMPILED_H
#define OPL_SEMANTICS_COMPILED_H

#include "base/text.h"

/* Older releases have no op for the region, only the autograd function inside it. */
typedef enum { COMPILED_NONE, COMPILED_REGION, COMPILED_FUNCTION } compiled_op;

compiled_op compiled_op_of(slice op);

/* The ops that a kernel's name lists, as in "add, native_layer_norm"; NULL if it lists none. It uses `scratch`. */
const char *fused_ops_of(slice kernel, text *scratch);

#endif
