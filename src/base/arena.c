/* An arena is a doubly linked list of blocks, so that any one can be resized or freed in constant time. Small
 * allocations are cut from shared blocks, called slabs. One over a quarter of a slab gets a block of its own, which
 * bounds what is wasted at a slab's end. */
#include "base/arena.h"

#include <assert.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/huge_pages.h"
#include "base/memory_limit.h"
#include "base/system.h"

enum { SLAB_BYTES = 32 << 10, ALIGNMENT = 16, HUGE_PAGE = 2 << 20, LARGE_BYTES = 1 << 20 };

/* Getting and freeing this much in small pages takes longer than clearing a huge one. */
enum { WORTH_A_HUGE_PAGE = 256 << 10 };

enum { SMALL_SLABS = 64, LARGE_SLAB_BYTES = 4 << 20 };

/* Large blocks bypass malloc: they go back to the system when freed, grow without copying, and can use huge pages,
 * which saves most of the page faults of a large trace. AddressSanitizer sees only what malloc gives. */
#if defined(__SANITIZE_ADDRESS__) || defined(OPL_PLAIN_MALLOC)
#define MAPPED_FROM (SIZE_MAX / 2)
#else
#define MAPPED_FROM ((size_t)LARGE_BYTES)
#endif

/* The header just before the bytes that the caller sees. `mapped_bytes` is 0 if the block came from malloc. */
typedef struct arena_block {
    struct arena_block *newer, *older;
    size_t bytes;
    size_t mapped_bytes : 63, is_spilled : 1;
} arena_block;
static_assert(sizeof(arena_block) % ALIGNMENT == 0, "the bytes after a header must stay aligned");

typedef struct arena_cleanup {
    void (*release)(void *);
    void *resource;
    struct arena_cleanup *older;
} arena_cleanup;

static void link_block(arena *owner, arena_block *block)
{
    block->newer = NULL;
    block->older = owner->blocks;
    if (block->older)
        block->older->newer = block;
    owner->blocks = block;
}

static void unlink_block(arena *owner, const arena_block *block)
{
    assert(block->newer || owner->blocks == block); /* else the block is another arena's */
    if (block->newer)
        block->newer->older = block->older;
    else
        owner->blocks = block->older;
    if (block->older)
        block->older->newer = block->newer;
}

/* What counts against a limit of memory. */
static ptrdiff_t plain_bytes(const arena_block *block)
{
    return block && !block->is_spilled ? (ptrdiff_t)block->bytes : 0;
}

static void free_block(arena_block *block)
{
    memory_limit_count(-plain_bytes(block));
    if (block->is_spilled)
        spill_unmap(block, block->mapped_bytes);
    else if (block->mapped_bytes)
        munmap(block, block->mapped_bytes);
    else
        free(block);
}

static void *spill_block(arena *owner, arena_block *old, size_t bytes, bool dense)
{
    arena_block *block = spill_map(sizeof *block + bytes, dense);
    *block = (arena_block){.bytes = bytes, .mapped_bytes = sizeof *block + bytes, .is_spilled = true};
    link_block(owner, block);
    if (!old)
        return block + 1;
    for (size_t done = 0, kept = old->bytes < bytes ? old->bytes : bytes; done < kept; done += HUGE_PAGE) {
        memcpy((char *)(block + 1) + done, (char *)(old + 1) + done, kept - done < HUGE_PAGE ? kept - done : HUGE_PAGE);
        memory_limit_enforce();
    }
    arena_release(owner, old + 1);
    return block + 1;
}

/* `dense` says that most of the block will be written, so huge pages pay. Returns NULL, with `old` untouched, when
 * there is no memory. */
