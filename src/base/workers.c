/* Threads take the next job from one atomic counter. Jobs therefore start in order, and every job before a failed
 * one runs to its end. That is why the failure that is reported does not depend on the number of threads. */
#include "base/workers.h"

#include <assert.h>
#include <stdatomic.h>

#include "base/memory_limit.h"
#include "base/system.h"
#include "base/vec.h"

enum { MOST_BY_DEFAULT = 16, STACK_BYTES = 1 << 20 };

typedef struct {
    void (*job)(void *, size_t);
    void *context;
    size_t count;
    size_t threads;
    unsigned allowed;
    memory_limit *limit;
    atomic_size_t next;
    pthread_mutex_t lock;
    size_t failed_at;
    failure first_failure;
} job_queue;

typedef struct {
    job_queue *queue;
    size_t index;
} job_call;

/* One of the threads of a queue. The caller's is number 1. */
typedef struct {
    job_queue *queue;
    size_t number;
} worker;

static _Thread_local unsigned allowed = 1;

unsigned allow_threads(unsigned threads)
{
    unsigned before = allowed;
    allowed = threads;
    return before;
}

unsigned allowed_threads(void)
{
    return allowed;
}

unsigned default_thread_count(void)
{
    unsigned count = system_processor_count();
    return count && count < MOST_BY_DEFAULT ? count : MOST_BY_DEFAULT;
}

static void call_job(void *context)
{
    const job_call *call = context;
    call->queue->job(call->queue->context, call->index);
}

static void take_jobs(job_queue *queue)
{
    memory_limit_adopt(queue->limit);
    for (size_t index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;) {
        allowed = queue->allowed;
        memory_limit_enforce();
        failure caught;
        if (attempt(call_job, &(job_call){queue, index}, &caught))
            continue;
        atomic_store(&queue->next, queue->count);
        pthread_mutex_lock(&queue->lock);
        if (index < queue->failed_at) {
            queue->failed_at = index;
            queue->first_failure = caught;
        }
        pthread_mutex_unlock(&queue->lock);
    }
}

/* Each thread starts two more, since starting them all from one would take as long as a short pass. */
static void *work(void *context)
{
    const worker *self = context;
    job_queue *queue = self->queue;
    worker helpers[] = {{queue, 2 * self->number}, {queue, 2 * self->number + 1}};
    pthread_t threads[COUNT_OF(helpers)];
    size_t started = 0;
    pthread_attr_t small_stack;
    if (helpers[0].number <= queue->threads && atomic_load(&queue->next) < queue->count &&
        !pthread_attr_init(&small_stack)) {
        pthread_attr_setstacksize(&small_stack, STACK_BYTES);
        /* A thread that cannot start only makes the work slower. */
        while (started < COUNT_OF(helpers) && helpers[started].number <= queue->threads &&
               !pthread_create(&threads[started], &small_stack, work, &helpers[started]))
            started++;
        pthread_attr_destroy(&small_stack);
    }
    take_jobs(queue);
    while (started)
        pthread_join(threads[--started], NULL);
    return NULL;
}

void run_jobs(unsigned threads, size_t count, void (*job)(void *, size_t), void *context)
{
    job_queue queue = {.job = job,
                       .context = context,
                       .count = count,
                       .threads = MIN(MIN(threads, count), MAX_THREADS),
                       .allowed = allowed,
                       .limit = memory_limit_in_force(),
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .failed_at = count};
    work(&(worker){&queue, 1});
    allowed = queue.allowed;
    assert(atomic_load(&queue.next) >= count);
    if (queue.failed_at < count)
        fail_again(&queue.first_failure);
}

void with_lock(pthread_mutex_t *lock, void (*body)(void *), void *context)
{
    failure caught;
    pthread_mutex_lock(lock);
    bool succeeded = attempt(body, context, &caught);
    pthread_mutex_unlock(lock);
    if (!succeeded)
        fail_again(&caught);
}
