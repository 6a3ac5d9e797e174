/* Growing and emptying the index of a map. Each slot keeps its hash, so growing never reads the rows. */
#include "base/map.h"

#include <assert.h>

void hash_index_grow(arena *owner, hash_index *index, size_t rows)
{
    size_t size = MAX(index->size, 16);
    while (size < rows * 2)
        size *= 2;
    assert(!(size & (size - 1))); /* probes wrap around by masking */
    hash_slot *slots = memset(arena_resize(owner, NULL, size * sizeof *slots), 0, size * sizeof *slots);
    for (size_t old = 0; old < index->size; old++) {
        if (!index->slots[old].row_plus_one)
            continue;
        size_t at = index->slots[old].hash;
        while (slots[at & (size - 1)].row_plus_one)
            at++;
        slots[at & (size - 1)] = index->slots[old];
    }
    arena_release(owner, index->slots);
    *index = (hash_index){slots, size};
}

void hash_index_clear(hash_index *index)
{
    if (index->size)
        memset(index->slots, 0, index->size * sizeof *index->slots);
}
