/* The pool is a map whose rows point to their texts. It has its own probe, because map.h would compare the pointers
 * and not the texts. */
#include "base/names.h"

#include <assert.h>

ALWAYS_INLINE hash_slot *probe(const names *pool, slice bytes, uint32_t hash)
{
    const hash_index *index = &pool->texts.index;
    assert(index->size && bytes.length); /* the empty text is row 0, which is not in the index */
    for (size_t at = hash;; at++) {
        hash_slot *slot = &index->slots[at & (index->size - 1)];
        if (!slot->row_plus_one)
            return slot;
        if (slot->hash != hash)
            continue;
        slice held = pool->texts.at[slot->row_plus_one - 1];
        if (held.length == bytes.length && same_bytes(held.at, bytes.at, bytes.length))
            return slot;
    }
}

names *names_new(arena *owner)
{
    names *pool = NEW(owner, names);
    pool->arena = owner;
    vec_push(owner, &pool->texts, slice_of(""));
    hash_index_reserve(owner, &pool->texts.index, 64);
    return pool;
}

names *names_snapshot(arena *owner, const names *pool)
{
    names *copy = NEW(owner, names);
    copy->arena = owner;
    vec_append(owner, &copy->texts, pool->texts.at, pool->texts.count);
    size_t index_bytes = pool->texts.index.size * sizeof(hash_slot);
    copy->texts.index = pool->texts.index;
    copy->texts.index.slots = memcpy(arena_resize(owner, NULL, index_bytes), pool->texts.index.slots, index_bytes);
    return copy;
}

name_id names_add(names *pool, slice bytes)
{
    if (!bytes.length)
        return 0;
    hash_index_reserve(pool->arena, &pool->texts.index, pool->texts.count + 1);
    uint32_t hash = hash_bytes(bytes.at, bytes.length);
    hash_slot *slot = probe(pool, bytes, hash);
    if (!slot->row_plus_one) {
        slice copy = {arena_copy(pool->arena, bytes.at, bytes.length), bytes.length};
        vec_push(pool->arena, &pool->texts, copy);
        *slot = (hash_slot){hash, (uint32_t)pool->texts.count};
    }
    return slot->row_plus_one - 1;
}

name_id names_find(const names *pool, slice bytes)
{
    return bytes.length ? probe(pool, bytes, hash_bytes(bytes.at, bytes.length))->row_plus_one - 1 : 0;
}
