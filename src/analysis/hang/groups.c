/* Joins the dumps' groups by name, and works out how many collectives each member has issued and finished. A dump may
 * have lost its older calls to the ring, or hold only unfinished ones, and then the recorder's counters fill in. */
#include "analysis/hang/job.h"
#include "base/number.h"
#include "base/sort.h"

static void add_member(hung_job *job, process_group *group, uint32_t rank)
{
    if (map_intern(job->arena, &group->ranks, &rank) == group->members.count)
        vec_push(job->arena, &group->members, (group_member){.rank = rank});
    vec_extend(job->arena, &job->ranks, (size_t)rank + 1);
}

static uint32_t add_group(hung_job *job, name_id name, name_id members)
{
    size_t known = job->groups.count;
    uint32_t at = map_intern(job->arena, &job->groups, &((struct { name_id name, members; }){name, members}));
    if (at < known)
        return at;
    process_group *group = &job->groups.at[at];
    slice list = name_slice(job->dumps->names, members), item;
    list = list.length > 2 ? (slice){list.at + 1, list.length - 2} : slice_of("");
    for (int64_t rank; slice_split(&list, ',', &item);)
        if (parse_integer(slice_trim(item), &rank) && rank >= 0 && rank < MOST_RANKS)
            add_member(job, group, (uint32_t)rank);
    group->is_listed = group->members.count > 0;
    group->mismatch = NONE;
    return at;
}

/* Groups that are split from one parent may share a name, so the members are part of a group's key. */
static uint32_t find_group(hung_job *job, const flight_seat *seat, uint32_t rank, size_t listed)
{
    if (seat->members)
        return add_group(job, seat->name, seat->members);
    for (uint32_t at = 0; at < listed; at++)
        if (job->groups.at[at].key.name == seat->name && map_find(&job->groups.at[at].ranks, &rank) != NONE)
            return at;
    return add_group(job, seat->name, 0);
}

static group_member *member_at(const hung_job *job, uint32_t rank, size_t seat)
{
    process_group *group = &job->groups.at[job->ranks.at[rank].groups[seat]];
    return &group->members.at[map_find(&group->ranks, &rank)];
}

static void seat_ranks(hung_job *job)
{
    EACH(dump, &job->dumps->dumps) {
        vec_extend(job->arena, &job->ranks, (size_t)dump->rank + 1);
        job->ranks.at[dump->rank].dump = dump;
        EACH(seat, &dump->seats)
            if (seat->members)
                add_group(job, seat->name, seat->members);
    }
    size_t listed = job->groups.count;
    bool has_default = false;
    EACH(dump, &job->dumps->dumps) {
        uint32_t *groups = job->ranks.at[dump->rank].groups = NEW_ARRAY(job->arena, uint32_t, dump->seats.count);
        for (size_t at = 0; at < dump->seats.count; at++) {
            const flight_seat *seat = &dump->seats.at[at];
            groups[at] = find_group(job, seat, dump->rank, listed);
            process_group *group = &job->groups.at[groups[at]];
            /* Some versions do not list the default group's members, who are everyone. */
            if (!group->members.count && !has_default &&
                slice_is(name_slice(job->dumps->names, seat->description), "default_pg")) {
                for (uint32_t rank = 0; rank < job->ranks.count; rank++)
                    add_member(job, group, rank);
                group->is_listed = has_default = true;
            }
            if (group->is_listed && seat->name && map_find(&group->ranks, &dump->rank) == NONE)
                fail(FAIL_INPUT,
                     "%s: by its name this is rank %u, which is not in its own group %s; name each dump "
                     "after its global rank",
                     dump->path, dump->rank, name_text(job->dumps->names, seat->name));
            add_member(job, group, dump->rank);
            member_at(job, dump->rank, at)->seat = seat;
            group->has_transfers |= seat->has_transfers;
            group->is_gloo |= seat->is_gloo;
        }
    }
}

static int compare_statuses(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const flight_status *)a)->local_id, ((const flight_status *)b)->local_id);
}

