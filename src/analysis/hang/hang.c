/* Runs the rules in turn, and keeps the verdict on each rank. */
#include "analysis/hang/job.h"
#include "base/sort.h"
#include "base/text.h"

/* A reason is repeated in the row of each rank, so it must not grow with the job. */
enum { RANGES_IN_REASON = 6 };

const char *rank_ranges(arena *owner, const u32_vec *ranks, size_t most_ranges)
{
    text out = {.arena = owner};
    size_t at = 0;
    for (; at < ranks->count && most_ranges; at++, most_ranges--) {
        size_t first = at;
        while (at + 1 < ranks->count && ranks->at[at + 1] == ranks->at[at] + 1)
            at++;
        text_printf(&out, "%s%u", first ? ", " : "", ranks->at[first]);
        if (at > first)
            text_printf(&out, "-%u", ranks->at[at]);
    }
    if (at < ranks->count)
        text_printf(&out, " and %zu more", ranks->count - at);
    return text_string(&out);
}

static int compare_ranks(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

const char *ranks_in_words(arena *owner, u32_vec *ranks)
{
    vec_sort(owner, ranks, compare_ranks, NULL);
    size_t kept = 0;
    EACH(rank, ranks)
        if (!kept || ranks->at[kept - 1] != *rank)
            ranks->at[kept++] = *rank;
    ranks->count = kept;
    return arena_printf(owner, "rank%s %s", kept == 1 ? "" : "s", rank_ranges(owner, ranks, RANGES_IN_REASON));
}

const char *wait_in_words(arena *owner, u32_vec *holders)
{
    return arena_printf(owner, "waits for %s",
                        holders->count ? ranks_in_words(owner, holders) : "a rank that the dumps do not name");
}

void give_verdict(hung_job *job, uint32_t rank, rank_state state, rank_call about, const char *reason)
{
    rank_verdict *held = &job->verdict.ranks.at[rank];
    /* Of two mismatches in a group the earlier is the cause, since one skipped call shifts all that follow. */
    const flight_seat *seat = about.call ? &job->ranks.at[about.rank].dump->seats.at[about.call->seat] : NULL;
    bool is_earlier =
        state == RANK_MISMATCH && held->state == state && seat && held->seat == seat && about.call < held->call;
    if (state > held->state || is_earlier)
        *held = (rank_verdict){state, state > RANK_CANDIDATE, reason, about.call, seat, NULL};
}

bool has_verdict(const hung_job *job, rank_state at_least)
{
    EACH(rank, &job->verdict.ranks)
        if (rank->state >= at_least || rank->is_culprit)
            return true;
    return false;
}

/* Why a job in which no rank is suspected cannot be called healthy; NULL if it can. */
static const char *find_doubt(const hung_job *job)
{
    bool has_calls = false, has_counters = false, has_unfinished_counter = false, has_lack = false;
    EACH(rank, &job->ranks)
        has_lack |= rank->lack && !rank->is_outdated;
    EACH(dump, &job->dumps->dumps) {
        has_calls |= dump->calls.count > 0;
        has_counters |= dump->statuses.count > 0;
        EACH(status, &dump->statuses)
            has_unfinished_counter |= status->enqueued != status->completed;
    }
    EACH(rank, &job->verdict.ranks)
        if (rank->state == RANK_WAITING)
            return "ranks wait, but the dumps do not show for whom";
    if (has_lack)
        return "no rank with a whole dump is waiting, but some ranks have none";
    if (!has_calls && (!has_counters || has_unfinished_counter))
        return "the dumps hold no calls; set TORCH_FR_BUFFER_SIZE=2000 before the job starts, and dump the collectives "
               "too";
    return NULL;
}

hang_verdict explain_hang(arena *owner, flight_dumps *dumps)
{
    hung_job job = {.arena = owner, .dumps = dumps};
    join_dumps(&job);
    vec_extend(owner, &job.verdict.ranks, job.ranks.count);
    find_unfinished_mismatches(&job);
    follow_waits(&job);
    find_finished_mismatches(&job);

    bool has_culprit = has_verdict(&job, RANK_NEVER_ARRIVED), has_candidate = has_verdict(&job, RANK_CANDIDATE);
    job.verdict.doubt = has_candidate ? NULL : find_doubt(&job);
    job.verdict.state = has_culprit ? JOB_FAULTY : has_candidate || job.verdict.doubt ? JOB_UNDECIDED : JOB_HEALTHY;
    u32_vec outdated = {0};
    for (uint32_t at = 0; at < job.ranks.count; at++) {
        const job_rank *rank = &job.ranks.at[at];
        if (rank->is_outdated)
            vec_push(owner, &outdated, at);
        if (rank->lack && job.verdict.state != JOB_HEALTHY)
            give_verdict(&job, at, RANK_NO_DUMP, (rank_call){0}, rank->lack);
    }
    if (outdated.count)
        vec_push(owner, &job.verdict.notes,
                 arena_printf(owner, "the job went on after %s had dumped, or these are dumps of different runs",
                              ranks_in_words(owner, &outdated)));
    return job.verdict;
}
