/* Collectives, sends and receives that a library such as Gloo runs on the host, where they are ranges and not kernels.
 */
#ifndef OPL_SEMANTICS_HOST_COLLECTIVE_H
#define OPL_SEMANTICS_HOST_COLLECTIVE_H

#include "base/slice.h"

bool is_host_collective(slice name);

/* Digests store these. A kernel that both sends and receives has no direction. */
typedef enum { TRANSFER_BOTH_WAYS, TRANSFER_SEND, TRANSFER_RECEIVE } transfer_direction;

transfer_direction transfer_direction_of(slice name);

bool is_receive_from_any(slice name);

/* Whether an op is the one that hands a collective to a process group's library. */
bool is_process_group_op(slice name);

/* Whether an op computes, so that a thread inside it cannot be waiting for a collective. */
bool is_computing_op(slice name);

#endif
