/* Builds the graph of waits from the unfinished calls, and searches it. Nothing here recurses, since a chain of waits
 * may be as long as the job is large. */
#include "analysis/hang/graph.h"

typedef struct {
    uint32_t group, sequence;
} meeting_key;

typedef struct {
    uint32_t rank, peer, group, family;
} transfer_key;

typedef struct {
    hung_job *job;
    wait_graph graph;
    MAP(meeting_key) meetings;
    MAP(struct {
        transfer_key key;
        const flight_call *call;
    }) transfers; /* The oldest unfinished one of each kind. */
} graph_builder;

/* The calls of a batch start together. */
static bool is_front(const hung_job *job, rank_call one)
{
    const job_rank *rank = &job->ranks.at[one.rank];
    const flight_call *oldest = &rank->dump->calls.at[rank->unfinished.at[0]];
    return one.call == oldest ||
           (one.call->is_in_batch && one.call->seat == oldest->seat && one.call->sequence == oldest->sequence);
}

/* False if the member does not hold the collective up. */
static bool holds_up(const hung_job *job, const group_member *member, uint32_t sequence, wait_kind *kind)
{
    const job_rank *rank = &job->ranks.at[member->rank];
    const flight_call *call = member_call(job, member, sequence);
    if (member->enqueued < sequence) {
        *kind = member->is_exact ? WAIT_ABSENT : WAIT_UNKNOWN;
        return true;
    }
    if (rank->lack) {
        *kind = WAIT_UNKNOWN;
        return !call || is_unfinished(call);
    }
    if (!call || !is_unfinished(call) || !rank->unfinished.count)
        return false;
    *kind = is_front(job, (rank_call){member->rank, call}) ? WAIT_INSIDE : WAIT_BEHIND;
    return true;
}

/* A member without a dump may well have arrived. It must not hide one that is known to hold the meeting up. */
static void prefer_known_holders(const hung_job *job, wait_node *meeting)
{
    size_t known = 0;
    EACH(edge, &meeting->edges)
        if (!job->ranks.at[edge->to].lack)
            meeting->edges.at[known++] = *edge;
    meeting->edges.count = known ? known : meeting->edges.count;
}

static wait_node new_meeting(const hung_job *job, rank_call first)
{
    const process_group *group = group_of(job, first);
    wait_node meeting = {0};
    EACH(member, &group->members) {
        wait_kind kind;
        bool holds = holds_up(job, member, first.call->sequence, &kind);
        meeting.unfinished += holds && kind <= WAIT_BEHIND;
        if (holds && kind == WAIT_INSIDE)
            vec_push(job->arena, &meeting.inside, member->rank);
        /* After a mismatch the members no longer pair their calls as they mean to, whoever has finished which. */
        if (first.call->sequence >= group->mismatch ? job->verdict.ranks.at[member->rank].state >= RANK_CANDIDATE
                                                    : holds && kind != WAIT_INSIDE)
            vec_push(job->arena, &meeting.edges, (wait_edge){member->rank, holds ? kind : WAIT_INSIDE, true, first});
    }
    prefer_known_holders(job, &meeting);
    if (!meeting.edges.count)
        EACH(rank, &meeting.inside)
            vec_push(job->arena, &meeting.edges, (wait_edge){*rank, WAIT_INSIDE, true, first});
    return meeting;
}

static void add_collective(graph_builder *to, rank_call one)
{
    hung_job *job = to->job;
    meeting_key key = {job->ranks.at[one.rank].groups[one.call->seat], one.call->sequence};
    uint32_t node = (uint32_t)job->ranks.count + map_intern(job->arena, &to->meetings, &key);
    if (node == to->graph.count)
        vec_push(job->arena, &to->graph, new_meeting(job, one));
    vec_push(job->arena, &to->graph.at[one.rank].edges, (wait_edge){node, WAIT_INSIDE, is_front(job, one), one});
}

static void note_transfer(graph_builder *to, rank_call one)
{
    const hung_job *job = to->job;
    const process_group *group = group_of(job, one);
    uint32_t position = call_peer(name_slice(job->dumps->names, one.call->name));
    if (!group->is_listed || position >= group->members.count)
        return;
    transfer_key key = {one.rank, group->members.at[position].rank, job->ranks.at[one.rank].groups[one.call->seat],
                        one.call->family};
    uint32_t at = map_intern(job->arena, &to->transfers, &key);
    if (!to->transfers.at[at].call)
        to->transfers.at[at].call = one.call;
}

