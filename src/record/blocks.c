/* The pool of blocks in which records wait for the writer. Its size is bounded: when it runs out, spans are dropped
 * and counted, and the program never waits. Its memory is kept for later captures. */
#include <assert.h>
#include <sys/mman.h>

#include "record/recorder.h"

enum { SLAB_BYTES = 4 << 20, WAKE_WRITER_EVERY = 32 };

static block *spare;
static char *slab;
static size_t slab_left, in_use, most_in_use, taken;
static atomic_bool is_exhausted;

static block *carve_block(void)
{
    if (!slab_left) {
        void *mapped = mmap(NULL, SLAB_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapped == MAP_FAILED)
            return NULL;
        /* A fault on every small page would double the cost of a span. */
        madvise(mapped, SLAB_BYTES, MADV_HUGEPAGE);
        slab = mapped;
        slab_left = SLAB_BYTES;
    }
    assert(slab_left >= sizeof(block) && "a slab holds a whole number of blocks");
    slab_left -= sizeof(block);
    return (block *)(slab + slab_left);
}

block *take_block(void)
{
    block *fresh = in_use >= most_in_use ? NULL : spare ? spare : carve_block();
    if (!fresh || ++taken % WAKE_WRITER_EVERY == 0 || in_use * 2 > most_in_use)
        pthread_cond_signal(&recorder.writer_wanted);
    is_exhausted = !fresh;
    if (!fresh)
        return NULL;
    if (fresh == spare)
        spare = fresh->next;
    in_use++;
    fresh->next = NULL;
    fresh->used = 0;
    return fresh;
}

void give_block_back(block *spent)
{
    spent->next = spare;
    spare = spent;
    in_use--;
    is_exhausted = false;
}

void limit_blocks(size_t bytes)
{
    /* Each thread keeps the block that it is in, so that one does not count. */
    most_in_use = bytes / sizeof(block) + 1;
    for (const thread_log *log = recorder.logs; log; log = log->next)
        most_in_use++;
    is_exhausted = false;
}

void forget_blocks(void)
{
    in_use = 0;
}

bool blocks_are_plenty(void)
{
    return in_use < most_in_use;
}

bool blocks_may_be_left(void)
{
    return !atomic_load_explicit(&is_exhausted, memory_order_relaxed);
}
