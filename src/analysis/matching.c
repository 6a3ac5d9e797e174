/* Pairs up the collectives of each process group across its ranks: by sequence number if all have one, else by
 * order. A collective ends on all ranks together, so the rank with the shortest kernel came last, and no common
 * clock is needed. The sends from one rank to another and their receives are a group of two. The cost is a sort of each
 * rank's collectives. */
#include "analysis/matching.h"

#include <assert.h>
#include <math.h>

#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"
#include "semantics/collective.h"

/* A rank is named as slow if it causes at least this share of the wait that the worst rank causes. */
#define COMPARABLE 0.2
enum { MOST_NAMED_RANKS = 8 };

typedef struct {
    const digest *digest;
    const collective *collective;
} arrival;

typedef struct {
    uint32_t standing;
    VEC(arrival) arrivals;
    size_t next;
} member;

typedef struct {
    struct group_name {
        transfer_ends ends; /* Of sends and receives; else both are UNKNOWN. */
        name_id group, members;
        uint32_t capture; /* The collectives of a further capture are matched among themselves. */
        uint32_t unused;
    } key;
    VEC(member) members;
    int64_t size;
    bool lacks_sequence;
} process_group;

typedef struct {
    const question *question;
    const run *run;
    standings *all;
    MAP(process_group) groups;
    size_t partnerless; /* Sends and receives whose other end is not known. */
} matcher;

static bool has_launches(const digest *one)
{
    return one->collectives.count && vec_last(&one->collectives).launch_ns != UNKNOWN;
}

static void find_peer(const matcher *state, const selection *chosen, const digest *one, rank_standing *standing)
{
    MAP(struct { int64_t peer, wait_ns; }) waits = {0};
    EACH(each, &one->collectives) {
        if (each->peer == UNKNOWN || each->peer_wait_ns == UNKNOWN ||
            !selects_cell(chosen, state->run, one, each->cell))
            continue;
        __typeof__(waits.at) total = map_row(state->question->scratch, &waits, &each->peer);
        total->wait_ns = add_capped(total->wait_ns, each->peer_wait_ns);
        if (total->wait_ns > standing->peer_wait_ns) {
            standing->peer = total->peer;
            standing->peer_wait_ns = total->wait_ns;
        }
    }
}

/* The other end of a transfer. A job of two ranks leaves no doubt. */
static int64_t find_partner(const matcher *state, const digest *one, const collective *transfer)
{
    const rank_standing *ranks = state->all->ranks.at;
    if (transfer->partner_plus_one)
        return transfer->partner_plus_one - 1;
    return state->all->ranks.count == 2 && one->header.world_size <= 2 ? ranks[ranks[0].rank == one->header.rank].rank
                                                                       : UNKNOWN;
}

static void add_digest(matcher *state, const digest *one)
{
    arena *scratch = state->question->scratch;
    selection chosen = state->question->chosen;
    chosen.ranks.count = 0;
    uint32_t at = map_find(&state->all->ranks, &one->header.rank);
    find_peer(state, &chosen, one, &state->all->ranks.at[at]);
    int64_t *transfers_ns = map_row(scratch, &state->all->digests, &((digest_key){one}))->transfers_ns =
        NEW_ARRAY(scratch, int64_t, one->collectives.count);
    EACH(each, &one->collectives) {
        *transfers_ns++ = UNKNOWN;
        if (!selects_cell(&chosen, state->run, one, each->cell))
            continue;
        state->all->ranks.at[at].collectives++;
        state->all->any_collective = true;
        state->all->has_pipeline |= is_between_stages(each);
        /* How many were queued before the capture differs from rank to rank. */
        if (each->launch_ns == UNKNOWN && has_launches(one))
            continue;
        /* With nothing but its kernel's name, a SendRecv may be any collective. */
        bool is_transfer = each->type == COLLECTIVE_SEND_RECV && (each->launch_ns != UNKNOWN || each->direction);
        transfer_ends ends =
            ends_of_transfer(one->header.rank, is_transfer ? find_partner(state, one, each) : UNKNOWN, each->direction);
        if (is_transfer && ends.from_rank == UNKNOWN) {
            state->partnerless++;
            continue;
        }
        process_group *in =
            map_row(scratch, &state->groups, &((struct group_name){ends, each->group, each->members, one->capture, 0}));
        if (!in->members.count || vec_last(&in->members).standing != at)
            vec_push(scratch, &in->members, (member){.standing = at});
        vec_push(scratch, &vec_last(&in->members).arrivals, (arrival){one, each});
        in->size = is_transfer ? 2 : MAX(in->size, each->group_size);
        /* Each rank numbers its own sends and receives, whoever they are for. */
        in->lacks_sequence |= is_transfer || each->sequence == UNKNOWN;
    }
}

