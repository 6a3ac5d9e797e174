/* The names of collectives, of the kernels that carry them out and of the ops that ask for them. The first match
 * wins, so a longer name such as all_reduce comes before one that it holds. */
#include "semantics/collective.h"

#include <stdatomic.h>

#include "base/number.h"
#include "base/ranges.h"
#include "semantics/kernel_class.h"
#include "semantics/rule.h"

const char *const collective_names[COLLECTIVE_COUNT] = {"unknown",    "all_reduce", "reduce_scatter", "all_gather",
                                                        "all_to_all", "broadcast",  "barrier",        "send_recv",
                                                        "reduce",     "gather",     "scatter"};

FIRST_MATCH_RULES(collective_types,
                  {COLLECTIVE_ALL_REDUCE, NAME_HOLDS_ANY_CASE, "all_reduce|allreduce|cross_device_reduce|custom_ar",
                   "ncclDevKernel_AllReduce_Sum_f32_RING_LL", "ncclKernel_Reduce_Sum_f32"},
                  {COLLECTIVE_REDUCE_SCATTER, NAME_HOLDS_ANY_CASE, "reduce_scatter|reducescatter",
                   "hcom_reduceScatter_", "aten::scatter_reduce"},
                  {COLLECTIVE_ALL_GATHER, NAME_HOLDS_ANY_CASE, "all_gather|allgather", "c10d::_allgather_base_",
                   "aten::gather"},
                  /* Indexing ops are called gather and scatter too, so these need a collective's whole name. */
                  {COLLECTIVE_GATHER, NAME_IS_ANY_CASE,
                   "gather|nccl:gather|gloo:gather|xccl:gather|xccl::gather|c10d::gather_|hcom_gather_",
                   "c10d::gather_", "aten::gather"},
                  {COLLECTIVE_SCATTER, NAME_IS_ANY_CASE,
                   "scatter|nccl:scatter|gloo:scatter|xccl:scatter|xccl::scatter|c10d::scatter_|hcom_scatter_",
                   "nccl:scatter", "aten::scatter_"},
                  {COLLECTIVE_ALL_TO_ALL, NAME_HOLDS_ANY_CASE, "all_to_all|alltoall", "nccl:all_to_all", "aten::all"},
                  {COLLECTIVE_ALL_TO_ALL, NAME_FITS, "*deep_ep::*::dispatch*|*deep_ep::*::combine*",
                   "void deep_ep::internode::dispatch<false, 8>", "void deep_ep::layout::get_dispatch_layout<256>"},
                  {COLLECTIVE_BROADCAST, NAME_HOLDS_ANY_CASE, "broadcast", "c10d::broadcast_", "aclnnCast"},
                  {COLLECTIVE_BARRIER, NAME_HOLDS_ANY_CASE, "barrier", "c10d::barrier", "aten::bartlett_window"},
                  {COLLECTIVE_SEND_RECV, NAME_HOLDS_ANY_CASE, "send|recv|receive", "ncclDevKernel_SendRecv",
                   "record_param_comms"},
                  {COLLECTIVE_REDUCE, NAME_HOLDS_ANY_CASE, "reduce", "nccl:reduce", "triton_red_fused_sum_0"});

collective_type collective_type_of(slice name)
{
    return is_inductor_kernel(name) ? COLLECTIVE_UNKNOWN : meaning_of(&collective_types, name);
}

FIRST_MATCH_RULES(communication_kernels,
                  {true, NAME_HOLDS_ANY_CASE,
                   "nccl|rccl|hccl|hcom_|all_reduce|allreduce|all_gather|allgather|reduce_scatter|reducescatter|"
                   "cross_device_reduce",
                   "ncclDevKernel_Generic", "at::native::_scatter_gather_elementwise_kernel"},
                  {true, NAME_HOLDS_ANY_CASE, "deep_ep::|nvshmem|rocshmem|symmetric_memory::|mscclpp|oneccl",
                   "c10d::symmetric_memory::barrier_kernel", "deep_gemm::fp8_gemm_kernel"});

