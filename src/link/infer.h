/* Labels for graph replays and for work queued before the capture, borrowed from labelled work with the same kernels.
 */
#ifndef OPL_LINK_INFER_H
#define OPL_LINK_INFER_H

#include "link/links.h"

typedef struct {
    name_id kernel; /* NONE ends a sequence */
    name_id op, module;
    uint32_t phase;
} labelled_kernel;

/* Sequences of labelled kernels, each of one stream in one step. Equal ones are kept once. */
struct label_source {
    arena *arena;
    names *names, *sequences;
    VEC(labelled_kernel) kernels;
};

label_source *label_source_new(arena *owner);
void label_source_add(label_source *to, const links *linked);

/* Borrows from the trace itself and from `other`, which may be NULL. */
void infer_labels(links *linked, const label_source *other);

#endif
