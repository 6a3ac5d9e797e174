/* Matches collectives across processes. Ranks ask for a group's collectives in one order, so the n-th of a step on one
 * rank is the n-th of that step on the others. A send and its receive are matched within their pair of ranks. Where
 * ranks disagree on how many there are or on their types, none of that step's is matched, and the durations stand. */
#include <math.h>

#include "graph/replay.h"
#include "link/collective_call.h"

/* The collectives that one group makes in one step. */
typedef struct {
    int64_t step;
    transfer_ends ends; /* Of sends; 0 otherwise. */
    name_id group, members;
    uint32_t capture; /* How many earlier members have this rank and step, as when a job was profiled twice. */
    uint32_t is_transfer;
} series_of_step;

typedef struct {
    series_of_step key;
    uint32_t last_member, attendants;
    uint32_t length, place;             /* The first attendant's count, and how far the latest has come. */
    uint64_t signature, last_signature; /* Of the order of types, likewise. */
    uint32_t first_meeting;
    bool disagrees;
} series_state;

typedef struct {
    replay *model;
    arena *scratch;
    MAP(series_state) series;
    MAP(int64_t) ranks;
    MAP(struct capture_count {
        struct rank_step {
            int64_t rank, step;
        } key;
        uint32_t count;
    }) captures;
    VEC(struct attendance { uint32_t member, collective, series, place; }) attendances;
} matcher;

/* The other end of a transfer. A job of two ranks leaves no doubt. */
static int64_t find_partner(const matcher *state, int64_t rank, const graph_collective *transfer)
{
    if (transfer->partner >= 0)
        return transfer->partner;
    return state->ranks.count == 2 ? state->ranks.at[state->ranks.at[0] == rank] : UNKNOWN;
}

static void close_attendant(series_state *series)
{
    if (series->attendants == 1) {
        series->length = series->place;
        series->signature = series->last_signature;
    }
    series->disagrees |= series->place != series->length || series->last_signature != series->signature;
    series->last_signature = series->place = 0;
}

static void attend(matcher *state, uint32_t member, uint32_t row, series_of_step key)
{
    const replay_member *who = &state->model->members.at[member];
    const graph_collective *each = &who->graph->collectives.at[row];
    key.group = each->group;
    key.members = each->members;
    if ((key.is_transfer = each->type == COLLECTIVE_SEND_RECV)) {
        key.ends = ends_of_transfer(who->rank, find_partner(state, who->rank, each), each->direction);
        if (key.ends.from_rank == UNKNOWN)
            return;
    }
    uint32_t at = map_intern(state->scratch, &state->series, &key);
    series_state *series = &state->series.at[at];
    if (!series->attendants || series->last_member != member) {
        if (series->attendants)
            close_attendant(series);
        series->attendants++;
        series->last_member = member;
    }
    series->last_signature = series->last_signature * COLLECTIVE_COUNT + each->type + series->last_signature / 2;
    vec_push(state->scratch, &state->attendances, (struct attendance){member, row, at, series->place});
    series->place++;
}

static void list_attendances(matcher *state, uint32_t member)
{
    const replay_member *who = &state->model->members.at[member];
    const graph *whole = who->graph;
    uint32_t row = 0;
    EACH(step, &whole->steps) {
        while (row < whole->collectives.count && whole->collectives.at[row].node < step->first_node)
            row++;
        if (row == whole->collectives.count || whole->collectives.at[row].node >= step->end_node)
            continue;
        series_of_step key = {.step = step->number};
        key.capture =
            map_row(state->scratch, &state->captures, &((struct rank_step){who->rank, step->number}))->count++;
        for (; row < whole->collectives.count && whole->collectives.at[row].node < step->end_node; row++)
            attend(state, member, row, key);
    }
}

/* A posted send shows no transfer, and a receive's time may be mostly a wait. Behind a slow stage they all are, so
 * the job's shortest stands for the transfer. The longest between two ranks is the one that surely ended with its send.
 */
static void settle_one_way(meeting *meetings, size_t count, float shortest_ns)
{
    float longest_ns = 0;
    for (meeting *each = meetings; each < meetings + count; each++) {
        each->transfer_ns = isinf(each->transfer_ns) ? 0 : each->transfer_ns;
        longest_ns = fmaxf(longest_ns, each->transfer_ns);
    }
    for (meeting *each = meetings; each < meetings + count; each++) {
        each->ends_as_one = !each->is_one_way || each->transfer_ns == longest_ns;
        each->transfer_ns = each->is_one_way ? fminf(shortest_ns, each->transfer_ns) : each->transfer_ns;
    }
}

void match_meetings(replay *model)
{
    matcher state = {.model = model, .scratch = arena_child(model->arena)};
    EACH(member, &model->members)
        map_intern(state.scratch, &state.ranks, &member->rank);
    for (uint32_t member = 0; member < model->members.count; member++)
        list_attendances(&state, member);
    EACH(series, &state.series) {
        close_attendant(series);
        series->disagrees |= series->attendants < 2;
        series->first_meeting = (uint32_t)model->meetings.count;
        for (uint32_t place = 0; !series->disagrees && place < series->length; place++)
            vec_push(model->arena, &model->meetings, (meeting){INFINITY, series->attendants, false, true});
    }
    float shortest_ns = INFINITY;
    EACH(each, &state.attendances) {
        const series_state *series = &state.series.at[each->series];
        if (series->disagrees)
            continue;
        const graph *whole = model->members.at[each->member].graph;
        meeting *met = &model->meetings.at[series->first_meeting + each->place];
        const graph_collective *own = &whole->collectives.at[each->collective];
        if (is_posted_send(whole, own))
            met->is_one_way = true;
        else
            met->transfer_ns = fminf(met->transfer_ns, whole->nodes.at[own->node].event.duration_ns);
        shortest_ns = own->direction == TRANSFER_RECEIVE ? fminf(shortest_ns, met->transfer_ns) : shortest_ns;
        model->meeting_of[each->member][each->collective] = series->first_meeting + each->place;
    }
    EACH(series, &state.series)
        if (!series->disagrees)
            settle_one_way(model->meetings.at + series->first_meeting, series->length, shortest_ns);
    arena_clear(state.scratch);
}
