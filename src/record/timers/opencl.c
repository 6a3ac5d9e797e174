/* Times OpenCL commands by their events, on the device's clock. */
#include <dlfcn.h>
#include <errno.h>
#include <opledger/record_devices.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

enum {
    CL_COMPLETE = 0,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};

typedef int32_t get_info(void *object, uint32_t what, size_t size, void *value, size_t *size_out);

static struct {
    get_info *GetCommandQueueInfo, *GetEventInfo, *GetEventProfilingInfo;
    int32_t (*RetainEvent)(void *event), (*ReleaseEvent)(void *event);
} cl;
static atomic_bool is_loaded;

#define FIND(function) (*(void **)&cl.function = dlsym(library, "cl" #function))

static void load(void)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        library = dlopen("libOpenCL.so", RTLD_NOW | RTLD_LOCAL);
    is_loaded = library && FIND(GetCommandQueueInfo) && FIND(GetEventInfo) && FIND(GetEventProfilingInfo) &&
                FIND(RetainEvent) && FIND(ReleaseEvent);
}

static bool get_time(void *event, uint32_t which, int64_t *ns)
{
    return !cl.GetEventProfilingInfo(event, which, sizeof *ns, ns, NULL);
}

static int collect(void *context, void *event, opl_device_times *times)
{
    (void)context;
    int32_t status;
    if (!event || cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL) || status < 0)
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
    cl.ReleaseEvent(event);
}

static int add_device(int *device, const char *name, void *queue)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!is_loaded)
        return ENOSYS;
    uint64_t properties;
    if (!queue || cl.GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL))
        return EINVAL;
    if (!(properties & CL_QUEUE_PROFILING_ENABLE))
        return ENOTSUP;
    *device = opl_device_add(name, &(opl_timer){.size = sizeof(opl_timer), .collect = collect, .release = release});
    return *device < 0 ? ENOMEM : 0;
}

int opl_opencl_device_add(int *device, const char *name, void *queue)
{
    if (!device)
        return EINVAL;
    *device = -1;
    return add_device(device, name, queue);
}

void opl_opencl_launch_end(const opl_work *work)
{
    int saved_errno = errno;
    opl_work held = {0};
    if (work)
        memcpy(&held, work, work->size < sizeof held ? work->size : sizeof held);
    held.size = sizeof held;
    bool has_work = work && held.device >= 0 && is_loaded;
    if (has_work && held.token && cl.RetainEvent(held.token))
        held.token = NULL;
    opl_launch_end(has_work ? &held : NULL);
    errno = saved_errno;
}
