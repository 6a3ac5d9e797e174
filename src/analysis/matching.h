/* Collectives matched across ranks: who came last, who waited, and whether that is slowness or only a late start. */
#ifndef OPL_ANALYSIS_MATCHING_H
#define OPL_ANALYSIS_MATCHING_H

#include "analysis/basis.h"

typedef struct {
    int64_t rank;
    int64_t collectives, matched, last_count, wait_ns;
    int64_t entry_skew_ns; /* how long after the first rank it entered the capture; UNKNOWN if that cannot be told */
    int64_t skew_count;    /* of last_count, those that its late entry explains */
    double caused_ns;      /* the others' mean wait for it otherwise, in groups whose ranks are all here */
    int64_t peer, peer_wait_ns; /* the rank that its own file says it waited for most; else UNKNOWN */
    unsigned late_phases;       /* a bit for the phase of each collective that it came last to, skew aside */
    VEC(struct rank_wait { int64_t collective, wait_ns; }) waits;
    bool is_mismatched;
} rank_standing;

typedef struct {
    MAP(rank_standing) ranks; /* rising */
    VEC(const char *) notes;
    int64_t matched; /* collectives, which numbers them */
    bool any_whole_group;
    double most_caused_ns;
} standings;

/* --rank plays no part here: matching needs every rank. */
const standings *match_collectives(const question *question);

/* Whether it holds the others up by its own slowness, comparably to the worst. */
bool is_straggler(const standings *all, const rank_standing *one);

/* What a rank spent more time on than the median rank, in words. */
const char *explain_slow_rank(const question *question, const rank_standing *slow);

/* "rank 0 waits 97.7 ms ... for rank 6, ..."; NULL unless a file names a peer. *wait_ns is per step. */
const char *describe_peer_wait(const step_basis *basis, const standings *all, double *wait_ns);

#endif
