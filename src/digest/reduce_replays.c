/* The block of kernels that repeats inside each graph replay that has no labels: usually one layer. */
#include "base/number.h"
#include "digest/reducer.h"

enum { LONGEST_BLOCK = 2048, MOST_GRAPHS = 64 };

typedef struct {
    size_t first, length, repeats;
} block_place;

/* The stretch of whole repeats that covers most, with the shortest block among equals; else all of it, once. */
static block_place find_block(const name_id *kernels, size_t count)
{
    block_place best = {0, count, 1};
    for (size_t length = 1, covered = 0; length <= MIN(count / 2, LONGEST_BLOCK); length++) {
        for (size_t at = 0, matching = 0; at + length < count; at++) {
            matching = kernels[at] == kernels[at + length] ? matching + 1 : 0;
            if (matching && matching % length == 0 && matching + length > covered) {
                best = (block_place){at + 1 - matching, length, matching / length + 1};
                covered = matching + length;
            }
        }
    }
    return best;
}

typedef struct {
    block_place place;
    size_t first_row;
} known_graph;

void reduce_replays(reducer *state)
{
    const trace *whole = state->trace;
    MAP(struct replay {
        uint32_t launch;
        u32_vec events, kernels;
    }) replays = {0};
    for (size_t i = 0; i < whole->events.count; i++) {
        uint32_t at = state->ledger->order[i];
        if (!is_replayed(state->links, at) || state->links->events[at].owner.evidence == EVIDENCE_INFERRED)
            continue;
        struct replay *one = map_row(state->arena, &replays, &state->links->events[at].launch);
        vec_push(state->arena, &one->events, at);
        vec_push(state->arena, &one->kernels, whole->events.at[at].name);
    }
    digest *out = &state->out->digest;
    names *sequences = names_new(state->arena);
    VEC(known_graph) graphs = {0};
    EACH(one, &replays) {
        size_t number =
            names_add(sequences, (slice){(const char *)one->kernels.at, one->kernels.count * sizeof(name_id)}) - 1;
        if (number >= MOST_GRAPHS)
            continue;
        if (number == graphs.count) {
            known_graph added = {find_block(one->kernels.at, one->kernels.count), out->replay_blocks.count};
            vec_push(state->arena, &graphs, added);
            for (size_t at = 0; at < added.place.length; at++)
                vec_push(state->arena, &out->replay_blocks,
                         (replay_kernel){.graph = (uint32_t)number,
                                         .position = (uint32_t)at,
                                         .name = one->kernels.at[added.place.first + at],
                                         .repeats = (uint32_t)added.place.repeats});
        }
        const known_graph *known = &graphs.at[number];
        for (size_t at = 0; at < known->place.length * known->place.repeats; at++) {
            const device_event *event = &whole->events.at[one->events.at[known->place.first + at]];
            replay_kernel *row = &out->replay_blocks.at[known->first_row + at % known->place.length];
            row->device_ns = add_capped(row->device_ns, event->end_ns - event->start_ns);
            row->replays += at < known->place.length;
        }
    }
}
