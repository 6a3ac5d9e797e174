/* Follows the waits to their roots. The rules run from the strongest evidence to the weakest: a rank that others have
 * passed, one that waits for nothing, ranks that wait only for each other, and last those that left no dump. */
#include "analysis/hang/graph.h"

static rank_call unfinished_call(const hung_job *job, uint32_t rank, size_t index)
{
    const job_rank *own = &job->ranks.at[rank];
    return (rank_call){rank, &own->dump->calls.at[own->unfinished.at[index]]};
}

/* How far the members of a group have come. */
typedef struct {
    uint32_t issued_by_all, finished_by_one, finisher;
    uint32_t finished_by_fewest, finished_by_next_fewest; /* A member without a dump has finished none. */
} group_progress;

static group_progress progress_of(const process_group *group)
{
    group_progress made = {.issued_by_all = NONE, .finished_by_fewest = NONE, .finished_by_next_fewest = NONE};
    EACH(member, &group->members) {
        made.issued_by_all = member->is_exact ? MIN(made.issued_by_all, member->enqueued) : made.issued_by_all;
        made.finisher = member->finished > made.finished_by_one ? member->rank : made.finisher;
        made.finished_by_one = MAX(made.finished_by_one, member->finished);
        made.finished_by_next_fewest =
            MIN(made.finished_by_next_fewest, MAX(made.finished_by_fewest, member->finished));
        made.finished_by_fewest = MIN(made.finished_by_fewest, member->finished);
    }
    return made;
}

typedef struct {
    hung_job *job;
    group_progress *progress; /* For each group. */
    wait_graph graph;
} inquiry;

static const group_progress *progress_at(const inquiry *in, rank_call one)
{
    return &in->progress[in->job->ranks.at[one.rank].groups[one.call->seat]];
}

/* Whether every member has issued the collective alike, and another has finished it. */
static bool is_passed(const inquiry *in, rank_call one)
{
    const group_progress *made = progress_at(in, one);
    return !is_between_two(one.call->family) && one.call->sequence < group_of(in->job, one)->mismatch &&
           one.call->sequence <= MIN(made->issued_by_all, made->finished_by_one);
}

static const char *stop_in_words(const inquiry *in, rank_call one)
{
    return arena_printf(in->job->arena, "%s stopped: rank %u has finished this collective, and it has not",
                        group_of(in->job, one)->is_gloo ? "it" : "its device", progress_at(in, one)->finisher);
}

/* A rank that stops in the middle of a collective can leave others unfinished there too. So one passed collective
 * proves a stop only if no other member is left in it. A second one does in any case: a mere victim of the first would
 * not have taken part in the second. */
static void find_stopped(const inquiry *in, uint32_t rank)
{
    rank_call first = {0};
    for (size_t i = 0; i < in->job->ranks.at[rank].unfinished.count; i++) {
        rank_call one = unfinished_call(in->job, rank, i);
        if (!is_passed(in, one))
            continue;
        bool is_proof = needs_everyone(one.call->family) &&
                        (first.call || one.call->sequence <= progress_at(in, one)->finished_by_next_fewest);
        first = first.call ? first : one;
        if (is_proof) {
            give_verdict(in->job, rank, RANK_STOPPED, first, stop_in_words(in, first));
            return;
        }
    }
}

/* Whether some rank has a call unfinished that no other has finished. */
static bool is_anyone_held_up(const inquiry *in)
{
    for (uint32_t rank = 0; rank < in->job->ranks.count; rank++)
        for (size_t i = 0; i < in->job->ranks.at[rank].unfinished.count; i++)
            if (!is_passed(in, unfinished_call(in->job, rank, i)))
                return true;
    return false;
}

/* Gloo marks a call as finished a moment after its caller has gone on, so there this is a job that has just ended. */
static void judge_last_calls(const inquiry *in)
{
    for (uint32_t rank = 0; rank < in->job->ranks.count; rank++) {
        if (!in->job->ranks.at[rank].unfinished.count)
            continue;
        rank_call one = unfinished_call(in->job, rank, 0);
        if (!group_of(in->job, one)->is_gloo)
            give_verdict(in->job, rank, RANK_CANDIDATE, one,
                         "others have finished this collective, but none waits for it: its device stopped, or was "
                         "still at work");
    }
}

