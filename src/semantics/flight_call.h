/* What the flight recorder's name for a call means, as in `nccl:_all_gather_base` or `gloo:send 1->2`. */
#ifndef OPL_SEMANTICS_FLIGHT_CALL_H
#define OPL_SEMANTICS_FLIGHT_CALL_H

#include "base/slice.h"
#include "base/vec.h"

/* Calls of one family can be each other's counterparts, whichever function made them. */
typedef enum {
    FAMILY_OTHER,
    FAMILY_BARRIER,
    FAMILY_ALL_REDUCE,
    FAMILY_ALL_GATHER,
    FAMILY_REDUCE_SCATTER,
    FAMILY_ALL_TO_ALL,
    FAMILY_BROADCAST,
    FAMILY_REDUCE,
    FAMILY_GATHER,
    FAMILY_SCATTER,
    FAMILY_SEND,
    FAMILY_RECEIVE,
    FAMILY_BATCH_END, /* NCCL's record for a whole batch, which follows those of the calls in it. */
} call_family;

call_family call_family_of(slice name);

/* The name without its backend. */
slice call_without_backend(slice name);

/* For a send or a receive, the other end's position in the group; NONE if the name has none. */
uint32_t call_peer(slice name);

/* The count of elements on which all members must agree, or 0 if there is none. Members of an all-to-all may differ,
 * so for that it is what is sent less what is received, which adds up to 0 over the group. */
int64_t agreed_elements(call_family family, int64_t inputs, int64_t outputs);

/* Whether no member can finish before every member has begun. The root of a broadcast, for one, can. */
static inline bool needs_everyone(call_family family)
{
    return family >= FAMILY_BARRIER && family <= FAMILY_ALL_TO_ALL;
}

static inline bool is_between_two(call_family family)
{
    return family == FAMILY_SEND || family == FAMILY_RECEIVE;
}

#endif