static const char *group_label(const matcher *state, const process_group *in)
{
    if (in->key.ends.from_rank != UNKNOWN)
        return arena_printf(state->question->scratch, "the transfers from rank %lld to rank %lld",
                            (long long)in->key.ends.from_rank, (long long)in->key.ends.to_rank);
    return in->key.group
               ? arena_printf(state->question->scratch, "group %s", name_text(state->run->names, in->key.group))
               : "the run";
}

static bool same_types(const member *a, const member *b)
{
    for (size_t at = 0; at < a->arrivals.count && a->arrivals.count == b->arrivals.count; at++)
        if (a->arrivals.at[at].collective->type != b->arrivals.at[at].collective->type)
            return false;
    return a->arrivals.count == b->arrivals.count;
}

/* Matching by order is safe only among ranks that did the same. Keeps the commonest, and reports the rest. */
static void drop_odd_members(matcher *state, process_group *in)
{
    arena *scratch = state->question->scratch;
    member usual = in->members.at[0];
    size_t votes = 0, kept = 0, named = 0;
    EACH(each, &in->members) {
        usual = votes ? usual : *each;
        votes += same_types(&usual, each) ? 1 : (size_t)-1;
    }
    EACH(each, &in->members) {
        rank_standing *standing = &state->all->ranks.at[each->standing];
        if (same_types(&usual, each)) {
            in->members.at[kept++] = *each;
            continue;
        }
        standing->is_mismatched = true;
        if (named++ < MOST_NAMED_RANKS)
            vec_push(
                scratch, &state->all->notes,
                arena_printf(
                    scratch,
                    "rank %lld has %zu collectives in %s where rank %lld has %zu%s, so it is not matched; try --steps",
                    (long long)standing->rank, each->arrivals.count, group_label(state, in),
                    (long long)state->all->ranks.at[usual.standing].rank, usual.arrivals.count,
                    each->arrivals.count == usual.arrivals.count ? " of other types" : ""));
    }
    in->members.count = kept;
}

static int compare_sequences(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE(((const arrival *)a)->collective->sequence, ((const arrival *)b)->collective->sequence);
}

static const arrival *current(const member *one)
{
    assert(one->next < one->arrivals.count);
    return &one->arrivals.at[one->next];
}

/* Moves every member to the next collective that all of them have. */
static bool find_common(process_group *in)
{
    for (int64_t wanted = INT64_MIN, agreed = -1; wanted != agreed;) {
        agreed = wanted;
        EACH(each, &in->members) {
            while (!in->lacks_sequence && each->next < each->arrivals.count &&
                   current(each)->collective->sequence < wanted)
                each->next++;
            if (each->next == each->arrivals.count)
                return false;
            wanted = in->lacks_sequence ? wanted : current(each)->collective->sequence;
        }
    }
    return true;
}

static uint32_t step_of_arrival(const arrival *one)
{
    return one->digest->cells.at[one->collective->cell].key.step;
}

/* A collective ends at once on all ranks, so its end compares their clocks. Returns how much later than the others'
 * mean the last rank entered its first step, and sets *latest. */
