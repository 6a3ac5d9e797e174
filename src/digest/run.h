/* A run is the digests of all the files that were given together. They share names, labels and sites, so a further rank
 * costs only its cells. */
#ifndef OPL_DIGEST_RUN_H
#define OPL_DIGEST_RUN_H

#include "digest/digest.h"

/* Something to tell about a whole file, such as why it was left out. */
typedef struct {
    anomaly_code code;
    const char *message; /* It names the file. */
} file_note;

typedef struct {
    arena *arena;
    unsigned needs;
    names *names;
    call_label_map labels;
    site_map sites;
    VEC(digest *) digests;                   /* By file name, then pid. Copies are not among them. */
    VEC(struct snapshot_digest *) snapshots; /* By file name; see snapshot_digest.h. */
    VEC(file_note) file_notes;
    struct capture_index *captures; /* What finds copies among the digests; see captures.c. */
    struct {
        char *unused;
        size_t unused_bytes, taken_bytes;
    } room;                    /* For the digests' rows; see run.c. */
    bool has_further_captures; /* Some rank was captured more than once. */
    int64_t total_ns;          /* Of everything, which bounds every sum that a view can make. */
} run;

run *run_new(arena *owner, unsigned needs);

/* Copies a digest into the run's arena, names and sites. It counts once run_add_file() has been given it. */
digest *run_adopt(run *into, const lone_digest *from);

/* The same in two steps, for a digest that may be large. The first checks it and gives it an empty place in the run.
 * The second fills that place, and leaves the rows of `from` unusable. */
digest *run_admit(run *into, const lone_digest *from);
void run_take_rows(run *into, digest *admitted, const lone_digest *from);

#endif
