/* rocprofv3 writes its categories in upper case, and rocprofiler-systems the same words in lower case. */
#include "semantics/rocm.h"

#include "semantics/rule.h"

/* RCCL's calls are ranges, like those that NCCL pushes itself, since HIP's launches lie inside them. */
FIRST_MATCH_RULES(rocm_domains,
                  {DOMAIN_NOT_WORK, NAME_HOLDS_ANY_CASE, "marker_control|marker_name|hip_stream|hip_graph",
                   "MARKER_CONTROL_API", "MARKER_CORE_API"},
                  {DOMAIN_MARKER, NAME_HOLDS_ANY_CASE, "marker|roctx|rccl", "MARKER_CORE_RANGE_API", "HIP_RUNTIME_API"},
                  {DOMAIN_LOW_CALL, NAME_HOLDS_ANY_CASE, "hsa_", "HSA_AMD_EXT_API", "HIP_COMPILER_API"},
                  {DOMAIN_CALL, NAME_HOLDS_ANY_CASE, "_api", "HIP_RUNTIME_API_EXT", "KERNEL_DISPATCH"});

FIRST_MATCH_RULES(rocm_calls, {DOMAIN_MARKER, NAME_IS, "UserMarker", "UserMarker", "hipEventRecord"},
                  {DOMAIN_MARKER, NAME_STARTS, "nccl", "ncclAllReduce", "hipLaunchKernel"},
                  {DOMAIN_LOW_CALL, NAME_STARTS, "hsa_", "hsa_signal_store_screlease", "hipInit"},
                  {DOMAIN_NOT_WORK, NAME_FITS, "*Table::*|hcc_activity_callback|rpd_tracer*", "OpTable::writeRows",
                   "hipGetDeviceCount"},
                  {DOMAIN_CALL, NAME_STARTS, "hip|__hip|cu|roc|miopen", "hipLaunchKernel", "aten::mm"});

FIRST_MATCH_RULES(overlapping_ranges, {true, NAME_STARTS, "roctxProcessRange|roctxRangeStart|roctxRangeStop",
                                       "roctxProcessRangeA", "roctxThreadRangeA"});

FIRST_MATCH_RULES(rpd_op_types,
                  {RPD_COPY, NAME_HOLDS_ANY_CASE, "copy|memcpy|fill|memset|readbuffer|writebuffer", "CopyHostToDevice",
                   "KernelExecution"},
                  {RPD_NOT_WORK, NAME_HOLDS_ANY_CASE, "barrier|marker|streamwait", "Barrier", "Task"});

rocm_domain rocm_domain_of(slice category)
{
    return meaning_of(&rocm_domains, category);
}

rocm_domain rocm_domain_of_call(slice name)
{
    return meaning_of(&rocm_calls, name);
}

bool roctx_range_may_overlap(slice call)
{
    return meaning_of(&overlapping_ranges, call);
}

rpd_op_kind rpd_op_kind_of(slice type)
{
    return meaning_of(&rpd_op_types, type);
}

slice rocm_kernel_name(slice symbol)
{
    static const char *const endings[] = {".kd", " [clone .kd]", " (.kd)"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (slice_ends(symbol, endings[i]))
            return (slice){symbol.at, symbol.length - strlen(endings[i])};
    return symbol;
}

slice torch_trace_path(slice label)
{
    const char *hash = label.length ? memchr(label.at, '#', label.length) : NULL;
    if (!hash || hash == label.at || hash[-1] != ':')
        return (slice){0};
    const char *at = hash + 1, *end = label.at + label.length;
    while (at < end && is_digit(*at))
        at++;
    return at > hash + 1 && at < end && *at == '@' ? slice_between(label.at, hash - 1) : (slice){0};
}
