/* C++ kernel signatures, cut down to what tells them apart. */
#ifndef OPL_SEMANTICS_KERNEL_NAME_H
#define OPL_SEMANTICS_KERNEL_NAME_H

#include "base/text.h"

/* The function's own name, then the names and types among its template arguments:
 * `vectorized_elementwise_kernel<CUDAFunctor_add, float>`. Other names come back as they are. */
const char *short_kernel_name(arena *owner, const char *name);

/* Short names for a list. Where two kernels would get the same, each gains the words that tell them apart, as in
 * `elementwise_kernel<add> [128]`. */
const char **short_kernel_names(arena *owner, const char *const *full_names, size_t count);

#endif
