/* Each spilled block has a file of its own, whose descriptor is closed once it is mapped. So its room on the disk comes
 * back when the block is freed or the process dies, and nothing can be left behind. */
#include "base/memory_limit.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/system.h"

enum {
    /* A thread brings in a few megabytes in this time, which is well within its share of the limit. */
    WATCH_EVERY_NS = 500000,
    /* The code, the stacks, the buffers of libraries, and room for spilled pages to be worked on. */
    RESERVED_BYTES = 24 << 20,
};

struct memory_limit {
    size_t bytes;
    size_t resident_before; /* A program that uses the library has memory of its own, which does not count. */
    atomic_ptrdiff_t held;
    atomic_bool has_ended;
    pthread_t watcher;
};

typedef struct evictable {
    void *pages;
    size_t bytes;
    struct evictable *next;
} evictable;

static _Thread_local memory_limit *in_force;

/* A block can outlive its question, so there is one list for the process. Evicting never harms another's pages. */
static evictable *evictables;
static pthread_mutex_t evictables_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t held_bytes(const memory_limit *limit)
{
    ptrdiff_t held = atomic_load_explicit(&limit->held, memory_order_relaxed);
    return held > 0 ? (size_t)held : 0;
}

/* Pages keep coming in until the watcher has its turn, so they may take only a quarter of the room that is left. */
static bool is_eviction_due(const memory_limit *limit)
{
    size_t resident = system_resident_bytes(), held = held_bytes(limit);
    return !resident || held >= limit->bytes || resident > limit->resident_before + held + (limit->bytes - held) / 4;
}

static void evict_if_due(const memory_limit *limit)
{
    pthread_mutex_lock(&evictables_lock);
    if (evictables && is_eviction_due(limit))
        for (const evictable *each = evictables; each; each = each->next)
            system_evict(each->pages, each->bytes);
    pthread_mutex_unlock(&evictables_lock);
}

static void *watch(void *context)
{
    const memory_limit *limit = context;
    while (!atomic_load(&limit->has_ended)) {
        evict_if_due(limit);
        nanosleep(&(struct timespec){.tv_nsec = WATCH_EVERY_NS}, NULL);
    }
    return NULL;
}

void memory_limit_begin(size_t bytes)
{
    if (!bytes || in_force)
        return;
    assert(bytes >= SMALLEST_MEMORY_LIMIT);
    memory_limit *limit = calloc(1, sizeof *limit);
    if (!limit)
        fail_out_of_memory();
    limit->bytes = bytes;
    limit->resident_before = system_resident_bytes();
    int error = pthread_create(&limit->watcher, NULL, watch, limit);
    if (error) {
        free(limit);
        fail(FAIL_MEMORY, "--max-memory needs a thread, and none can be started: %s; raise `ulimit -u`",
             errno_text(error));
    }
    in_force = limit;
}

void memory_limit_end(void)
{
    if (!in_force)
        return;
    atomic_store(&in_force->has_ended, true);
    pthread_join(in_force->watcher, NULL);
    free(in_force);
    in_force = NULL;
}

memory_limit *memory_limit_in_force(void)
{
    return in_force;
}

void memory_limit_adopt(memory_limit *limit)
{
    in_force = limit;
}

void memory_limit_count(ptrdiff_t bytes)
{
    if (in_force)
        atomic_fetch_add_explicit(&in_force->held, bytes, memory_order_relaxed);
}

void memory_limit_require(size_t bytes)
{
    if (in_force && held_bytes(in_force) + bytes > in_force->bytes - RESERVED_BYTES)
        fail(FAIL_MEMORY,
             "--max-memory %zuM is too little: this needs more than that in small pieces, which cannot be spilled; "
             "raise it, or give fewer files",
             in_force->bytes >> 20);
}

bool memory_limit_must_spill(size_t bytes)
{
    return in_force && held_bytes(in_force) + bytes > in_force->bytes / 4;
}

void memory_limit_enforce(void)
{
    if (in_force)
        evict_if_due(in_force);
}

bool evictable_add(void *pages, size_t bytes)
{
    evictable *added = malloc(sizeof *added);
    if (!added)
        return false;
    pthread_mutex_lock(&evictables_lock);
    *added = (evictable){pages, bytes, evictables};
    evictables = added;
    pthread_mutex_unlock(&evictables_lock);
    return true;
}

void evictable_forget(const void *pages)
{
    pthread_mutex_lock(&evictables_lock);
    evictable **link = &evictables;
    while (*link && (*link)->pages != pages)
        link = &(*link)->next;
    evictable *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&evictables_lock);
    free(found);
}

/* Linux caches a file in pieces as large as the writes that made it, and one touch maps a whole piece. With its own
 * choice of up to 2 MB, a search across an array would bring all of it in before the watcher could act. */
static int write_zeros(int fd, size_t bytes)
{
    static char zeros[64 << 10];
    while (bytes) {
        ssize_t written = write(fd, zeros, bytes < sizeof zeros ? bytes : sizeof zeros);
        if (written < 0 && errno != EINTR)
            return errno;
        bytes -= written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

/* Returns 0 or an errno. A write to a mapped page that finds the disk full would end the process with a signal, as
 * would a file over `ulimit -f`. So the room is taken first. */
static int take_room(int fd, size_t bytes, bool dense)
{
    struct rlimit largest;
    if (!getrlimit(RLIMIT_FSIZE, &largest) && bytes > largest.rlim_cur)
        return EFBIG;
    return !dense && system_allocate_file(fd, bytes) ? 0 : write_zeros(fd, bytes);
}

void *spill_map(size_t bytes, bool dense)
{
    int fd = system_open_temporary(), error = fd < 0 ? errno : take_room(fd, bytes, dense);
    void *pages = error ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    error = pages == MAP_FAILED && !error ? errno : error;
    if (fd >= 0)
        close(fd);
    if (!error && !evictable_add(pages, bytes)) {
        munmap(pages, bytes);
        error = ENOMEM;
    }
    if (error == ENOMEM)
        fail_out_of_memory();
    if (error)
        fail(FAIL_MEMORY,
             "%s: what does not fit in --max-memory cannot be kept there: %s; set TMPDIR to a folder on a disk with "
             "room, or raise the limit",
             system_temporary_folder(), errno_text(error));
    if (!dense)
        posix_madvise(pages, bytes, POSIX_MADV_RANDOM); /* Reading ahead would make large pieces too. */
    return pages;
}

void spill_unmap(void *pages, size_t bytes)
{
    evictable_forget(pages);
    munmap(pages, bytes);
}
