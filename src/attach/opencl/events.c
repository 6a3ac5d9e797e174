/* Times commands by their events. The recorder's own OpenCL timer will not do: it goes through libOpenCL, which need
 * not be the program's loader, and would go on asking a driver that has shut down. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "attach/opencl/opencl.h"

enum {
    CL_COMPLETE = 0,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};
enum { EXIT_WAIT_MS = 5000 };

static atomic_long unreleased;
static atomic_bool driver_may_be_gone;

static bool get_time(void *event, uint32_t which, int64_t *ns)
{
    return QUERY(GetEventProfilingInfo, event, which, sizeof *ns, ns);
}

static int collect(void *context, void *event, opl_device_times *times)
{
    (void)context;
    int32_t status;
    if (driver_may_be_gone || !event ||
        !QUERY(GetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status) || status < 0)
        return -1;
    if (status != CL_COMPLETE)
        return 0;
    bool is_timed = get_time(event, CL_PROFILING_COMMAND_QUEUED, &times->queued_ns) &&
                    get_time(event, CL_PROFILING_COMMAND_START, &times->start_ns) &&
                    get_time(event, CL_PROFILING_COMMAND_END, &times->end_ns);
    return is_timed ? 1 : -1;
}

static void release(void *context, void *event)
{
    (void)context;
    if (!driver_may_be_gone)
        ACT(ReleaseEvent, event);
    unreleased--;
}

const opl_timer event_timer = {.size = sizeof(opl_timer), .collect = collect, .release = release};

/* Events that were given up on belong to a driver that is gone, and must never be asked. */
void start_timing(void)
{
    driver_may_be_gone = unreleased > 0;
}

/* This does not call clFinish(), since a command can wait for a user event that will never be set. */
void finish_timing(void)
{
    if (driver_may_be_gone)
        return;
    if (unreleased)
        flush_queues();
    int64_t deadline_ns = opl_now_ns() + (int64_t)EXIT_WAIT_MS * 1000000;
    while (unreleased && opl_now_ns() < deadline_ns)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    driver_may_be_gone = true;
}

static void after_fork_in_child(void)
{
    unreleased = 0;
}

/* As late as the first command, so that it runs before the exit handlers that the driver has by then. */
static void prepare(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
    atexit(finish_timing);
}

void expect_event(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    unreleased++;
}
