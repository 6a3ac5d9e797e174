/* The dumps joined into one job: its groups, and how far each member has come in each. The rules of this folder all
 * work on it. */
#ifndef OPL_ANALYSIS_HANG_JOB_H
#define OPL_ANALYSIS_HANG_JOB_H

#include "analysis/hang/hang.h"

typedef struct {
    uint32_t rank;
    const flight_seat *seat;     /* NULL if its dump does not know the group. */
    const flight_status *status; /* NULL if it is not known which are this group's counters. */
    u32_vec collectives;         /* Rows of its dump's calls, in order. */
    uint32_t enqueued;           /* It has issued at least this many collectives, */
    bool is_exact;               /* and no more. */
    uint32_t finished;           /* It has finished at least this many. */
} group_member;

typedef struct {
    struct {
        name_id name, members;
    } key;
    VEC(group_member) members; /* By position in the group, if `is_listed`. */
    MAP(uint32_t) ranks;       /* Of the members, in the same order. */
    bool is_listed;            /* Otherwise the members are only those seen to call it. */
    bool has_transfers, is_gloo;
    uint32_t mismatch; /* The first unfinished collective on which members disagree, or NONE. */
} process_group;

typedef struct {
    flight_dump *dump;  /* NULL if it left none. */
    const char *lack;   /* Why what it was doing in the end is not known; NULL if that is known. */
    bool is_outdated;   /* The job went on after its dump was written. */
    uint32_t *groups;   /* For each seat of its dump. */
    u32_vec unfinished; /* Rows of its dump's calls, oldest first. */
} job_rank;

typedef struct {
    arena *arena;
    flight_dumps *dumps;
    VEC(job_rank) ranks;
    MAP(process_group) groups;
    hang_verdict verdict;
} hung_job;

/* One rank's call. */
typedef struct {
    uint32_t rank;
    const flight_call *call;
} rank_call;

typedef VEC(rank_call) rank_calls;

/* groups.c */
void join_dumps(hung_job *job);

/* The member's record of that collective, or NULL. */
const flight_call *member_call(const hung_job *job, const group_member *member, uint32_t sequence);

/* mismatch.c. The first looks at collectives that some member has not finished, and the second at the others. */
void find_unfinished_mismatches(hung_job *job);
void find_finished_mismatches(hung_job *job);

/* Judges a send and its receive. False if they agree. */
bool judge_transfer(hung_job *job, rank_call one, rank_call other);

/* waits.c */
void follow_waits(hung_job *job);

/* habit.c. The row of the only suspect whose calls, up to the given one, follow neither another rank's nor its own
 * earlier ones; NONE if there is no such one. */
uint32_t find_deviant(const hung_job *job, const rank_calls *suspects);

/* hang.c. A verdict replaces only a weaker one. `about` may have no call. */
void give_verdict(hung_job *job, uint32_t rank, rank_state state, rank_call about, const char *reason);
bool has_verdict(const hung_job *job, rank_state at_least);

/* "rank 3" or "ranks 0-2". It sorts them, and drops repeats. */
const char *ranks_in_words(arena *owner, u32_vec *ranks);

static inline process_group *group_of(const hung_job *job, rank_call one)
{
    return &job->groups.at[job->ranks.at[one.rank].groups[one.call->seat]];
}

static inline bool is_suspected(const hung_job *job, uint32_t rank)
{
    return job->verdict.ranks.at[rank].state >= RANK_CANDIDATE;
}

#endif
