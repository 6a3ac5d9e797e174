/* The names that PyTorch's process groups give their calls. */
#include "semantics/flight_call.h"

#include "base/number.h"
#include "semantics/rule.h"

FIRST_MATCH_RULES(families, {FAMILY_SEND, NAME_STARTS, "send", "send 1->2", "recv 2<-1"},
                  {FAMILY_RECEIVE, NAME_STARTS, "recv", "recv 2<-1", "reduce"},
                  {FAMILY_BATCH_END, NAME_IS, "coalesced", "coalesced", "allreduce_coalesced"},
                  {FAMILY_BARRIER, NAME_HOLDS, "barrier", "all_reduce_barrier", "all_reduce"},
                  {FAMILY_ALL_REDUCE, NAME_HOLDS, "all_reduce|allreduce", "allreduce_coalesced", "reduce"},
                  {FAMILY_ALL_GATHER, NAME_HOLDS, "all_gather|allgather", "_all_gather_base", "gather"},
                  {FAMILY_REDUCE_SCATTER, NAME_HOLDS, "reduce_scatter", "_reduce_scatter_base", "scatter"},
                  {FAMILY_ALL_TO_ALL, NAME_HOLDS, "all_to_all|alltoall", "all_to_all", "all_reduce"},
                  {FAMILY_BROADCAST, NAME_HOLDS, "broadcast", "_broadcast_oop", "gather"},
                  {FAMILY_REDUCE, NAME_HOLDS, "reduce", "_reduce_oop", "gather"},
                  {FAMILY_GATHER, NAME_IS, "gather", "gather", "scatter"},
                  {FAMILY_SCATTER, NAME_IS, "scatter", "scatter", "gather"});

slice call_without_backend(slice name)
{
    const char *colon = slice_find(name, ":");
    return colon ? slice_between(colon + 1, name.at + name.length) : name;
}

call_family call_family_of(slice name)
{
    return meaning_of(&families, call_without_backend(name));
}

uint32_t call_peer(slice name)
{
    const char *arrow = slice_find(name, "->") ? slice_find(name, "->") : slice_find(name, "<-");
    int64_t peer;
    return arrow && parse_integer(slice_between(arrow + 2, name.at + name.length), &peer) && peer >= 0 && peer < NONE
               ? (uint32_t)peer
               : NONE;
}

int64_t agreed_elements(call_family family, int64_t inputs, int64_t outputs)
{
    switch (family) {
    case FAMILY_ALL_REDUCE:
    case FAMILY_REDUCE_SCATTER:
    case FAMILY_REDUCE:
    case FAMILY_GATHER:
    case FAMILY_SEND:
        return inputs;
    case FAMILY_ALL_GATHER:
    case FAMILY_BROADCAST:
    case FAMILY_RECEIVE:
        return outputs;
    case FAMILY_ALL_TO_ALL:
        return inputs - outputs;
    default:
        return 0;
    }
}
