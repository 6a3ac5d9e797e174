/* Divides a file in which the ranks' records were put together without any label.
 *
 * A profiler records one process, so several processes that launch work mean a merge. Host records name their process.
 * A device event does not, and correlation ids repeat between processes. It goes to the first of these:
 *  1. If the files were put end to end: the process among whose records it lies, if that has a call with its id.
 *  2. The process that owns its device, if each process has a device of its own.
 *  3. The only process that has a call with its id.
 *  4. The process among whose records it lies. If the files were mixed and several have such a call, we refuse. */
#include "base/sort.h"
#include "read/trace_event/ranks.h"

#define SEVERAL (NONE - 1)

typedef struct {
    uint32_t number; /* A correlation id or a device. */
    uint32_t rank;
} claim;

typedef struct {
    arena *arena;
    const trace *whole;
    MAP(int64_t) pids; /* Those that launch work, rising. A row's number is its rank. */
    bool is_end_to_end;
    MAP(claim) calls;
    MAP(struct {
        link_id correlation;
        uint32_t rank; /* Or SEVERAL. */
    }) callers;
    MAP(struct {
        int32_t device;
        uint32_t rank, votes;
    }) devices;
} divider;

static bool is_launch(const span *each)
{
    return each->kind == SPAN_CALL && each->correlation;
}

static void find_launching_processes(divider *state)
{
    const trace *whole = state->whole;
    bool *launches = NEW_ARRAY(state->arena, bool, whole->threads.count);
    EACH(each, &whole->spans)
        launches[each->thread] |= is_launch(each);
    i64_vec pids = {0};
    for (size_t thread = 0; thread < whole->threads.count; thread++)
        if (launches[thread])
            vec_push(state->arena, &pids, whole->threads.at[thread].pid);
    sort_integers(pids.at, pids.count);
    EACH(pid, &pids)
        map_intern(state->arena, &state->pids, pid);
}

/* A process that launches nothing, such as a data loader's worker, stays with the rank before it in the file. */
static uint32_t *owners_of_stretches(divider *state, const stretch_list *stretches)
{
    uint32_t *owners = NEW_ARRAY(state->arena, uint32_t, stretches->count), current = NONE, changes = 0;
    for (size_t at = 0; at < stretches->count; at++) {
        uint32_t rank = map_find(&state->pids, &stretches->at[at].host_pid);
        changes += rank != NONE && rank != current;
        current = rank == NONE ? current : rank;
        owners[at] = current == NONE ? 0 : current;
    }
    state->is_end_to_end = changes == state->pids.count;
    return owners;
}

static void index_calls(divider *state, const uint32_t *span_owners)
{
    for (size_t at = 0; at < state->whole->spans.count; at++) {
        const span *call = &state->whole->spans.at[at];
        if (!is_launch(call))
            continue;
        map_intern(state->arena, &state->calls, &((claim){call->correlation, span_owners[at]}));
        size_t known = state->callers.count;
        uint32_t row = map_intern(state->arena, &state->callers, &call->correlation);
        uint32_t *rank = &state->callers.at[row].rank;
        *rank = row >= known || *rank == span_owners[at] ? span_owners[at] : SEVERAL;
    }
}

static bool is_confirmed(const divider *state, link_id correlation, uint32_t neighbour)
{
    return state->is_end_to_end && map_find(&state->calls, &((claim){correlation, neighbour})) != NONE;
}

/* NONE if no process has such a call, and SEVERAL if more than one has. */
static uint32_t caller_of(const divider *state, link_id correlation)
{
    uint32_t row = map_find(&state->callers, &correlation);
    return row == NONE ? NONE : state->callers.at[row].rank;
}

/* Gives each device to the rank that launched most of its events, and forgets it all if some rank is left with none. */
static void find_device_owners(divider *state, const uint32_t *neighbours)
{
    MAP(struct {
        claim key;
        uint32_t votes;
    }) ballots = {0};
    for (size_t at = 0; at < state->whole->events.count; at++) {
        const device_event *event = &state->whole->events.at[at];
        uint32_t rank = is_confirmed(state, event->correlation, neighbours[at]) ? neighbours[at]
                                                                                : caller_of(state, event->correlation);
        if (rank >= SEVERAL)
            continue;
        uint32_t votes = ++map_row(state->arena, &ballots, &((claim){(uint32_t)event->device, rank}))->votes;
        __auto_type leader = map_row(state->arena, &state->devices, &event->device);
        leader->rank = votes > leader->votes ? rank : leader->rank;
        leader->votes = MAX(leader->votes, votes);
    }
    MAP(uint32_t) ranks = {0};
    EACH(each, &state->devices)
        map_intern(state->arena, &ranks, &each->rank);
    if (ranks.count < state->pids.count && state->devices.count)
        map_clear(&state->devices);
}

static uint32_t owner_of(const divider *state, link_id correlation, int32_t device, uint32_t neighbour)
{
    if (is_confirmed(state, correlation, neighbour))
        return neighbour;
    uint32_t owned = map_find(&state->devices, &device), caller = caller_of(state, correlation);
    if (owned != NONE)
        return state->devices.at[owned].rank;
    if (caller == SEVERAL && !state->is_end_to_end)
        fail(FAIL_INPUT,
             "%s: it mixes %zu processes, and nothing tells which of them launched each kernel; give the ranks' own "
             "files, or add each event's rank as args.rank when merging",
             state->whole->file, state->pids.count);
    return caller < SEVERAL ? caller : neighbour;
}

division divide_by_process(arena *owner, const event_set *file, const stretch_list *stretches)
{
    const trace *whole = file->trace;
    divider state = {.arena = owner, .whole = whole};
    if (stretches->count > 1)
        find_launching_processes(&state);
    if (state.pids.count < 2)
        return (division){0};
    division made =
        divide_by_stretch(owner, file, stretches, owners_of_stretches(&state, stretches), (uint32_t)state.pids.count);
    for (uint32_t rank = 0; rank < made.rank_count; rank++)
        made.stated_ranks[rank] = UNKNOWN;
    index_calls(&state, made.owners[ROWS_SPANS]);
    uint32_t *event_owners = made.owners[ROWS_EVENTS], *wait_owners = made.owners[ROWS_WAITS];
    find_device_owners(&state, event_owners);
    for (size_t at = 0; at < whole->events.count; at++)
        event_owners[at] =
            owner_of(&state, whole->events.at[at].correlation, whole->events.at[at].device, event_owners[at]);
    for (size_t at = 0; at < whole->waits.count; at++)
        wait_owners[at] = owner_of(&state, whole->waits.at[at].call, whole->waits.at[at].device, wait_owners[at]);
    return made;
}
