/* Collectives matched across ranks: who came last, who waited, and whether that is slowness or only a late start. */
#ifndef OPL_ANALYSIS_MATCHING_H
#define OPL_ANALYSIS_MATCHING_H

#include "analysis/basis.h"

typedef struct {
    int64_t rank;
    int64_t collectives, matched, last_count, wait_ns;

    /* Profilers start at different moments, and the rank that starts last is last to the first collectives without
     * being slow. These say how long after the first rank it started, or UNKNOWN, and how much of `last_count` that
     * explains. */
    int64_t entry_skew_ns, skew_count;

    /* How long the other ranks waited for it on average, not counting its late start. Only groups whose ranks are all
     * here count. */
    double caused_ns;

    /* The same for what the stages of a pipeline wait for each other, which they do however fast they are. It is not
     * part of `caused_ns`. */
    double stage_caused_ns;
    int64_t stage_last_count;

    int64_t peer, peer_wait_ns; /* The rank that its own file says it waited for most, or UNKNOWN. */
    unsigned late_phases;       /* A bit for each phase in which it came last through its own slowness. */
    VEC(struct rank_wait { int64_t collective, wait_ns; }) waits;
    bool is_mismatched;
} rank_standing;

typedef struct {
    const digest *digest;
} digest_key;

typedef struct {
    MAP(rank_standing) ranks; /* In rising order. */
    VEC(const char *) notes;
    int64_t matched; /* How many collectives were matched. `waits` numbers them in that order. */
    VEC(struct matched_collective {
        int64_t step; /* On the rank that came last; UNKNOWN outside steps. */
        collective_type type;
    }) collectives;
    MAP(struct matched_digest {
        digest_key key;
        int64_t *transfers_ns;
    }) digests;
    bool any_whole_group, any_collective;
    bool has_pipeline; /* Some rank sends to or receives from another stage. */
    double most_caused_ns;
} standings;

/* --rank plays no part here: matching needs every rank. */
const standings *match_collectives(const question *question);

/* How long a collective took on the rank that came last, and so did not wait. UNKNOWN unless all its ranks are here and
 * matched. */
int64_t transfer_time(const standings *all, const digest *one, const collective *each);

/* Whether it holds the others up by its own slowness, comparably to the worst. */
bool is_straggler(const standings *all, const rank_standing *one);

/* What a rank spent more time on than the median rank, in words. */
const char *explain_slow_rank(const question *question, const rank_standing *slow);

/* "rank 0 waits 97.7 ms ... for rank 6, ..."; NULL unless a file names a peer. *wait_ns is per step. */
const char *describe_peer_wait(const step_basis *basis, const standings *all, double *wait_ns);

#endif
