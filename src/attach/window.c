/* OPLEDGER_RECORD_WINDOW is "FROM UNTIL" in the time of opl_now_ns(), which all of a command's processes share, or
 * "wait" for a client, or "wait keep" if the process is also to write the window to its own file. */
#include "attach/window.h"

#include <opledger/record_remote.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/cuda/cuda.h"
#include "record/tracer.h"

static int64_t from_ns, until_ns = INT64_MAX;
static bool waits_for_client, keeps_own_file = true;

static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_watching, is_open;

void read_window(void)
{
    const char *text = secure_getenv("OPLEDGER_RECORD_WINDOW");
    if (!text)
        return;
    waits_for_client = !strncmp(text, "wait", strlen("wait"));
    keeps_own_file = strcmp(text, "wait") != 0;
    if (waits_for_client)
        return;
    char *rest;
    from_ns = strtoll(text, &rest, 10);
    until_ns = strtoll(rest, NULL, 10);
}

/* CUPTI takes milliseconds to start. It goes first, so that no recorded range lacks its kernels. */
static bool open_window(void)
{
    if (atomic_exchange(&is_open, true))
        return false;
    start_cuda();
    if (keeps_own_file)
        allow_capture();
    return true;
}

/* Launches and ranges end together, and the files stay open for the kernels that were launched and still run. */
static void close_window(opl_capture *remote)
{
    stop_cuda();
    capture_close(remote);
    close_own_capture();
    drain_cuda();
    stop_own_capture();
    is_open = false;
}

static void *keep_time(void *unused)
{
    sleep_until(from_ns);
    open_window();
    if (until_ns < INT64_MAX) {
        sleep_until(until_ns);
        close_window(NULL);
    }
    return unused;
}

static int begin_watching(void)
{
    static const remote_window for_clients = {open_window, cuda_fault, close_window};
    if (waits_for_client) {
        remote_set_window(&for_clients);
        return opl_remote_start(NULL);
    }
    int64_t now_ns = opl_now_ns();
    if (now_ns >= until_ns)
        return 0;
    if (now_ns >= from_ns)
        open_window();
    return now_ns < from_ns || until_ns < INT64_MAX ? start_thread(keep_time) : 0;
}

void watch_window(void)
{
    if (is_watching)
        return;
    pthread_mutex_lock(&starting);
    int error = is_watching ? 0 : begin_watching();
    is_watching = true;
    pthread_mutex_unlock(&starting);
    if (error)
        dprintf(STDERR_FILENO, "opledger: process %d cannot %s: %s\n", (int)getpid(),
                waits_for_client ? "listen for `opledger remote`; check OPLEDGER_RUNTIME_DIR" : "time its window",
                strerror(error));
}

void forget_window(void)
{
    starting = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    is_watching = false;
    is_open = false;
}
