/* Types of collective, under every library's spelling. */
#ifndef OPL_SEMANTICS_COLLECTIVE_H
#define OPL_SEMANTICS_COLLECTIVE_H

#include "trace/trace.h"

/* Stored in digests, so this grows only at the end. */
typedef enum {
    COLLECTIVE_UNKNOWN,
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_BARRIER,
    COLLECTIVE_SEND_RECV,
    COLLECTIVE_REDUCE,
    COLLECTIVE_GATHER,
    COLLECTIVE_SCATTER,
    COLLECTIVE_COUNT,
} collective_type;

/* One rank only sends or only receives. A sender may then finish long before the others begin. */
static inline bool has_root(collective_type type)
{
    return type == COLLECTIVE_BROADCAST || type == COLLECTIVE_REDUCE || type == COLLECTIVE_GATHER ||
           type == COLLECTIVE_SCATTER;
}

extern const char *const collective_names[COLLECTIVE_COUNT];

collective_type collective_type_of(slice name);

/* The type that a span around a collective's launch asks for, or COLLECTIVE_UNKNOWN. Only ops and NCCL's own ranges
 * count, since a user's range called "reduce" can hold anything. */
collective_type collective_asked_by(span_kind kind, slice name);

/* Makes KIND_COMM of the kernels that the file did not mark, if their names are a communication library's. */
void mark_communication_by_name(trace *whole);

/* Whether an op does nothing but communicate, so that any kernel that it launches itself is communication. */
bool op_only_communicates(slice op);

/* What each link carries for each byte of the whole buffer, so that bandwidths compare across types and sizes. */
double bus_factor(collective_type type, int64_t group_size);

/* Numbers among a trace's attributes are names too. UNKNOWN is 0 there. */
name_id number_as_name(trace *to, int64_t number);
int64_t name_as_number(const trace *from, name_id name);

#endif