typedef struct {
    const flight_dump *dump;
    const names *pool;
} seat_order;

static bool seat_before(const void *context, uint32_t a, uint32_t b)
{
    const seat_order *order = context;
    return compare_naturally(name_text(order->pool, order->dump->seats.at[a].name),
                             name_text(order->pool, order->dump->seats.at[b].name)) < 0;
}

static const flight_status *status_numbered(const flight_dump *dump, int64_t local_id)
{
    EACH(status, &dump->statuses)
        if (status->local_id == local_id)
            return status;
    return NULL;
}

/* Counters go by a rank's own number for a group, which only a call ties to the name. But both numbers and names count
 * up as groups are made, so where there are as many of each they pair off in order. Hashed names do not. */
static void pair_statuses(hung_job *job, flight_dump *dump)
{
    enum { LONGEST_COUNTED_NAME = 7 };
    const names *pool = job->dumps->names;
    vec_sort(job->arena, &dump->statuses, compare_statuses, NULL);
    const uint32_t *order = sorted_rows(job->arena, dump->seats.count, seat_before, &(seat_order){dump, pool});
    bool pair_off = dump->seats.count == dump->statuses.count;
    for (size_t i = 0; pair_off && i < dump->seats.count; i++) {
        const flight_seat *seat = &dump->seats.at[order[i]];
        slice name = name_slice(pool, seat->name);
        pair_off = name.length <= LONGEST_COUNTED_NAME && parse_integer(name, &(int64_t){0}) &&
                   (seat->local_id == NONE || seat->local_id == dump->statuses.at[i].local_id);
    }
    for (size_t i = 0; i < dump->seats.count; i++) {
        const flight_seat *seat = &dump->seats.at[order[i]];
        bool is_first = seat->local_id == NONE && slice_is(name_slice(pool, seat->name), "0");
        member_at(job, dump->rank, order[i])->status =
            pair_off ? &dump->statuses.at[i] : status_numbered(dump, is_first ? 0 : seat->local_id);
    }
}

/* A dump of unfinished calls keeps the calls of a finished batch, but not the record that says that it finished. */
static bool is_left_over(const flight_call *call, const group_member *member)
{
    const flight_seat *seat = member->seat;
    if (call->state != CALL_QUEUED || call->is_in_batch || seat->is_gloo || !member->status ||
        call->sequence > member->status->completed)
        return false;
    return is_between_two(call->family) ? seat->has_batches || member->status->completed == call->sequence
                                        : !seat->has_transfers;
}

static void list_calls(hung_job *job, flight_dump *dump)
{
    for (uint32_t at = 0; at < dump->calls.count; at++) {
        flight_call *call = &dump->calls.at[at];
        group_member *member = member_at(job, dump->rank, call->seat);
        if (is_left_over(call, member))
            call->state = CALL_COMPLETED;
        if (!is_between_two(call->family) && (call->family != FAMILY_BATCH_END || !member->seat->has_transfers) &&
            (!member->collectives.count || dump->calls.at[vec_last(&member->collectives)].sequence < call->sequence))
            vec_push(job->arena, &member->collectives, at);
    }
}

static flight_call *last_collective(const hung_job *job, const group_member *member)
{
    return member->collectives.count ? &job->ranks.at[member->rank].dump->calls.at[vec_last(&member->collectives)]
                                     : NULL;
}

/* Gloo's counters run one behind its records in some versions. A member with an unfinished call shows by how much. */
static int64_t counter_lag(const hung_job *job, const process_group *group)
{
    EACH(member, &group->members) {
        const flight_call *last = last_collective(job, member);
        if (group->is_gloo && last && is_unfinished(last) && member->status &&
            member->status->enqueued == last->sequence - 1)
            return 1;
    }
    return 0;
}

