/* The block of kernels that repeats inside a graph replay that has no labels: usually one layer. */
#ifndef OPL_LINK_BLOCKS_H
#define OPL_LINK_BLOCKS_H

#include "link/links.h"

typedef struct {
    uint32_t launch;
    uint32_t graph; /* Replays with the same kernels share it. It counts from 0. */
    u32_vec events;
    size_t first, length, repeats; /* The block, by its place among `events`. Without one, all of them once. */
    bool is_layer;                 /* The block is most of the replay, so its repeats are worth numbering. */
} unlabelled_replay;

typedef VEC(unlabelled_replay) replay_list;

/* `order` has the events of each device by time. Only the first few dozen distinct graphs are listed. */
replay_list find_unlabelled_replays(arena *owner, const links *linked, const uint32_t *order);

/* Which repeat, from 1, holds the event at this place; 0 if none does. A backward pass counts down. */
size_t block_number(const links *linked, const unlabelled_replay *replay, size_t place);

#define BLOCK_NAME_FORMAT "block %zu of %zu"

#endif