static bool is_idle(const hung_job *job, uint32_t rank)
{
    return !job->ranks.at[rank].lack && !job->ranks.at[rank].unfinished.count;
}

static void find_absent(const inquiry *in)
{
    hung_job *job = in->job;
    /* Calls that ranks are stuck in tell more than those queued behind them, and collectives more than sends. */
    for (int is_front = 1; is_front >= 0; is_front--)
        for (size_t i = 0; i < in->graph.count; i++) {
            size_t node = (job->ranks.count + i) % in->graph.count;
            const wait_node *from = &in->graph.at[node];
            bool is_rank = node < job->ranks.count;
            EACH(edge, &from->edges) {
                if (edge->to >= job->ranks.count || !is_idle(job, edge->to) || edge->kind < WAIT_ABSENT ||
                    (is_rank ? edge->is_front : from->inside.count > 0) != is_front ||
                    /* What a stopped rank shows as unfinished may have finished long ago. */
                    (is_rank && job->verdict.ranks.at[node].state == RANK_STOPPED))
                    continue;
                if (edge->kind == WAIT_ABSENT || from->unfinished > 1) {
                    give_verdict(
                        job, edge->to, RANK_NEVER_ARRIVED, edge->about,
                        is_rank
                            ? "never arrived: it has nothing unfinished, and has not issued the other end of this call"
                            : "never arrived: it has nothing unfinished, and has not issued this call");
                } else if (is_front && !job->verdict.ranks.at[edge->about.rank].is_culprit) {
                    give_verdict(job, edge->to, RANK_CANDIDATE, edge->about,
                                 "it never arrived or has finished this call; its dump does not show which");
                    give_verdict(job, edge->about.rank, RANK_CANDIDATE, edge->about,
                                 "it waits for a rank that never arrived, or its device stopped");
                }
            }
        }
}

/* The ranks of a knot have all reached one call. */
static void judge_stall(const inquiry *in, const rank_calls *knot)
{
    hung_job *job = in->job;
    size_t started = 0, queued = 0;
    EACH(each, knot) {
        started += each->call->state == CALL_STARTED;
        queued += each->call->state == CALL_QUEUED;
    }
    EACH(each, knot) {
        const process_group *group = group_of(job, *each);
        bool is_alone = knot->count == 1;
        if (is_alone && is_passed(in, *each))
            give_verdict(job, each->rank, RANK_STOPPED, *each, stop_in_words(in, *each));
        else if (is_alone && group->is_listed && group->members.count == 1 && job->ranks.count > 1)
            give_verdict(job, each->rank, RANK_STOPPED, *each,
                         "its device stopped: this call needs no other rank, and has not finished");
        else if (is_alone)
            give_verdict(job, each->rank, RANK_CANDIDATE, *each,
                         "it has not finished this call, and the dumps do not show whom that waits for");
        else if (started && queued && each->call->state == CALL_QUEUED)
            give_verdict(job, each->rank, RANK_STOPPED, *each,
                         "its device stopped: the others have started this call, and it has only queued it");
        else if (!started || !queued)
            give_verdict(job, each->rank, RANK_CANDIDATE, *each,
                         is_passed(in, *each) ? "others have finished this collective: one of those still in it "
                                                "stopped, or a link between them did"
                                              : "all have issued this call and none has finished it: a device or the "
                                                "network stopped, or the job was still running");
    }
}

static bool is_same_call(const hung_job *job, rank_call a, rank_call b)
{
    return !is_between_two(a.call->family) && group_of(job, a) == group_of(job, b) &&
           a.call->sequence == b.call->sequence;
}

/* The row of the one rank that is in another call than all the rest, or NONE. */
static uint32_t find_loner(const hung_job *job, const rank_calls *knot)
{
    if (knot->count < 3)
        return NONE;
    rank_call usual = knot->at[is_same_call(job, knot->at[0], knot->at[1]) ? 0 : 2];
    uint32_t loner = NONE;
    for (uint32_t at = 0; at < knot->count; at++) {
        if (is_same_call(job, knot->at[at], usual))
            continue;
        if (loner != NONE)
            return NONE;
        loner = at;
    }
    return loner;
}

