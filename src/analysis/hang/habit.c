/* Breaks a tie between ranks that disagree. Training repeats itself, and ranks with the same role run the same code. So
 * a rank's latest calls are usually found again, earlier in its own dump or in another rank's; but not those of a rank
 * that has just left one out or made a wrong one. */
#include "analysis/hang/job.h"

enum {
    FEWEST_CALLS = 3,          /* Fewer than these recur by chance. */
    MOST_COMPARED = 200000000, /* About a second's work. Beyond it the tie stands. */
};

/* Ranks with the same role number their groups alike, though the groups' names differ. */
static bool is_alike(const flight_dump *a_dump, const flight_call *a, const flight_dump *b_dump, const flight_call *b)
{
    return a->family == b->family && a->place == b->place && a->type == b->type &&
           (a->family == FAMILY_ALL_TO_ALL || a->elements == b->elements) &&
           a_dump->seats.at[a->seat].local_id == b_dump->seats.at[b->seat].local_id;
}

/* A run of calls to look for by Knuth, Morris and Pratt's method. */
typedef struct {
    const flight_dump *dump;
    const flight_call *calls;
    uint32_t length, *fallback;
} call_run;

static uint32_t advance(const call_run *run, uint32_t matched, const flight_dump *dump, const flight_call *call)
{
    while (matched && !is_alike(run->dump, &run->calls[matched], dump, call))
        matched = run->fallback[matched - 1];
    return matched + is_alike(run->dump, &run->calls[matched], dump, call);
}

static bool occurs_in(const call_run *run, const flight_dump *dump, size_t end)
{
    uint32_t matched = 0;
    for (size_t at = 0; at < end && matched < run->length; at++)
        matched = advance(run, matched, dump, &dump->calls.at[at]);
    return matched == run->length;
}

/* Whether the later half of the calls up to this one occurs anywhere else. */
static bool has_precedent(const hung_job *job, rank_call one, size_t *compared)
{
    const flight_dump *dump = job->ranks.at[one.rank].dump;
    uint32_t before = (uint32_t)(one.call - dump->calls.at), length = before / 2 + 1;
    call_run run = {dump, one.call + 1 - length, length, arena_resize(job->arena, NULL, length * sizeof(uint32_t))};
    run.fallback[0] = 0;
    for (uint32_t at = 1; at < length; at++)
        run.fallback[at] = advance(&run, run.fallback[at - 1], dump, &run.calls[at]);
    bool found = occurs_in(&run, dump, before);
    for (size_t i = 1; !found && i < job->ranks.count; i++) {
        const flight_dump *other = job->ranks.at[(one.rank + i) % job->ranks.count].dump;
        found = other && occurs_in(&run, other, other->calls.count);
        *compared += other ? other->calls.count : 1;
    }
    arena_release(job->arena, run.fallback);
    return found;
}

uint32_t find_deviant(const hung_job *job, const rank_calls *suspects)
{
    uint32_t deviant = NONE;
    size_t compared = 0;
    for (uint32_t at = 0; at < suspects->count; at++) {
        rank_call one = suspects->at[at];
        const flight_dump *dump = job->ranks.at[one.rank].dump;
        if (!dump->has_finished || one.call - dump->calls.at + 1 < FEWEST_CALLS || compared > MOST_COMPARED)
            return NONE;
        if (has_precedent(job, one, &compared))
            continue;
        if (deviant != NONE)
            return NONE;
        deviant = at;
    }
    return deviant;
}
