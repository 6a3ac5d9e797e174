/* C++ kernel signatures, cut down to what tells them apart. */
#ifndef OPL_SEMANTICS_KERNEL_NAME_H
#define OPL_SEMANTICS_KERNEL_NAME_H

#include "base/text.h"

/* The function's own name, then the names and types among its template arguments:
 * `vectorized_elementwise_kernel<CUDAFunctor_add, float>`. Other names come back as they are. */
const char *short_kernel_name(arena *owner, const char *name);

#endif
