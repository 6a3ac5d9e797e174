/* The thread that copies new records to the files, for as long as a capture is live. */
#include <signal.h>
#include <stdlib.h>

#include "record/recorder.h"

/* Well within the 200 ms that a killed program may lose. */
#define WRITE_EVERY_NS 40000000

static bool is_running; /* under files_lock */
static _Thread_local sigset_t callers_signals;

static sigset_t write_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    return signals;
}

void lock_files(void)
{
    sigset_t signals = write_signals();
    pthread_sigmask(SIG_BLOCK, &signals, &callers_signals);
    pthread_mutex_lock(&recorder.files_lock);
}

void unlock_files(void)
{
    pthread_mutex_unlock(&recorder.files_lock);
    sigset_t raised = write_signals();
    if (sigismember(&callers_signals, SIGPIPE))
        sigdelset(&raised, SIGPIPE);
    while (sigtimedwait(&raised, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &callers_signals, NULL);
}

static void free_block(block *spent)
{
    pthread_mutex_lock(&recorder.lock);
    give_block_back(spent);
    pthread_mutex_unlock(&recorder.lock);
}

/* Stops at the block that the thread was in at first, or a busy thread would keep the writer for ever. */
static void write_log(thread_log *log)
{
    const block *last = log->oldest;
    for (const block *next; (next = atomic_load_explicit(&last->next, memory_order_acquire));)
        last = next;
    for (;;) {
        block *current = log->oldest;
        uint32_t used = atomic_load_explicit(&current->used, memory_order_acquire);
        for (opl_capture *capture = recorder.captures; capture && used > log->written; capture = capture->next) {
            file_write_tables(capture);
            file_write(capture, CHUNK_RECORDS, log->serial, current->words + log->written,
                       (used - log->written) * sizeof(uint32_t));
        }
        log->written = used;
        if (current == last)
            return;
        log->oldest = current->next;
        log->written = 0;
        free_block(current);
    }
}

static void remove_log(thread_log *log, thread_log *previous)
{
    pthread_mutex_lock(&recorder.lock);
    thread_log **link = previous ? &previous->next : &recorder.logs;
    while (*link != log) /* new threads may have come in front */
        link = &(*link)->next;
    *link = log->next;
    give_block_back(log->oldest);
    pthread_mutex_unlock(&recorder.lock);
    free(log);
}

void write_everything(void)
{
    pthread_mutex_lock(&recorder.lock);
    thread_log *log = recorder.logs;
    pthread_mutex_unlock(&recorder.lock);
    for (thread_log *previous = NULL, *next; log; log = next) {
        bool has_exited = log->has_exited;
        write_log(log);
        next = log->next;
        if (has_exited)
            remove_log(log, previous);
        else
            previous = log;
    }
    collect_device_work();
    size_t buffer_bytes = 0;
    for (opl_capture *capture = recorder.captures; capture; capture = capture->next) {
        file_write_status(capture);
        buffer_bytes = capture->buffer_bytes > buffer_bytes ? capture->buffer_bytes : buffer_bytes;
    }
    pthread_mutex_lock(&recorder.lock);
    limit_blocks(buffer_bytes);
    pthread_mutex_unlock(&recorder.lock);
}

static void *keep_writing(void *unused)
{
    for (bool goes_on = true; goes_on;) {
        pthread_mutex_lock(&recorder.lock);
        wait_until(&recorder.writer_wanted,
                   opl_now_ns() + (blocks_are_plenty() ? WRITE_EVERY_NS : WRITE_EVERY_NS / 100));
        pthread_mutex_unlock(&recorder.lock);
        pthread_mutex_lock(&recorder.files_lock);
        write_everything();
        goes_on = is_running = recorder.captures != NULL;
        pthread_mutex_unlock(&recorder.files_lock);
    }
    return unused;
}

/* A program that exits with a capture open still gets all that it recorded. */
static __attribute__((destructor)) void write_at_exit(void)
{
    if (!current_gate())
        return;
    lock_files();
    for (opl_capture *capture = recorder.captures; capture; capture = capture->next)
        capture->status.is_complete = true;
    write_everything();
    unlock_files();
}

int writer_start(void)
{
    if (is_running)
        return 0;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, keep_writing, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_detach(thread);
    is_running = !error;
    return error;
}

void writer_forget(void)
{
    is_running = false;
}
