/* Sets the recorder up at its first use, and again in a forked child, which gives up its parent's captures. */
#include <time.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "record/stream.h"

recorder_state recorder = {.lock = PTHREAD_MUTEX_INITIALIZER, .files_lock = PTHREAD_MUTEX_INITIALIZER};

int64_t opl_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void wait_until(pthread_cond_t *condition, int64_t deadline_ns)
{
    struct timespec deadline = {deadline_ns / 1000000000, deadline_ns % 1000000000};
    pthread_cond_timedwait(condition, &recorder.lock, &deadline);
}

void take_options(void *known, size_t known_size, const void *given)
{
    memset(known, 0, known_size);
    if (given)
        memcpy(known, given, *(const size_t *)given < known_size ? *(const size_t *)given : known_size);
}

/* Only a counter that ticks evenly, also through sleep states, can stand in for the clock. */
static bool has_steady_counter(void)
{
#if defined(__x86_64__)
    unsigned a, b, c, d;
    return __get_cpuid(0x80000007, &a, &b, &c, &d) && d & 1 << 8;
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

static void make_conditions(void)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&recorder.request_ended, &monotonic);
    pthread_cond_init(&recorder.writer_wanted, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

/* files_lock is not taken, or a slow disk would hold fork() up; the child drops all that it guards. */
static void before_fork(void)
{
    pthread_mutex_lock(&recorder.lock);
    lock_names();
}

static void after_fork_in_parent(void)
{
    unlock_names();
    pthread_mutex_unlock(&recorder.lock);
    recorder.mishaps.forks++;
}

static void after_fork_in_child(void)
{
    for (opl_capture *capture = recorder.captures; capture; capture = capture->next)
        descriptor_close(&capture->file);
    recorder.gate = 0;
    recorder.generation++;
    recorder.inherited = recorder.captures;
    recorder.captures = NULL;
    recorder.logs = NULL;
    recorder.requests = NULL;
    recorder.requests_in_flight = 0;
    recorder.files_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    make_conditions();
    forget_blocks();
    forget_device_work();
    writer_forget();
    stream_forget();
    unlock_names();
    pthread_mutex_unlock(&recorder.lock);
}

static void prepare_once(void)
{
    recorder.has_cycle_counter = has_steady_counter();
    make_conditions();
    stream_prepare();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void recorder_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_once);
}