static arena_block *map_block(arena_block *old, size_t bytes, bool dense)
{
    size_t mapped = (sizeof *old + bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    bool grows = old && old->mapped_bytes;
    arena_block *block = grows ? system_remap(old, old->mapped_bytes, mapped) : system_map(mapped);
    if (!block)
        return NULL;
    if (dense && sizeof *old + bytes >= HUGE_PAGE)
        system_prefer_huge_pages(block, mapped);
    /* Whole huge pages were asked for so that the kernel aligns the block. What is not needed of the last goes back. */
    if (!old) {
        size_t page = (size_t)sysconf(_SC_PAGESIZE), needed = (sizeof *old + bytes + page - 1) / page * page;
        if (needed < mapped && !munmap((char *)block + needed, mapped - needed))
            mapped = needed;
    }
    if (old && !grows) {
        memcpy(block + 1, old + 1, old->bytes);
        free(old);
    }
    block->mapped_bytes = mapped;
    return block;
}

static void *resize_block(arena *owner, void *block, size_t bytes, bool dense)
{
    arena_block *old = block ? (arena_block *)block - 1 : NULL, *fresh;
    if (bytes >= SIZE_MAX / 2)
        fail_out_of_memory();
    ptrdiff_t growth = (ptrdiff_t)bytes - plain_bytes(old);
    if ((old && old->is_spilled) || (bytes >= LARGE_BYTES && growth > 0 && memory_limit_must_spill((size_t)growth)))
        return spill_block(owner, old, bytes, dense);
    if (growth > 0)
        memory_limit_require((size_t)growth);
    if (old)
        unlink_block(owner, old);
    if (bytes >= MAPPED_FROM || (old && old->mapped_bytes))
        fresh = map_block(old, bytes, dense);
    else if ((fresh = realloc(old, sizeof *fresh + bytes)))
        fresh->mapped_bytes = 0;
    if (!fresh) {
        if (old)
            link_block(owner, old);
        fail_out_of_memory();
    }
    fresh->bytes = bytes;
    fresh->is_spilled = false;
    memory_limit_count(growth);
    link_block(owner, fresh);
    return fresh + 1;
}

void *arena_resize(arena *owner, void *block, size_t bytes)
{
    return resize_block(owner, block, bytes, true);
}

void *arena_alloc_sparse(arena *owner, size_t bytes)
{
    return resize_block(owner, NULL, bytes, false);
}

size_t in_huge_pages(size_t bytes)
{
    size_t header = sizeof(arena_block);
    return bytes < WORTH_A_HUGE_PAGE ? bytes : (header + bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE - header;
}

void arena_release(arena *owner, void *block)
{
    if (!block)
        return;
    unlink_block(owner, (arena_block *)block - 1);
    free_block((arena_block *)block - 1);
}

void *arena_alloc(arena *owner, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        fail_out_of_memory();
    if (bytes > SLAB_BYTES / 4) {
        void *block = arena_resize(owner, NULL, bytes);
        bool is_zero = ((arena_block *)block - 1)->mapped_bytes;
        return is_zero ? block : memset(block, 0, bytes);
    }
    bytes = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    if (bytes > owner->unused_bytes) {
        /* Only large blocks are spilled, and an arena may hold millions of names. */
        size_t slab_bytes = owner->slab_count < SMALL_SLABS ? SLAB_BYTES : LARGE_SLAB_BYTES;
        owner->unused = arena_alloc_sparse(owner, slab_bytes);
        owner->unused_bytes = slab_bytes;
        owner->slab_count++;
    }
    assert(bytes <= owner->unused_bytes && (uintptr_t)owner->unused % sizeof(void *) == 0);
    owner->unused += bytes;
    owner->unused_bytes -= bytes;
    return memset(owner->unused - bytes, 0, bytes);
}

void arena_defer(arena *owner, void (*release)(void *), void *resource)
{
    arena_cleanup *cleanup = NEW(owner, arena_cleanup);
    *cleanup = (arena_cleanup){release, resource, owner->cleanups};
    owner->cleanups = cleanup;
}

static void clear_child(void *child)
{
    arena_clear(child);
}

arena *arena_child(arena *parent)
{
    arena *child = NEW(parent, arena);
    arena_defer(parent, clear_child, child);
    return child;
}

void arena_clear(arena *owner)
{
    for (const arena_cleanup *cleanup = owner->cleanups; cleanup; cleanup = cleanup->older)
        cleanup->release(cleanup->resource);
    for (arena_block *block = owner->blocks, *older; block; block = older) {
        older = block->older;
        free_block(block);
    }
    *owner = (arena){0};
}

char *arena_copy(arena *owner, const char *bytes, size_t length)
{
    char *copy = arena_alloc(owner, length + 1, 1);
    return length ? memcpy(copy, bytes, length) : copy;
}

char *arena_printf(arena *owner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = length < 0 ? 1 : (size_t)length + 1;
    char *printed = arena_alloc(owner, size, 1);
    va_start(arguments, format);
    vsnprintf(printed, size, format, arguments);
    va_end(arguments);
    return printed;
}