/* The two ends count their transfers apart, so a send is paired with the oldest receive that is unfinished. */
static void add_transfer(graph_builder *to, transfer_key key, const flight_call *call)
{
    hung_job *job = to->job;
    uint32_t at = map_find(&to->transfers, &((transfer_key){key.peer, key.rank, key.group,
                                                            key.family == FAMILY_SEND ? FAMILY_RECEIVE : FAMILY_SEND}));
    rank_call one = {key.rank, call}, other = {key.peer, at == NONE ? NULL : to->transfers.at[at].call};
    wait_kind kind = !other.call ? WAIT_ABSENT : is_front(job, other) ? WAIT_INSIDE : WAIT_BEHIND;
    if (kind == WAIT_INSIDE && is_front(job, one) && key.family == FAMILY_SEND && !is_suspected(job, key.rank) &&
        !is_suspected(job, key.peer))
        judge_transfer(job, one, other);
    vec_push(job->arena, &to->graph.at[key.rank].edges, (wait_edge){key.peer, kind, is_front(job, one), one});
}

wait_graph build_wait_graph(hung_job *job)
{
    graph_builder to = {.job = job};
    vec_extend(job->arena, &to.graph, job->ranks.count);
    EACH(dump, &job->dumps->dumps) {
        /* A group's later collectives wait for its first, so that one says all. */
        bool *has_edge = NEW_ARRAY(job->arena, bool, dump->seats.count);
        EACH(at, &job->ranks.at[dump->rank].unfinished) {
            rank_call one = {dump->rank, &dump->calls.at[*at]};
            if (is_between_two(one.call->family)) {
                note_transfer(&to, one);
            } else if (!has_edge[one.call->seat]) {
                has_edge[one.call->seat] = true;
                add_collective(&to, one);
            }
        }
    }
    EACH(each, &to.transfers)
        add_transfer(&to, each->key, each->call);
    return to.graph;
}

/* A node's state in Tarjan's search for strongly connected components. */
typedef struct {
    uint32_t order, lowest, next_edge, component;
} visit;

static visit *find_components(arena *owner, const wait_graph *graph, const bool *is_left_out)
{
    visit *visits = NEW_ARRAY(owner, visit, graph->count);
    u32_vec path = {0}, open = {0};
    uint32_t count = 0;
    for (uint32_t start = 0; start < graph->count; start++) {
        if (!visits[start].order)
            vec_push(owner, &path, start);
        while (path.count) {
            uint32_t node = vec_last(&path);
            visit *here = &visits[node];
            if (!here->order) {
                count++;
                *here = (visit){count, count, 0, NONE};
                vec_push(owner, &open, node);
            }
            if (!is_left_out[node] && here->next_edge < graph->at[node].edges.count) {
                const wait_edge *edge = &graph->at[node].edges.at[here->next_edge];
                if (edge->is_front && !visits[edge->to].order) {
                    vec_push(owner, &path, edge->to);
                    continue;
                }
                if (edge->is_front && visits[edge->to].component == NONE)
                    here->lowest = MIN(here->lowest, visits[edge->to].lowest);
                here->next_edge++;
                continue;
            }
            path.count--;
            while (here->lowest == here->order && here->component == NONE)
                visits[open.at[--open.count]].component = node;
        }
    }
    return visits;
}

uint32_t *find_knots(arena *owner, const wait_graph *graph, const bool *is_left_out)
{
    const visit *visits = find_components(owner, graph, is_left_out);
    bool *is_loose = NEW_ARRAY(owner, bool, graph->count);
    for (size_t node = 0; node < graph->count; node++) {
        is_loose[visits[node].component] |= is_left_out[node];
        EACH(edge, &graph->at[node].edges)
            is_loose[visits[node].component] |= edge->is_front && visits[edge->to].component != visits[node].component;
    }
    uint32_t *knots = NEW_ARRAY(owner, uint32_t, graph->count);
    for (size_t node = 0; node < graph->count; node++)
        knots[node] = is_loose[visits[node].component] ? NONE : visits[node].component;
    return knots;
}

void mark_waiters(arena *owner, const wait_graph *graph, bool *is_marked)
{
    u32_vec *waiters = NEW_ARRAY(owner, u32_vec, graph->count), queue = {0};
    for (uint32_t node = 0; node < graph->count; node++) {
        EACH(edge, &graph->at[node].edges)
            vec_push(owner, &waiters[edge->to], node);
        if (is_marked[node])
            vec_push(owner, &queue, node);
    }
    for (size_t at = 0; at < queue.count; at++)
        EACH(node, &waiters[queue.at[at]]) {
            if (!is_marked[*node])
                vec_push(owner, &queue, *node);
            is_marked[*node] = true;
        }
}
