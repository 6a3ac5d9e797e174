/* Finds collectives on which the members disagree, and lets them vote on who is wrong. A mismatch can finish on some
 * members or on all, with wrong data, so finished calls are compared too. */
#include "analysis/hang/job.h"
#include "base/number.h"
#include "base/units.h"

/* What the members of a collective must have in common. Shapes need not be, since only the elements travel. */
typedef struct {
    int64_t elements;
    name_id type;
    uint32_t family;
} call_terms;

static call_terms terms_of(const flight_call *call)
{
    bool has_type = call->family != FAMILY_BARRIER && call->family != FAMILY_OTHER && call->family != FAMILY_SCATTER;
    return (call_terms){call->family == FAMILY_ALL_TO_ALL ? 0 : call->elements, has_type ? call->type : 0,
                        is_between_two(call->family) ? FAMILY_SEND : call->family};
}

static bool agree(const flight_call *a, const flight_call *b)
{
    call_terms x = terms_of(a), y = terms_of(b);
    return !memcmp(&x, &y, sizeof x);
}

static const char *call_in_words(const hung_job *job, const flight_call *call)
{
    call_terms terms = terms_of(call);
    const char *name = call_without_backend(name_slice(job->dumps->names, call->name)).at;
    const char *type = terms.type ? name_text(job->dumps->names, terms.type) : "elements";
    return terms.elements ? arena_printf(job->arena, "%s of %s %s", name, as_count((double)terms.elements).text, type)
           : terms.type   ? arena_printf(job->arena, "%s of %s", name, type)
                          : name;
}

static const char *difference_in_words(const hung_job *job, const flight_call *call, const flight_call *usual,
                                       const char *others)
{
    call_terms own = terms_of(call), theirs = terms_of(usual);
    return arena_printf(job->arena, "%s: it called %s where %s called %s",
                        own.family != theirs.family ? "another collective"
                        : own.type != theirs.type   ? "another type"
                                                    : "another size",
                        call_in_words(job, call), others, call_in_words(job, usual));
}

static const char *those_agreeing(const hung_job *job, const rank_calls *calls, const flight_call *with)
{
    u32_vec ranks = {0};
    EACH(each, calls)
        if (agree(each->call, with))
            vec_push(job->arena, &ranks, each->rank);
    return ranks_in_words(job->arena, &ranks);
}

/* A call that most members agree with, or NULL if it is a tie. */
static const flight_call *hold_vote(const hung_job *job, const rank_calls *calls)
{
    MAP(struct {
        call_terms terms;
        size_t votes;
    }) tally = {0};
    const flight_call *leader = NULL;
    size_t most = 0;
    EACH(each, calls) {
        call_terms terms = terms_of(each->call);
        size_t votes = ++map_row(job->arena, &tally, &terms)->votes;
        leader = votes > most ? each->call : votes == most ? NULL : leader;
        most = MAX(most, votes);
    }
    uint32_t deviant = leader || calls->count != 2 ? NONE : find_deviant(job, calls);
    return deviant == NONE ? leader : calls->at[1 - deviant].call;
}

/* With `only_culprits`, it explains those that are known already, and adds none. */
static void judge(hung_job *job, const rank_calls *calls, bool only_culprits)
{
    const flight_call *usual = hold_vote(job, calls), *first = calls->at[0].call, *second = first;
    EACH(each, calls)
        second = agree(second, first) ? each->call : second;
    const char *others[] = {those_agreeing(job, calls, usual ? usual : first), those_agreeing(job, calls, second)};
    bool is_noted = false;
    EACH(each, calls) {
        if (usual && agree(each->call, usual))
            continue;
        bool is_first = !usual && agree(each->call, first);
        const char *reason = difference_in_words(job, each->call,
                                                 usual      ? usual
                                                 : is_first ? second
                                                            : first,
                                                 others[is_first]);
        if (!only_culprits && usual && each->call->state == CALL_COMPLETED)
            reason = arena_printf(job->arena, "%s; it finished, perhaps with wrong data", reason);
        if (!only_culprits || (usual && job->verdict.ranks.at[each->rank].is_culprit)) {
            give_verdict(job, each->rank, usual ? RANK_MISMATCH : RANK_CANDIDATE, *each,
                         usual ? reason : arena_printf(job->arena, "%s, and nothing shows which is right", reason));
        } else if (!is_noted && !job->verdict.ranks.at[each->rank].is_culprit) {
            is_noted = true;
            vec_push(job->arena, &job->verdict.notes,
                     arena_printf(job->arena, "collective %u of group %s finished although rank %u had %s",
                                  each->call->sequence, name_text(job->dumps->names, group_of(job, *each)->key.name),
                                  each->rank, reason));
        }
    }
}

