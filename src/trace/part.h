/* A trace that one thread fills with a piece of a file, to be moved into the whole in file order. Its names are
 * unchecked bytes until they move. It keeps them, so that each is looked up in the whole only once. */
#ifndef OPL_TRACE_PART_H
#define OPL_TRACE_PART_H

#include <pthread.h>

#include "trace/trace.h"

typedef struct {
    trace *rows;
    u32_vec names, threads, attributes;          /* the whole's ids plus one */
    size_t first_span, first_frame, first_event; /* The places that part_admit() made in the whole. */
    size_t known_spans, known_frames;            /* So many of the first need no new ids. */
} trace_part;

void part_init(trace_part *part, arena *owner, unsigned needs);

/* Saves part_admit() some work, and needs no turn. It is optional. */
void part_prepare(trace_part *part);

/* A part moves in two steps, so that most of the work need not wait for its turn. The first is for one part at a time,
 * in file order: it gives ids, moves the rare rows, and makes places for the spans and events. The second fills those
 * and leaves the part empty, and may run beside either step of other parts. `growth` keeps the whole's rows from moving
 * meanwhile. */
void part_admit(trace_part *part, trace *whole, pthread_rwlock_t *growth);
void part_finish(trace_part *part, trace *whole, pthread_rwlock_t *growth);

void part_discard(trace_part *part);

/* The whole's id of a name, for a reader's own rows. Valid after part_admit(). */
name_id part_moved_name(trace_part *part, trace *whole, name_id name);

#endif
