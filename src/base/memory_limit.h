/* Keeps the work of one question within a limit of memory, however large its trace.
 *
 * Once arenas hold a quarter of the limit, each further large block is *spilled*: it is a mapping of a nameless file in
 * TMPDIR. Code uses it like any memory, so no result can change. A watcher thread *evicts* all such pages whenever too
 * many are resident. The system then writes them out as it sees fit, and they come back when they are touched. Our
 * passes go through their arrays nearly in order, so that is cheap.
 *
 * A limit is in force on the thread that began it, and on the threads that run its jobs. */
#ifndef OPL_BASE_MEMORY_LIMIT_H
#define OPL_BASE_MEMORY_LIMIT_H

#include <stdbool.h>
#include <stddef.h>

/* What a thread needs for its buffers and the pages that it is working on, and what the program needs with two. */
enum { LIMIT_BYTES_PER_THREAD = 32 << 20, SMALLEST_MEMORY_LIMIT = 2 * LIMIT_BYTES_PER_THREAD };

typedef struct memory_limit memory_limit;

/* Does nothing for 0 bytes, or if a limit is in force already. */
void memory_limit_begin(size_t bytes);

/* Ends the limit that is in force, if there is one. Blocks that were spilled stay valid. */
void memory_limit_end(void);

/* The limit of this thread, or NULL. */
memory_limit *memory_limit_in_force(void);
void memory_limit_adopt(memory_limit *limit);

/* Counts bytes that arenas took in plain memory or, if negative, gave back. */
void memory_limit_count(ptrdiff_t bytes);

/* Fails if so many more bytes of plain memory would break the limit. */
void memory_limit_require(size_t bytes);

/* Whether a large block that takes so many more bytes must be spilled. */
bool memory_limit_must_spill(size_t bytes);

/* Evicts now if that is due. Busy threads call it between pieces of work, since they can keep the watcher waiting. */
void memory_limit_enforce(void);

/* For a long pass that is not cut into ranges. */
static inline void memory_limit_enforce_at(size_t row)
{
    enum { ROWS_BETWEEN_CHECKS = 1 << 13 };
    if (row % ROWS_BETWEEN_CHECKS == ROWS_BETWEEN_CHECKS - 1)
        memory_limit_enforce();
}

/* Zeroed pages of a new file. It fails if TMPDIR has no room for them. `dense` says that most will be written. */
void *spill_map(size_t bytes, bool dense);
void spill_unmap(void *pages, size_t bytes);

/* Has the pages of any mapped file evicted with the spilled ones, until they are forgotten. False without memory. */
bool evictable_add(void *pages, size_t bytes);
void evictable_forget(const void *pages);

#endif