static void count_enqueued(const hung_job *job, process_group *group)
{
    int64_t lag = counter_lag(job, group);
    EACH(member, &group->members) {
        const flight_dump *dump = job->ranks.at[member->rank].dump;
        if (!dump)
            continue;
        bool has_calls_here = member->seat && member->seat->local_id != NONE;
        member->enqueued = member->seat ? member->seat->collectives : 0;
        member->is_exact = has_every_late_call(dump) && (has_calls_here || dump->has_oldest);
        /* A rank lists a group from its first call there at the latest. */
        member->is_exact |= !member->seat && !dump->is_cut_off && group->key.members;
        /* The counters hold the number of the last call, be that a collective or a send. */
        if (!member->is_exact && member->status && !group->has_transfers) {
            member->enqueued = (uint32_t)MAX(member->enqueued, MIN(member->status->enqueued, INT32_MAX) + lag);
            member->is_exact = true;
        }
    }
}

static void count_finished(hung_job *job, process_group *group)
{
    uint32_t fewest = NONE, proven = 0;
    EACH(member, &group->members)
        fewest = member->is_exact ? MIN(fewest, member->enqueued) : fewest;
    EACH(member, &group->members) {
        flight_dump *dump = job->ranks.at[member->rank].dump;
        member->finished = dump && !dump->is_cut_off ? member->enqueued : 0;
        bool later_completed = false;
        for (size_t i = member->collectives.count; dump && i--;) {
            flight_call *call = &dump->calls.at[member->collectives.at[i]];
            /* A group's collectives share a stream, so they finish in order. Gloo has several threads. */
            if (later_completed && !group->is_gloo)
                call->state = CALL_COMPLETED;
            later_completed |= call->state == CALL_COMPLETED;
            /* It cannot have finished without the member that never issued it, so it was retired by a timeout. */
            if (call->state == CALL_RETIRED && needs_everyone(call->family) && call->sequence > fewest &&
                i + 1 == member->collectives.count)
                call->state = CALL_FAILED;
            if (is_unfinished(call))
                member->finished = MIN(member->finished, MAX(call->sequence, 1) - 1);
            else if (needs_everyone(call->family) &&
                     (call->state == CALL_COMPLETED || i + 1 < member->collectives.count))
                proven = MAX(proven, call->sequence);
        }
    }
    EACH(member, &group->members)
        job->ranks.at[member->rank].is_outdated |=
            member->is_exact && member->enqueued < proven && !group->has_transfers;
}

/* A cut-off dump has lost its latest calls, but its counters come first, and may show that all had finished. */
static bool shows_all_finished(const flight_dump *dump)
{
    EACH(status, &dump->statuses)
        if (status->enqueued != status->completed)
            return false;
    return dump->statuses.count > 0;
}

void join_dumps(hung_job *job)
{
    seat_ranks(job);
    EACH(dump, &job->dumps->dumps) {
        pair_statuses(job, dump);
        list_calls(job, dump);
    }
    EACH(group, &job->groups) {
        count_enqueued(job, group);
        count_finished(job, group);
    }
    EACH(rank, &job->ranks) {
        const flight_dump *dump = rank->dump;
        rank->lack = !dump                                           ? "it left no dump"
                     : dump->is_cut_off && !shows_all_finished(dump) ? "its dump is cut off"
                     : rank->is_outdated                             ? "its dump is from earlier than the others'"
                                                                     : NULL;
        for (uint32_t at = 0; !rank->lack && !dump->is_cut_off && at < dump->calls.count; at++)
            if (is_unfinished(&dump->calls.at[at]))
                vec_push(job->arena, &rank->unfinished, at);
    }
}

const flight_call *member_call(const hung_job *job, const group_member *member, uint32_t sequence)
{
    for (size_t from = 0, to = member->collectives.count; from < to;) {
        size_t middle = from + (to - from) / 2;
        const flight_call *call = &job->ranks.at[member->rank].dump->calls.at[member->collectives.at[middle]];
        if (call->sequence == sequence)
            return call;
        if (call->sequence < sequence)
            from = middle + 1;
        else
            to = middle;
    }
    return NULL;
}
