/* The digests of all the files of one run. They share names and sites, so a further rank costs only its cells. */
#ifndef OPL_DIGEST_RUN_H
#define OPL_DIGEST_RUN_H

#include "digest/digest.h"

/* A file that gave no digest. */
typedef struct {
    anomaly_code code;
    const char *reason; /* names the file */
} left_out_file;

typedef struct {
    arena *arena;
    unsigned needs;
    names *names;
    call_label_map labels;
    site_map sites;
    VEC(digest *) digests; /* by file name, then pid */
    VEC(left_out_file) left_out;
    int64_t total_ns; /* of everything, which bounds every sum that a view can make */
} run;

run *run_new(arena *owner, unsigned needs);

/* Copies a digest into the run's arena, names and sites. The caller puts it in `digests`. */
digest *run_adopt(run *into, const lone_digest *from);

/* Gives a rank to each digest whose file states none. */
void run_number_ranks(run *whole);

#endif
