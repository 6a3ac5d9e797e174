/* A pool that stores each distinct text once and gives it a number. A trace repeats a few names millions of times,
 * so events hold these 4-byte ids, and comparing two names is comparing two integers.
 *
 * Id 0 is the empty text. An id means something only in its own pool. Ids depend on the order of reading, so nothing
 * that is shown may be ordered by them: use names_compare(). One thread adds at a time, at the cost of one hash of
 * the text. */
#ifndef OPL_BASE_NAMES_H
#define OPL_BASE_NAMES_H

#include <assert.h>

#include "base/map.h"
#include "base/slice.h"

typedef uint32_t name_id;

typedef struct {
    arena *arena;
    MAP(slice) texts;
} names;

names *names_new(arena *owner);

/* A pool with the same ids, which another thread may read while this one grows. It shares the texts. */
names *names_snapshot(arena *owner, const names *pool);

/* The id of the text, which is copied if it is new. */
name_id names_add(names *pool, slice bytes);

/* NONE if the text was never added. */
name_id names_find(const names *pool, slice bytes);

static inline slice name_slice(const names *pool, name_id id)
{
    assert(id < pool->texts.count);
    return pool->texts.at[id];
}

/* NUL-terminated, and valid as long as the pool's arena. */
static inline const char *name_text(const names *pool, name_id id)
{
    assert(id < pool->texts.count);
    return pool->texts.at[id].at;
}

static inline const char *name_or_null(const names *pool, name_id id)
{
    return id ? name_text(pool, id) : NULL;
}

static inline size_t names_count(const names *pool)
{
    return pool->texts.count;
}

static inline int names_compare(const names *pool, name_id a, name_id b)
{
    return a == b ? 0 : strcmp(name_text(pool, a), name_text(pool, b));
}

#endif
