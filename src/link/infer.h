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

typedef struct {
    size_t first, count; /* Rows of `captured`. */
    uint32_t batch;      /* The size that it was captured for, or 0. */
} captured_graph;

/* Sequences of labelled kernels, each of one stream in one step. Equal ones are kept once. */
struct label_source {
    arena *arena;
    names *names, *sequences;
    VEC(labelled_kernel) kernels;
    VEC(labelled_kernel) captured; /* The launches of `graphs`; see link/captured.h. A module can be 0. */
    VEC(captured_graph) graphs;
};

label_source *label_source_new(arena *owner);
void label_source_add(label_source *to, const links *linked);

/* Borrows from the graphs that `other` captured; it may be NULL. With `guesses`, what remains borrows from the labelled
 * work of both traces, and failing that the repeats of a replay's block are numbered. */
void infer_labels(links *linked, const label_source *other, bool guesses);

#endif
