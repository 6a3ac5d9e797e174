/* One capture for each process, in the folder that `opledger record` names. The recorder finishes it at exit. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/attach.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *folder;
static opl_capture *capture;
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
    has_tried = false;
    attach_unlock();
}

static void prepare(void)
{
    const char *named = secure_getenv("OPLEDGER_RECORD_FOLDER");
    folder = named ? strdup(named) : NULL;
    /* Sets the recorder up first, so that fork() takes our lock before the recorder's, as we do. */
    opl_set_configuration("Program", program_invocation_name);
    pthread_atfork(attach_lock, attach_unlock, after_fork_in_child);
}

bool attach_to(const char *api)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, prepare);
    char path[PATH_MAX];
    if (folder && snprintf(path, sizeof path, "%s/%s", folder, api) < (int)sizeof path) {
        int marker = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        if (marker >= 0)
            close(marker);
    }
    errno = saved_errno;
    return folder != NULL;
}

static void start_capture(void)
{
    /* The time orders the files, and parts two programs that one process runs in turn. */
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%020" PRId64 "-%d.opl", folder, opl_now_ns(), (int)getpid());
    int error = length < (int)sizeof path ? opl_capture_start(&capture, path, NULL) : ENAMETOOLONG;
    if (error)
        dprintf(STDERR_FILENO, "opledger: process %d is not recorded: %s: %s\n", (int)getpid(), path, strerror(error));
}

void need_capture(void)
{
    if (has_tried)
        return;
    int saved_errno = errno;
    attach_lock();
    if (!has_tried)
        start_capture();
    has_tried = true;
    attach_unlock();
    errno = saved_errno;
}

void note_capture(const char *text)
{
    need_capture();
    opl_capture_note(capture, text);
}