static double measure_entry(matcher *state, const process_group *in, const member **latest)
{
    double longest_ns = 0, shortest_ns = INFINITY, sum_ns = 0,
           *before_end_ns = NEW_ARRAY(state->question->scratch, double, in->members.count);
    for (size_t at = 0; at < in->members.count; at++) {
        const arrival *first = current(&in->members.at[at]);
        if (step_of_arrival(first) != 0)
            return 0;
        before_end_ns[at] = (double)add_capped(first->collective->start_ns, -first->digest->steps.at[0].start_ns) +
                            (double)first->collective->device_ns;
        *latest = before_end_ns[at] < shortest_ns ? &in->members.at[at] : *latest;
        longest_ns = fmax(longest_ns, before_end_ns[at]);
        shortest_ns = fmin(shortest_ns, before_end_ns[at]);
        sum_ns += before_end_ns[at];
    }
    for (size_t at = 0; at < in->members.count; at++) {
        rank_standing *standing = &state->all->ranks.at[in->members.at[at].standing];
        standing->entry_skew_ns = MAX(standing->entry_skew_ns, round_capped(longest_ns - before_end_ns[at]));
    }
    return (sum_ns - shortest_ns) / (double)(in->members.count - 1) - shortest_ns;
}

/* The clocks are compared at the first step's first collective in which each rank needs all the others. Only without
 * any does another have to serve. */
static double find_entry_skew(matcher *state, process_group *in, const member **latest)
{
    bool joins_all = false;
    while (!joins_all && find_common(in) && step_of_arrival(current(in->members.at)) == 0) {
        joins_all = !has_root(current(in->members.at)->collective->type);
        EACH(each, &in->members)
            each->next += !joins_all;
    }
    double skew_ns = joins_all ? measure_entry(state, in, latest) : 0;
    EACH(each, &in->members)
        each->next = 0;
    return !joins_all && find_common(in) ? measure_entry(state, in, latest) : skew_ns;
}

/* Stages do different work, so one comes last to whatever joins them, unless the group is known to lie within a stage.
 */
static bool joins_stages(const matcher *state, const collective *one)
{
    return state->all->has_pipeline && (one->role == GROUP_PIPELINE || one->role == GROUP_UNTOLD);
}

static int64_t *transfer_slot(const standings *all, const digest *one, const collective *each)
{
    return &all->digests.at[map_find(&all->digests, &((digest_key){one}))].transfers_ns[each - one->collectives.at];
}

int64_t transfer_time(const standings *all, const digest *one, const collective *each)
{
    return *transfer_slot(all, one, each);
}

static void match_group(matcher *state, process_group *in, bool is_whole)
{
    assert(in->members.count >= 2 && "a mean wait is taken over the other ranks");
    const member *latest = NULL;
    double skew_ns = in->key.ends.from_rank == UNKNOWN ? find_entry_skew(state, in, &latest) : 0;
    while (find_common(in)) {
        const member *last = in->members.at;
        EACH(each, &in->members)
            last = current(each)->collective->device_ns < current(last)->collective->device_ns ? each : last;
        int64_t shortest_ns = current(last)->collective->device_ns;
        /* A late start explains a rank's lateness only in the first step, and only until another rank is last. */
        skew_ns = last == latest && step_of_arrival(current(last)) == 0 ? skew_ns : 0;
        double mean_wait_ns = 0;
        const arrival *late = current(last);
        EACH(each, &in->members) {
            rank_standing *standing = &state->all->ranks.at[each->standing];
            int64_t wait_ns = add_capped(current(each)->collective->device_ns, -shortest_ns);
            standing->matched++;
            standing->wait_ns = add_capped(standing->wait_ns, wait_ns);
            mean_wait_ns += (double)wait_ns / (double)(in->members.count - 1);
            vec_push(state->question->scratch, &standing->waits, (struct rank_wait){state->all->matched, wait_ns});
            *transfer_slot(state->all, current(each)->digest, current(each)->collective) =
                is_whole ? shortest_ns : UNKNOWN;
            each->next++;
        }
        state->all->matched++;
        vec_push(state->question->scratch, &state->all->collectives,
                 (struct matched_collective){digest_step_number(late->digest, step_of_arrival(late)),
                                             late->collective->type});
        rank_standing *culprit = &state->all->ranks.at[last->standing];
        bool is_skew = skew_ns > 0 && 2 * skew_ns >= mean_wait_ns;
        if (joins_stages(state, late->collective)) {
            culprit->stage_last_count++;
            culprit->stage_caused_ns += is_whole ? mean_wait_ns : 0;
            continue;
        }
        culprit->last_count++;
        culprit->skew_count += is_skew;
        culprit->late_phases |= (unsigned)!is_skew
                                << state->run->sites.at[late->digest->cells.at[late->collective->cell].key.site].phase;
        culprit->caused_ns += is_whole ? fmax(mean_wait_ns - skew_ns, 0) : 0;
        state->all->most_caused_ns = fmax(state->all->most_caused_ns, culprit->caused_ns);
    }
}

