/* Which ranks a hung job is waiting for, and why, from the flight recorder's dumps. docs/hangs.md has the rules. */
#ifndef OPL_ANALYSIS_HANG_HANG_H
#define OPL_ANALYSIS_HANG_HANG_H

#include "read/flight/flight.h"

typedef enum {
    RANK_OK,
    RANK_IDLE, /* Others are stuck, but it has nothing unfinished and none waits for it. */
    RANK_WAITING,
    RANK_NO_DUMP,
    RANK_CANDIDATE,
    RANK_NEVER_ARRIVED,
    RANK_STOPPED,
    RANK_MISMATCH,
    RANK_OUT_OF_ORDER,
} rank_state;

typedef struct {
    rank_state state;
    bool is_culprit;
    const char *reason;
    const flight_call *call; /* The one that the reason is about, which may be another rank's; or NULL. */
    const flight_seat *seat; /* That call's group. */
    const u32_vec *holders;  /* Whom a waiting rank waits for. Those in one collective share the list. */
} rank_verdict;

typedef enum { JOB_HEALTHY, JOB_FAULTY, JOB_UNDECIDED } job_state;

typedef struct {
    job_state state;
    const char *doubt; /* Why it is undecided, if it has no candidates. */
    VEC(rank_verdict) ranks;
    VEC(const char *) notes;
} hang_verdict;

/* It settles the states of some calls in `dumps`. */
hang_verdict explain_hang(arena *owner, flight_dumps *dumps);

/* Sorted ranks as "0-3, 8". After `most_ranges` the rest is only counted. */
const char *rank_ranges(arena *owner, const u32_vec *ranks, size_t most_ranges);

/* "waits for ranks 0-2". It sorts them, and drops repeats. */
const char *wait_in_words(arena *owner, u32_vec *holders);

#endif
