/* Groups replayed events by their launch, and searches each distinct sequence of kernels once for its block. */
#include "link/blocks.h"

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

replay_list find_unlabelled_replays(arena *owner, const links *linked, const uint32_t *order)
{
    const trace *whole = linked->trace;
    name_id no_label = names_find(whole->names, slice_of(GRAPH_REPLAY));
    MAP(unlabelled_replay) replays = {0};
    MAP(struct {
        uint32_t launch;
        size_t events;
    }) sizes = {0};
    for (size_t i = 0; i < whole->events.count; i++) {
        const event_links *found = &linked->events[order[i]];
        if (!is_replayed(linked, order[i]))
            continue;
        map_row(owner, &sizes, &found->launch)->events++;
        if (found->op != no_label || event_capture(linked, order[i]) != NONE)
            continue;
        unlabelled_replay *one = map_row(owner, &replays, &found->launch);
        vec_push(owner, &one->events, order[i]);
    }
    replay_list listed = {0};
    names *sequences = names_new(owner);
    VEC(block_place) blocks = {0};
    u32_vec kernels = {0};
    EACH(one, &replays) {
        kernels.count = 0;
        EACH(event, &one->events)
            vec_push(owner, &kernels, whole->events.at[*event].name);
        one->graph = names_add(sequences, (slice){(const char *)kernels.at, kernels.count * sizeof(name_id)}) - 1;
        if (one->graph >= MOST_GRAPHS)
            continue;
        if (one->graph == blocks.count)
            vec_push(owner, &blocks, find_block(kernels.at, kernels.count));
        one->first = blocks.at[one->graph].first;
        one->length = blocks.at[one->graph].length;
        one->repeats = blocks.at[one->graph].repeats;
        one->is_layer = one->repeats > 1 && one->length > 1 &&
                        2 * one->length * one->repeats > sizes.at[map_find(&sizes, &one->launch)].events;
        vec_push(owner, &listed, *one);
    }
    return listed;
}

size_t block_number(const links *linked, const unlabelled_replay *replay, size_t place)
{
    if (!replay->is_layer || place < replay->first || place >= replay->first + replay->length * replay->repeats)
        return 0;
    size_t before = (place - replay->first) / replay->length;
    return linked->events[replay->events.at[place]].owner.phase == PHASE_BACKWARD ? replay->repeats - before
                                                                                  : before + 1;
}