/* The ranks of a knot are in different calls, and each waits for another to come to its own. */
static void judge_deadlock(const inquiry *in, const rank_calls *knot, const rank_call *awaited)
{
    hung_job *job = in->job;
    uint32_t at = find_loner(job, knot);
    at = at == NONE ? find_deviant(job, knot) : at;
    if (at == NONE) {
        EACH(each, knot)
            give_verdict(job, each->rank, RANK_CANDIDATE, *each,
                         "deadlock: it waits here for a rank that waits for it in another call");
        return;
    }
    rank_call own = knot->at[at], missed = awaited[own.rank].call ? awaited[own.rank] : own;
    const names *pool = job->dumps->names;
    give_verdict(
        job, own.rank, RANK_OUT_OF_ORDER, missed,
        arena_printf(job->arena,
                     "never arrived: unlike the others it went to %s #%u of group %s, and they wait for each other",
                     call_without_backend(name_slice(pool, own.call->name)).at, own.call->sequence,
                     name_text(pool, group_of(job, own)->key.name)));
}

static void untie_knots(const inquiry *in)
{
    hung_job *job = in->job;
    size_t nodes = in->graph.count;
    bool *is_root = NEW_ARRAY(job->arena, bool, nodes), *is_explained = NEW_ARRAY(job->arena, bool, nodes);
    for (uint32_t rank = 0; rank < job->ranks.count; rank++) {
        is_root[rank] = is_suspected(job, rank) || !job->ranks.at[rank].unfinished.count;
        is_explained[rank] = is_suspected(job, rank);
    }
    const uint32_t *knot_of = find_knots(job->arena, &in->graph, is_root);
    mark_waiters(job->arena, &in->graph, is_explained);
    rank_calls *knots = NEW_ARRAY(job->arena, rank_calls, nodes);
    bool *is_deadlock = NEW_ARRAY(job->arena, bool, nodes);
    rank_call *awaited = NEW_ARRAY(job->arena, rank_call, nodes);
    for (uint32_t node = 0; node < nodes; node++) {
        if (knot_of[node] == NONE)
            continue;
        if (node < job->ranks.count)
            vec_push(job->arena, &knots[knot_of[node]], unfinished_call(job, node, 0));
        EACH(edge, &in->graph.at[node].edges)
            if (edge->is_front && edge->kind != WAIT_INSIDE) {
                is_deadlock[knot_of[node]] = true;
                awaited[edge->to] = edge->about;
            }
    }
    /* A rank's oldest call may be one that it never waited for, such as a receive posted early. So a circle of oldest
     * calls is no fault of its own if a later call leads to one. */
    for (size_t knot = 0; knot < nodes; knot++)
        if (knots[knot].count && !is_deadlock[knot])
            judge_stall(in, &knots[knot]);
        else if (knots[knot].count && !is_explained[knot])
            judge_deadlock(in, &knots[knot], awaited);
}

/* Whether nothing holds the node up but ranks of which the dumps do not tell. */
static bool waits_only_for_lacking(const inquiry *in, const wait_node *from)
{
    EACH(edge, &from->edges)
        if (edge->is_front && edge->kind != WAIT_INSIDE && !in->job->ranks.at[edge->to].lack)
            return false;
    return true;
}

/* A rank without a dump may itself be waiting, for one with which it shares a group smaller than the job. */
static void suspect_idle_partners(hung_job *job, uint32_t lacking)
{
    EACH(group, &job->groups) {
        if (group->members.count == job->ranks.count || map_find(&group->ranks, &lacking) == NONE)
            continue;
        EACH(member, &group->members)
            if (is_idle(job, member->rank))
                give_verdict(job, member->rank, RANK_CANDIDATE, (rank_call){0},
                             "it has nothing unfinished, and a rank without a dump may be waiting for it");
    }
}

/* If one rank alone waits for a rank without a dump, in a call that has no precedent, the call may be the fault. */
static void suspect_lone_witness(hung_job *job, rank_call witness)
{
    if (job->ranks.count > 2 && find_deviant(job, &(rank_calls){&witness, 1, 1}) != NONE)
        give_verdict(job, witness.rank, RANK_CANDIDATE, witness,
                     "it alone waits for a rank without a dump, after calls that are unlike any others");
}

