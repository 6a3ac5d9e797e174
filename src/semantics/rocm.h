/* What names mean in AMD's profilers: the domains of rocprofv3's records, the types of rpd's, and the markers of
 * rocprof-compute. */
#ifndef OPL_SEMANTICS_ROCM_H
#define OPL_SEMANTICS_ROCM_H

#include "base/slice.h"

typedef enum {
    DOMAIN_UNKNOWN,
    DOMAIN_CALL,     /* A call into HIP, or into another library that gives the device work. */
    DOMAIN_LOW_CALL, /* A call into HSA, the layer below HIP. */
    DOMAIN_MARKER,
    DOMAIN_NOT_WORK, /* A message to the profiler, or the profiler's own bookkeeping. */
} rocm_domain;

/* From a category such as HIP_RUNTIME_API_EXT. */
rocm_domain rocm_domain_of(slice category);

/* The same from a call's name, for files that have no category. */
rocm_domain rocm_domain_of_call(slice name);

/* Whether this ROCTx call makes a range that is started and stopped, and so need not nest. */
bool roctx_range_may_overlap(slice call);

typedef enum { RPD_KERNEL, RPD_COPY, RPD_NOT_WORK } rpd_op_kind;

rpd_op_kind rpd_op_kind_of(slice type);

/* Without the ".kd" that marks the symbol of a kernel's descriptor. */
slice rocm_kernel_name(slice symbol);

/* `rocprof-compute --torch-trace` labels each range with its whole path and then the places of the calls, as in
 * nn.Module.Net.forward/aten::linear:#1@net.py:50/#1@linear.py:134. This gives the path; `at` is NULL for other labels.
 */
slice torch_trace_path(slice label);

#endif
