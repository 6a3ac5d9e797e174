/* What identifies a collective across ranks. The digest and the graph both take it from here, so that `ranks` and
 * replay match by the same rules. */
#ifndef OPL_LINK_COLLECTIVE_CALL_H
#define OPL_LINK_COLLECTIVE_CALL_H

#include "link/links.h"
#include "semantics/collective.h"
#include "semantics/group_role.h"
#include "semantics/host_collective.h"

/* Numbers are UNKNOWN where they were not recorded. */
typedef struct {
    collective_type type;
    transfer_direction direction;
    group_role role;
    name_id group, members;
    int64_t bytes, group_size, sequence, peer, peer_wait_ns;
    int64_t partner; /* The other end of a send or a receive. */
} collective_call;

/* Describes a kernel or a range by its own name and attributes, and by the spans from `around` outwards. It adds no
 * name. `whole` is the linked trace, or a copy with a snapshot of its names. */
collective_call describe_collective(const trace *whole, const links *linked, name_id name, uint32_t attribute_set,
                                    uint32_t around);

typedef struct {
    int64_t from_rank, to_rank;
} transfer_ends;

/* The pair of ranks within which a send is matched with its receive. Both are UNKNOWN if the partner is. */
transfer_ends ends_of_transfer(int64_t rank, int64_t partner, transfer_direction direction);

#endif