static void find_lacking(const inquiry *in)
{
    hung_job *job = in->job;
    MAP(struct {
        uint32_t rank;
        rank_call about;
        size_t witnesses;
    }) lacking = {0};
    for (uint32_t node = 0; node < in->graph.count; node++) {
        const wait_node *from = &in->graph.at[node];
        if ((node < job->ranks.count ? is_suspected(job, node) : !from->inside.count) ||
            !waits_only_for_lacking(in, from))
            continue;
        EACH(edge, &from->edges)
            if (edge->is_front && edge->to < job->ranks.count && job->ranks.at[edge->to].lack) {
                uint32_t at = map_intern(job->arena, &lacking, &edge->to);
                lacking.at[at].about = from->inside.count ? unfinished_call(job, from->inside.at[0], 0) : edge->about;
                lacking.at[at].witnesses += MAX(from->inside.count, 1);
            }
    }
    if (lacking.count == 1 && !has_verdict(job, RANK_CANDIDATE)) {
        suspect_idle_partners(job, lacking.at[0].rank);
        if (lacking.at[0].witnesses == 1)
            suspect_lone_witness(job, lacking.at[0].about);
    }
    bool is_only_cause = lacking.count == 1 && !has_verdict(job, RANK_CANDIDATE);
    EACH(each, &lacking) {
        const job_rank *rank = &job->ranks.at[each->rank];
        bool is_culprit = is_only_cause && !rank->is_outdated;
        give_verdict(job, each->rank, RANK_CANDIDATE, each->about,
                     arena_printf(job->arena,
                                  is_culprit ? "%s, and the others wait for it alone"
                                             : "%s, and others wait for it; it may itself be waiting",
                                  rank->lack));
        if (is_culprit) {
            job->verdict.ranks.at[each->rank].state = RANK_NO_DUMP;
            job->verdict.ranks.at[each->rank].is_culprit = true;
        }
    }
}

/* Says whom a rank waits for with its oldest call. Of several, those that are suspected say most. */
static void explain_wait(const inquiry *in, uint32_t rank)
{
    hung_job *job = in->job;
    wait_node *from = &in->graph.at[rank];
    if (from->edges.count && from->edges.at[0].is_front && from->edges.at[0].to >= job->ranks.count)
        from = &in->graph.at[from->edges.at[0].to];
    if (!from->reason) {
        u32_vec others = {0};
        EACH(edge, &from->edges) {
            if (!edge->is_front || edge->to >= job->ranks.count)
                continue;
            u32_vec *list =
                is_suspected(job, edge->to) || job->verdict.ranks.at[edge->to].is_culprit ? &from->holders : &others;
            vec_push(job->arena, list, edge->to);
        }
        from->holders = from->holders.count ? from->holders : others;
        from->reason = wait_in_words(job->arena, &from->holders);
    }
    give_verdict(job, rank, RANK_WAITING, unfinished_call(job, rank, 0), from->reason);
    job->verdict.ranks.at[rank].holders = &from->holders;
}

void follow_waits(hung_job *job)
{
    inquiry in = {.job = job, .progress = NEW_ARRAY(job->arena, group_progress, job->groups.count)};
    for (size_t at = 0; at < job->groups.count; at++)
        in.progress[at] = progress_of(&job->groups.at[at]);
    if (!is_anyone_held_up(&in)) {
        judge_last_calls(&in);
        return;
    }
    for (uint32_t rank = 0; rank < job->ranks.count; rank++)
        find_stopped(&in, rank);
    in.graph = build_wait_graph(job);
    find_absent(&in);
    untie_knots(&in);
    find_lacking(&in);
    for (uint32_t rank = 0; rank < job->ranks.count; rank++)
        if (job->ranks.at[rank].unfinished.count && !is_suspected(job, rank))
            explain_wait(&in, rank);
        else if (!job->ranks.at[rank].lack)
            give_verdict(job, rank, RANK_IDLE, (rank_call){0},
                         "it has nothing unfinished, and no rank is seen to wait for it");
}
