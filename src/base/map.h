/* A hash map that is also a vector (base/vec.h): rows stay in the order in which they were added, and are never
 * removed one by one. A zeroed map is empty and ready.
 *
 * Each row begins with its key. Keys are compared as bytes, so they must have no padding. Finding or adding a row
 * takes constant time on average. The index is kept at most half full, which costs 16 to 32 bytes a row. */
#ifndef OPL_BASE_MAP_H
#define OPL_BASE_MAP_H

#include <assert.h>

#include "base/hash.h"
#include "base/vec.h"

typedef struct {
    uint32_t hash, row_plus_one; /* 0 marks an empty slot, and subtracting 1 then gives NONE */
} hash_slot;

typedef struct {
    hash_slot *slots;
    size_t size; /* zero or a power of two */
} hash_index;

#define MAP(...)                                                                                                       \
    struct {                                                                                                           \
        __typeof__(__VA_ARGS__) *at;                                                                                   \
        size_t count, capacity;                                                                                        \
        hash_index index;                                                                                              \
    }

/* Makes the index large enough for that many rows in all. */
void hash_index_grow(arena *owner, hash_index *index, size_t rows);

static inline void hash_index_reserve(arena *owner, hash_index *index, size_t rows)
{
    if (rows * 2 > index->size)
        hash_index_grow(owner, index, rows);
}

/* The slot that holds the key, or the empty one where it belongs. */
ALWAYS_INLINE hash_slot *map_probe(const hash_index *index, const void *rows, size_t row_size, const void *key,
                                   size_t key_size, uint32_t hash)
{
    assert(index->size && key_size <= row_size);
    for (size_t at = hash;; at++) {
        hash_slot *slot = &index->slots[at & (index->size - 1)];
        if (!slot->row_plus_one ||
            (slot->hash == hash && !memcmp((const char *)rows + (slot->row_plus_one - 1) * row_size, key, key_size)))
            return slot;
    }
}

ALWAYS_INLINE uint32_t map_find_row(const hash_index *index, const void *rows, size_t row_size, const void *key,
                                    size_t key_size)
{
    if (!index->size || !rows)
        return NONE;
    return map_probe(index, rows, row_size, key, key_size, hash_bytes(key, key_size))->row_plus_one - 1;
}

ALWAYS_INLINE uint32_t map_intern_row(arena *owner, hash_index *index, void *rows, size_t *count, size_t row_size,
                                      const void *key, size_t key_size)
{
    hash_index_reserve(owner, index, *count + 1);
    uint32_t hash = hash_bytes(key, key_size);
    hash_slot *slot = map_probe(index, rows, row_size, key, key_size, hash);
    if (!slot->row_plus_one) {
        char *row = (char *)rows + *count * row_size;
        memcpy(row, key, key_size);
        memset(row + key_size, 0, row_size - key_size);
        *slot = (hash_slot){hash, (uint32_t)++ * count};
    }
    return slot->row_plus_one - 1;
}

/* The number of the row with this key, or NONE. */
#define map_find(m, key) map_find_row(&(m)->index, (m)->at, sizeof *(m)->at, key, sizeof *(key))

/* The number of the row with this key, which is added, zeroed beyond the key, if it is new. */
#define map_intern(owner, m, key)                                                                                      \
    (vec_reserve(owner, m, 1),                                                                                         \
     map_intern_row(owner, &(m)->index, (m)->at, &(m)->count, sizeof *(m)->at, key, sizeof *(key)))

/* The same row as a pointer, valid until the next row is added. */
#define map_row(owner, m, key)                                                                                         \
    (vec_reserve(owner, m, 1),                                                                                         \
     (m)->at + map_intern_row(owner, &(m)->index, (m)->at, &(m)->count, sizeof *(m)->at, key, sizeof *(key)))

void hash_index_clear(hash_index *index);
#define map_clear(m) ((m)->count = 0, hash_index_clear(&(m)->index))

#endif
