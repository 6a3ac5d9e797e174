/* Threads take the next job from one atomic counter. Jobs therefore start in order, and every job before a failed
 * one runs to its end. That is why the failure that is reported does not depend on the number of threads. */
#include "base/workers.h"

#include <assert.h>
#include <stdatomic.h>

#include "base/system.h"
#include "base/vec.h"

enum { MOST_BY_DEFAULT = 16, STACK_BYTES = 1 << 20 };

typedef struct {
    void (*job)(void *, size_t);
    void *context;
    size_t count;
    atomic_size_t next;
    pthread_mutex_t lock;
    size_t failed_at;
    failure first_failure;
} job_queue;

typedef struct {
    job_queue *queue;
    size_t index;
} job_call;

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

static void *work(void *context)
{
    job_queue *queue = context;
    for (size_t index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;) {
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
    return NULL;
}

void run_jobs(unsigned threads, size_t count, void (*job)(void *, size_t), void *context)
{
    job_queue queue = {
        .job = job, .context = context, .count = count, .lock = PTHREAD_MUTEX_INITIALIZER, .failed_at = count};
    pthread_t helpers[MAX_THREADS];
    size_t started = 0, wanted = MIN(MIN(threads, count), MAX_THREADS);
    pthread_attr_t small_stack;
    if (wanted > 1 && !pthread_attr_init(&small_stack)) {
        pthread_attr_setstacksize(&small_stack, STACK_BYTES);
        /* A thread that cannot start only makes the work slower. */
        while (started + 1 < wanted && !pthread_create(&helpers[started], &small_stack, work, &queue))
            started++;
        pthread_attr_destroy(&small_stack);
    }
    work(&queue);
    while (started)
        pthread_join(helpers[--started], NULL);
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
