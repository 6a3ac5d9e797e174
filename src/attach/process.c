/* One capture for each process, in the folder that `opledger record` names. It starts when there is first something
 * to put in it, and the recorder finishes it at exit unless its window closes sooner. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/cuda/cuda.h"
#include "attach/window.h"
#include "record/tracer.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *folder;
static opl_capture *capture;
static int64_t first_start_ns;
static bool is_allowed, is_closed;
static atomic_bool has_tried;

void attach_lock(void)
{
    pthread_mutex_lock(&lock);
}

void attach_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    capture = NULL;
    first_start_ns = 0;
    is_allowed = false;
    has_tried = false;
    forget_window();
    forget_cuda();
    attach_unlock();
}

static void prepare(void)
{
    const char *named = secure_getenv("OPLEDGER_RECORD_FOLDER");
    folder = named ? strdup(named) : NULL;
    /* Sets the recorder up first, so that fork() takes our lock before the recorder's, as we do. */
    tracer_share_clock();
    opl_set_configuration("Program", program_invocation_name);
    read_window();
    pthread_atfork(attach_lock, attach_unlock, after_fork_in_child);
}

bool leave_marker(const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return false;
    int marker = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (marker >= 0)
        close(marker);
    return marker >= 0;
}

bool attach_to(const char *api)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, prepare);
    if (folder) {
        leave_marker(api);
        watch_window();
    }
    errno = saved_errno;
    return folder != NULL;
}

static void start_capture(void)
{
    /* The time orders the files, and parts two programs that one process runs in turn. A later window replaces the
     * file of the one before, or the process would be read as two ranks. */
    first_start_ns = first_start_ns ? first_start_ns : opl_now_ns();
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%020" PRId64 "-%d.opl", folder, first_start_ns, (int)getpid());
    int error = length < (int)sizeof path ? opl_capture_start(&capture, path, NULL) : ENAMETOOLONG;
    if (error)
        dprintf(STDERR_FILENO, "opledger: process %d is not recorded: %s: %s\n", (int)getpid(), path, strerror(error));
    opl_capture_note(capture, cuda_fault());
    /* CUPTI may hand over a short window's first records only after its end. */
    if (is_closed)
        capture_close(capture);
}

void need_capture(void)
{
    if (has_tried)
        return;
    int saved_errno = errno;
    watch_window();
    attach_lock();
    if (!has_tried && is_allowed)
        start_capture();
    has_tried = true;
    attach_unlock();
    errno = saved_errno;
}

void allow_capture(void)
{
    attach_lock();
    is_allowed = true;
    is_closed = false;
    has_tried = false;
    attach_unlock();
}

void close_own_capture(void)
{
    attach_lock();
    is_closed = true;
    capture_close(capture);
    attach_unlock();
}

void stop_own_capture(void)
{
    attach_lock();
    opl_capture *stopped = capture;
    capture = NULL;
    is_allowed = false;
    attach_unlock();
    if (stopped)
        opl_capture_stop(stopped);
}

void note_capture(const char *text)
{
    need_capture();
    tracer_write(CHUNK_NOTE, 0, text, strlen(text));
}

int start_thread(void *(*run)(void *))
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!error)
        pthread_detach(thread);
    return error;
}

void sleep_until(int64_t time_ns)
{
    struct timespec until = {time_ns / 1000000000, time_ns % 1000000000};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
