/* An arena owns memory and other resources, such as open files, and gives them all back at once. So code needs no
 * clean-up of its own, and an error (base/fail.h) leaks nothing.
 *
 * A zeroed arena is empty and ready. One thread uses it at a time. Allocation never returns NULL: with no memory
 * left it calls fail(). A small allocation only moves a pointer, and cannot be freed by itself. */
#ifndef OPL_BASE_ARENA_H
#define OPL_BASE_ARENA_H

#include <stddef.h>

#include "base/fail.h"

typedef struct arena {
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
    char *unused;
    size_t unused_bytes, slab_count;
} arena;

/* Zeroed memory that lives as long as the arena. */
void *arena_alloc(arena *owner, size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(owner, type) ((type *)arena_alloc(owner, 1, sizeof(type)))
#define NEW_ARRAY(owner, type, count) ((type *)arena_alloc(owner, count, sizeof(type)))

/* Makes or resizes a block, which may move. `block` is NULL or came from this function. New bytes are not zeroed. */
void *arena_resize(arena *owner, void *block, size_t bytes) __attribute__((returns_nonnull));

/* A block of which little will be touched, so that huge pages would waste memory. Not zeroed. */
void *arena_alloc_sparse(arena *owner, size_t bytes);

/* Frees, ahead of the rest, a block from arena_resize() or arena_alloc_sparse(). It takes NULL too. */
void arena_release(arena *owner, void *block);

/* Calls release(resource) when the arena is cleared, newest first. Register a holder before filling it, so that a
 * failure in between loses nothing. */
void arena_defer(arena *owner, void (*release)(void *), void *resource);

/* An arena that can be cleared alone, and at the latest with its parent. */
arena *arena_child(arena *parent);

/* Gives everything back and leaves the arena ready for use. */
void arena_clear(arena *owner);

/* Both give text that ends in a NUL. */
char *arena_copy(arena *owner, const char *bytes, size_t length);
char *arena_printf(arena *owner, const char *format, ...) PRINTF_LIKE(2);

#endif