typedef struct {
    const trace *trace;
    atomic_uchar *kind_plus_one; /* For each name. Threads that meet a new one together both store the same. */
} kind_marker;

static void mark_range(void *context, row_range range)
{
    const kind_marker *marker = context;
    for (size_t at = range.from; at < range.to; at++) {
        device_event *event = &marker->trace->events.at[at];
        if (event->kind != KIND_COMPUTE)
            continue;
        if (!marker->kind_plus_one[event->name]) {
            slice name = name_slice(marker->trace->names, event->name);
            bool communicates = meaning_of(&communication_kernels, name) && !is_inductor_kernel(name);
            marker->kind_plus_one[event->name] = 1 + (communicates ? KIND_COMM : KIND_COMPUTE);
        }
        if (marker->kind_plus_one[event->name] == 1 + KIND_COMM)
            event->kind = KIND_COMM;
    }
}

void mark_communication_by_name(trace *whole)
{
    kind_marker marker = {whole, NEW_ARRAY(whole->arena, atomic_uchar, names_count(whole->names))};
    run_ranges(whole->events.count, mark_range, &marker);
}

enum { OP_UNTOLD, OP_ALSO_COMPUTES, OP_ONLY_COMMUNICATES };

FIRST_MATCH_RULES(communication_ops,
                  {OP_ALSO_COMPUTES, NAME_STARTS, "aten::|autograd::", "aten::scatter_reduce", "c10d::reduce_"},
                  {OP_ALSO_COMPUTES, NAME_HOLDS_ANY_CASE, "matmul|gemm|_mm_|copy|norm|quant",
                   "symm_mem::fused_all_gather_matmul", "symm_mem::one_shot_all_reduce"},
                  {OP_ONLY_COMMUNICATES, NAME_STARTS,
                   "record_param_comms|c10d::|_c10d_functional::", "record_param_comms", "record_stream"},
                  {OP_ONLY_COMMUNICATES, NAME_FITS,
                   "*::*all_reduce*|*::*allreduce*|*::*all_gather*|*::*allgather*|*::*reduce_scatter*|*::*all_to_all*|"
                   "*::*alltoall*",
                   "_C_custom_ar::all_reduce", "triton_poi_fused_all_reduce_0"});

bool op_only_communicates(slice op)
{
    return meaning_of(&communication_ops, op) == OP_ONLY_COMMUNICATES;
}

enum { ASKS_IF_OP, ASKS_NEVER, ASKS_ALWAYS };

/* The "reducer" of DDP's ops and the "Broadcast" of a backward node's name are not what the launch inside them does. */
FIRST_MATCH_RULES(asking_spans,
                  {ASKS_NEVER, NAME_STARTS, "torch.distributed.ddp|autograd",
                   "torch.distributed.ddp.reducer::copy_bucket_to_grad", "c10d::reduce_"},
                  {ASKS_ALWAYS, NAME_STARTS, "nccl", "nccl:all_reduce", "reduce the loss"});

collective_type collective_asked_by(span_kind kind, slice name)
{
    unsigned asks = meaning_of(&asking_spans, name);
    return asks == ASKS_ALWAYS || (asks == ASKS_IF_OP && kind == SPAN_OP) ? collective_type_of(name)
                                                                          : COLLECTIVE_UNKNOWN;
}

double bus_factor(collective_type type, int64_t group_size)
{
    if (type == COLLECTIVE_BROADCAST || type == COLLECTIVE_REDUCE || type == COLLECTIVE_SEND_RECV)
        return 1;
    if (type == COLLECTIVE_UNKNOWN || type == COLLECTIVE_BARRIER || group_size < 2)
        return 0;
    return (type == COLLECTIVE_ALL_REDUCE ? 2 : 1) * (double)(group_size - 1) / (double)group_size;
}

name_id number_as_name(trace *to, int64_t number)
{
    return number < 0 ? 0 : trace_large_link(to, number) & ~LINK_IS_NAME;
}

int64_t name_as_number(const trace *from, name_id name)
{
    int64_t number;
    return parse_integer(name_slice(from->names, name), &number) && number >= 0 ? number : UNKNOWN;
}
