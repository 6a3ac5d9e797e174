/* Runs numbered jobs side by side, on a team of threads whose stacks are 1 MiB. A job may run jobs in turn, but must
 * not wait for one that has not started. It may call fail(), and the failure reaches the caller as if one thread had
 * done all the work. */
#ifndef OPL_BASE_WORKERS_H
#define OPL_BASE_WORKERS_H

#include <pthread.h>
#include <stddef.h>

#include "base/fail.h"

enum { MAX_THREADS = 64 };

/* The processors that this process may use, up to the number that still helps. */
unsigned default_thread_count(void);

/* Calls job(context, i) for each i below `count`, in rising order of start, on up to `threads` threads, this one
 * among them. After a job fails no further one starts, and the failure with the lowest i is raised here. */
void run_jobs(unsigned threads, size_t count, void (*job)(void *context, size_t index), void *context);

/* Runs body(context) with one team of up to `threads` threads, this one among them, for all its calls of run_jobs().
 * They start when first needed and have ended when it returns. Outside it, each call has a team of its own. */
void with_team(unsigned threads, void (*body)(void *), void *context);

/* Says how many threads this one may use for base/ranges.h, and returns what it was. Jobs inherit it. At first it is 1.
 */
unsigned allow_threads(unsigned threads);
unsigned allowed_threads(void);

/* Runs body(context) with the lock held, and releases it on failure too. */
void with_lock(pthread_mutex_t *lock, void (*body)(void *), void *context);

#endif