static void prepare_and_match(matcher *state, process_group *in)
{
    arena *scratch = state->question->scratch;
    size_t present = in->members.count, expected = in->size > 0 ? (size_t)in->size : present;
    if (in->lacks_sequence)
        drop_odd_members(state, in);
    else
        EACH(each, &in->members)
            vec_sort(scratch, &each->arrivals, compare_sequences, NULL);
    if (present < expected)
        vec_push(scratch, &state->all->notes,
                 arena_printf(scratch,
                              "%zu of the %zu ranks of %s %s here, so the last of them need not be the culprit",
                              present, expected, group_label(state, in), present == 1 ? "is" : "are"));
    if (in->members.count < 2)
        return;
    if (present > 2 && in->members.at[0].arrivals.at[0].collective->is_on_host)
        vec_push(scratch, &state->all->notes,
                 "collectives on the host name no group, so all ranks are taken to be in one");
    state->all->any_whole_group |= in->members.count >= expected;
    match_group(state, in, in->members.count >= expected);
}

static int compare_ranks(const void *a, const void *b, const void *context)
{
    (void)context;
    return COMPARE((*(const digest *const *)a)->header.rank, (*(const digest *const *)b)->header.rank);
}

const standings *match_collectives(const question *question)
{
    matcher state = {.question = question,
                     .run = question_run(question, NEED_COLLECTIVES),
                     .all = NEW(question->scratch, standings)};
    VEC(digest *) by_rank = {0};
    vec_append(question->scratch, &by_rank, state.run->digests.at, state.run->digests.count);
    vec_sort(question->scratch, &by_rank, compare_ranks, NULL);
    EACH(one, &by_rank) {
        size_t known = state.all->ranks.count;
        rank_standing *standing = map_row(question->scratch, &state.all->ranks, &(*one)->header.rank);
        if (state.all->ranks.count > known)
            standing->entry_skew_ns = standing->peer = standing->peer_wait_ns = UNKNOWN;
    }
    EACH(one, &by_rank)
        add_digest(&state, *one);
    if (state.partnerless)
        vec_push(question->scratch, &state.all->notes,
                 arena_printf(question->scratch,
                              "%zu sends and receives do not name their other end, so they are not matched",
                              state.partnerless));
    EACH(in, &state.groups)
        prepare_and_match(&state, in);
    return state.all;
}

bool is_straggler(const standings *all, const rank_standing *one)
{
    return one->last_count > one->skew_count && one->caused_ns > 0 &&
           one->caused_ns >= COMPARABLE * all->most_caused_ns;
}

const char *describe_peer_wait(const step_basis *basis, const standings *all, double *wait_ns)
{
    const rank_standing *most = NULL;
    EACH(each, &all->ranks)
        if (each->peer != UNKNOWN && number_set_has(&basis->in_steps.chosen.ranks, each->rank) &&
            (!most || each->peer_wait_ns > most->peer_wait_ns))
            most = each;
    if (!most)
        return NULL;
    *wait_ns = (double)most->peer_wait_ns / (double)MAX(basis->steps, 1);
    return arena_printf(basis->in_steps.scratch, "rank %lld waits %s%s for rank %lld%s", (long long)most->rank,
                        as_duration(*wait_ns).text, basis->has_steps ? " a step" : "", (long long)most->peer,
                        map_find(&all->ranks, &most->peer) == NONE ? ", whose profile is not here" : "");
}
