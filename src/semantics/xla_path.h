/* The module and phase in the scope path that JAX or TensorFlow gives an op, such as
 * jit(step)/transpose(jvp(Model))/block_0/dot_general. */
#ifndef OPL_SEMANTICS_XLA_PATH_H
#define OPL_SEMANTICS_XLA_PATH_H

#include "base/text.h"

typedef struct {
    slice module;      /* Empty outside every scope. It lies in the scratch text. */
    const char *phase; /* A word of the `phase` column. */
    bool is_differentiated;
} xla_owner;

/* A path ends with its op, such as dot_general, unless `may_end_in_scope`: then it is what several ops share. */
xla_owner xla_owner_of(slice path, bool may_end_in_scope, text *scratch);

/* The type in TensorFlow's scope/name:Type, or nothing if the text has another form. */
slice tensorflow_op_type(slice path);

#endif