bool judge_transfer(hung_job *job, rank_call one, rank_call other)
{
    if (agree(one.call, other.call))
        return false;
    judge(job, &(rank_calls){(rank_call[]){one, other}, 2, 2}, false);
    return true;
}

static rank_calls calls_numbered(const hung_job *job, const process_group *group, uint32_t sequence)
{
    rank_calls calls = {0};
    EACH(member, &group->members) {
        const flight_call *call = member_call(job, member, sequence);
        if (call && !job->ranks.at[member->rank].is_outdated)
            vec_push(job->arena, &calls, (rank_call){member->rank, call});
    }
    return calls;
}

typedef struct {
    uint32_t sequence, members;
    const flight_call *first;
    int64_t surplus;
    bool differs, is_unfinished;
} comparison;

/* The group's first collective of that kind that does not match; its `sequence` is NONE if there is none. */
static comparison first_mismatch(const hung_job *job, arena *scratch, const process_group *group, bool unfinished)
{
    MAP(comparison) seen = {0};
    EACH(member, &group->members) {
        const job_rank *rank = &job->ranks.at[member->rank];
        for (size_t i = 0; !rank->is_outdated && i < member->collectives.count; i++) {
            const flight_call *call = &rank->dump->calls.at[member->collectives.at[i]];
            comparison *row = map_row(scratch, &seen, &call->sequence);
            row->first = row->first ? row->first : call;
            row->members++;
            row->surplus = add_capped(row->surplus, call->elements);
            row->differs |= !agree(call, row->first);
            row->is_unfinished |= is_unfinished(call);
        }
    }
    comparison found = {.sequence = NONE};
    EACH(row, &seen) {
        bool is_unbalanced = unfinished && row->first->family == FAMILY_ALL_TO_ALL && row->surplus &&
                             group->is_listed && row->members == group->members.count;
        if ((row->differs || is_unbalanced) && row->is_unfinished == unfinished && row->sequence < found.sequence)
            found = *row;
    }
    arena_clear(scratch);
    return found;
}

/* Where all members but one receive as much as they send, the splits are even, and that one's sizes are wrong. */
static void judge_imbalance(hung_job *job, const rank_calls *calls, int64_t surplus)
{
    size_t uneven = 0;
    EACH(each, calls)
        uneven += each->call->elements != 0;
    bool is_clear = uneven == 1 && calls->count > 2;
    const char *reason =
        arena_printf(job->arena, "another size: the members send %s elements %s than they expect to receive",
                     as_count(surplus < 0 ? -(double)surplus : (double)surplus).text, surplus < 0 ? "fewer" : "more");
    EACH(each, calls)
        if (!is_clear || each->call->elements)
            give_verdict(job, each->rank, is_clear ? RANK_MISMATCH : RANK_CANDIDATE, *each, reason);
}

void find_unfinished_mismatches(hung_job *job)
{
    arena *scratch = arena_child(job->arena);
    EACH(group, &job->groups) {
        comparison found = first_mismatch(job, scratch, group, true);
        if ((group->mismatch = found.sequence) == NONE)
            continue;
        rank_calls calls = calls_numbered(job, group, found.sequence);
        if (found.differs)
            judge(job, &calls, false);
        else
            judge_imbalance(job, &calls, found.surplus);
    }
}

void find_finished_mismatches(hung_job *job)
{
    arena *scratch = arena_child(job->arena);
    bool is_explained = has_verdict(job, RANK_NEVER_ARRIVED);
    EACH(group, &job->groups) {
        uint32_t sequence = first_mismatch(job, scratch, group, false).sequence;
        if (sequence >= group->mismatch)
            continue;
        rank_calls calls = calls_numbered(job, group, sequence);
        judge(job, &calls, is_explained);
    }
}
