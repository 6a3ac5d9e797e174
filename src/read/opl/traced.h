/* What the readers of CUPTI's part of a recording share. */
#ifndef OPL_READ_OPL_TRACED_H
#define OPL_READ_OPL_TRACED_H

#include "read/opl/player.h"

/* traced.c. The payload must last until play_traced(), which comes after all other chunks. */
void take_traced_chunk(player *state, const chunk_header *header, slice payload);
void play_traced(player *state);

/* graph_nodes.c. The traced calls are the spans from `first_call` on. */
void take_graph_node(player *state, const played_thread *thread, slice payload);
void play_graph_nodes(player *state, size_t first_call);

/* waits.c */
void play_traced_waits(player *state);

static inline link_id traced_link(trace *whole, uint32_t correlation)
{
    return correlation ? trace_link(whole, correlation) : 0;
}

/* Copies the next row out of a payload, if it has a whole one left. */
static inline bool take_row(slice *rest, void *row, size_t size)
{
    if (rest->length < size)
        return false;
    memcpy(row, rest->at, size);
    *rest = slice_from(*rest, size);
    return true;
}

#endif
