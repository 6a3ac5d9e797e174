/* Jobs start in order, and every job before a failed one runs to its end. That is why the failure that is reported does
 * not depend on the number of threads.
 *
 * A caller waits only for jobs that have started, never for a helper to wake. On a busy machine it so does the jobs
 * itself, and loses nothing by having asked. */
#include "base/workers.h"

#include <assert.h>

#include "base/memory_limit.h"
#include "base/system.h"
#include "base/vec.h"

enum { MOST_BY_DEFAULT = 16, STACK_BYTES = 1 << 20 };

typedef struct job_queue {
    void (*job)(void *, size_t);
    void *context;
    size_t count, next;
    unsigned running, most_running;
    unsigned depth; /* 1, or one more than that of the queue whose job made this one. */
    unsigned allowed;
    memory_limit *limit;
    size_t failed_at;
    failure first_failure;
    struct job_queue *newer;
} job_queue;

/* The lock guards the queues too. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job_queue *oldest;
    unsigned size, helper_count;
    pthread_t helpers[MAX_THREADS];
    bool has_ended;
} team;

typedef struct {
    job_queue *queue;
    size_t index;
} job_call;

static _Thread_local team *own_team;
static _Thread_local unsigned own_depth;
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

/* The lock is held before and after. */
static void do_next_job(team *crew, job_queue *queue)
{
    size_t index = queue->next++;
    queue->running++;
    pthread_mutex_unlock(&crew->lock);

    unsigned depth = own_depth, allowed_before = allow_threads(queue->allowed);
    own_depth = queue->depth;
    memory_limit_adopt(queue->limit);
    memory_limit_enforce();
    failure caught;
    bool succeeded = attempt(call_job, &(job_call){queue, index}, &caught);
    own_depth = depth;
    allowed = allowed_before;

    pthread_mutex_lock(&crew->lock);
    if (!succeeded && index < queue->failed_at) {
        queue->next = queue->count;
        queue->failed_at = index;
        queue->first_failure = caught;
    }
    if (!--queue->running && queue->next == queue->count)
        pthread_cond_broadcast(&crew->changed);
}

static bool has_job(const job_queue *queue)
{
    return queue->next < queue->count && queue->running < queue->most_running;
}

/* A thread that waits for a queue helps only with deeper ones. Their jobs are short, so it is soon back. */
static void help_or_wait(team *crew, unsigned below_depth)
{
    job_queue *queue = crew->oldest;
    while (queue && !(queue->depth > below_depth && has_job(queue)))
        queue = queue->newer;
    if (queue)
        do_next_job(crew, queue);
    else
        pthread_cond_wait(&crew->changed, &crew->lock);
}

static void *help(void *context)
{
    team *crew = own_team = context;
    pthread_mutex_lock(&crew->lock);
    while (!crew->has_ended)
        help_or_wait(crew, 0);
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Starts as many helpers as the queues can use. A thread that cannot start only makes the work slower. */
static void start_helpers(team *crew)
{
    size_t wanted = 0;
    for (const job_queue *queue = crew->oldest; queue; queue = queue->newer)
        wanted += queue->most_running - 1;
    wanted = MIN(wanted, crew->size - 1);
    pthread_attr_t small_stack;
    if (crew->helper_count >= wanted || pthread_attr_init(&small_stack))
        return;
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
    while (crew->helper_count < wanted && !pthread_create(&crew->helpers[crew->helper_count], &small_stack, help, crew))
        crew->helper_count++;
    pthread_attr_destroy(&small_stack);
}

static void run_queue(void *context)
{
    job_queue *queue = context;
    team *crew = own_team;
    pthread_mutex_lock(&crew->lock);
    job_queue **link = &crew->oldest;
    while (*link)
        link = &(*link)->newer;
    *link = queue;
    if (queue->most_running > 1) {
        start_helpers(crew);
        pthread_cond_broadcast(&crew->changed);
    }
    while (queue->next < queue->count || queue->running) {
        if (has_job(queue))
            do_next_job(crew, queue);
        else
            help_or_wait(crew, queue->depth);
    }
    for (link = &crew->oldest; *link != queue;)
        link = &(*link)->newer;
    *link = queue->newer;
    pthread_mutex_unlock(&crew->lock);
    if (queue->failed_at < queue->count)
        fail_again(&queue->first_failure);
}

void with_team(unsigned threads, void (*body)(void *), void *context)
{
    if (own_team) {
        body(context);
        return;
    }
    team crew = {.lock = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .size = MIN(MAX(threads, 1), MAX_THREADS)};
    own_team = &crew;
    failure caught;
    bool succeeded = attempt(body, context, &caught);
    own_team = NULL;
    pthread_mutex_lock(&crew.lock);
    assert(!crew.oldest);
    crew.has_ended = true;
    pthread_cond_broadcast(&crew.changed);
    pthread_mutex_unlock(&crew.lock);
    while (crew.helper_count)
        pthread_join(crew.helpers[--crew.helper_count], NULL);
    if (!succeeded)
        fail_again(&caught);
}

void run_jobs(unsigned threads, size_t count, void (*job)(void *, size_t), void *context)
{
    job_queue queue = {.job = job,
                       .context = context,
                       .count = count,
                       .most_running = (unsigned)MAX(MIN(threads, count), 1),
                       .depth = own_depth + 1,
                       .allowed = allowed,
                       .limit = memory_limit_in_force(),
                       .failed_at = count};
    with_team(threads, run_queue, &queue);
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
