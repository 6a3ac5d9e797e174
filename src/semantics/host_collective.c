#include "semantics/host_collective.h"

#include "semantics/rule.h"

FIRST_MATCH_RULES(host_collectives, {true, NAME_STARTS, "gloo:|mpi:", "gloo:all_reduce", "nccl:all_reduce"});

FIRST_MATCH_RULES(transfer_directions, {TRANSFER_SEND, NAME_FITS, "send|*:send", "gloo:send", "ncclDevKernel_SendRecv"},
                  {TRANSFER_RECEIVE, NAME_FITS, "recv|*:recv*", "gloo:recvAnySource", "ncclDevKernel_SendRecv"});

FIRST_MATCH_RULES(computing_ops, {true, NAME_STARTS, "aten::|mkldnn::|triton_", "aten::mm", "c10d::allreduce_"});

FIRST_MATCH_RULES(receives_from_any, {true, NAME_HOLDS, "recvAny", "gloo:recvAnySource", "gloo:recv"});

FIRST_MATCH_RULES(process_group_ops, {true, NAME_STARTS, "c10d::", "c10d::allreduce_", "_c10d_functional::all_reduce"});

bool is_receive_from_any(slice name)
{
    return meaning_of(&receives_from_any, name);
}

bool is_process_group_op(slice name)
{
    return meaning_of(&process_group_ops, name);
}

bool is_host_collective(slice name)
{
    return meaning_of(&host_collectives, name);
}

transfer_direction transfer_direction_of(slice name)
{
    return meaning_of(&transfer_directions, name);
}

bool is_computing_op(slice name)
{
    return meaning_of(&computing_ops, name);
}
