/* A trace that one thread fills with a piece of a file, to be moved into the whole in file order. Its names are
 * unchecked bytes until they move. It keeps them, so that each is looked up in the whole only once. */
#ifndef OPL_TRACE_PART_H
#define OPL_TRACE_PART_H

#include "trace/trace.h"

typedef struct {
    trace *rows;
    u32_vec names, threads, attributes; /* the whole's ids plus one */
} trace_part;

void part_init(trace_part *part, arena *owner, unsigned needs);

/* Moves the rows and leaves the part empty. */
void part_move(trace_part *part, trace *whole);
void part_discard(trace_part *part);

/* The whole's id of a name, for a reader's own rows. Valid after part_move(). */
name_id part_moved_name(trace_part *part, trace *whole, name_id name);

#endif
