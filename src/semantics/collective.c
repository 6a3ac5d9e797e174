#include "semantics/collective.h"

#include "base/number.h"

const char *const collective_names[COLLECTIVE_COUNT] = {"unknown",    "all_reduce", "reduce_scatter",
                                                        "all_gather", "all_to_all", "broadcast",
                                                        "barrier",    "send_recv",  "reduce"};

collective_type collective_type_of(slice name)
{
    static const char *const words[COLLECTIVE_COUNT] = {NULL,
                                                        "all_reduce|allreduce|cross_device_reduce|custom_ar",
                                                        "reduce_scatter|reducescatter",
                                                        "all_gather|allgather",
                                                        "all_to_all|alltoall",
                                                        "broadcast",
                                                        "barrier",
                                                        "send|recv|receive",
                                                        "reduce"};
    for (collective_type type = COLLECTIVE_UNKNOWN + 1; type < COLLECTIVE_COUNT; type++)
        if (holds_any(name, words[type]))
            return type;
    return COLLECTIVE_UNKNOWN;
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
