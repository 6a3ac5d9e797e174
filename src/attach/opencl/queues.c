/* Turns profiling on in the program's queues, and knows the device and stream of each. */
#include <stdlib.h>

#include "attach/opencl/opencl.h"

enum { CL_QUEUE_PROFILING_ENABLE = 2, CL_DEVICE_NAME = 0x102B, CL_QUEUE_PROPERTIES = 0x1093 };
enum { MOST_DEVICES = 256, MOST_PROPERTIES = 64 };

typedef struct known_queue {
    struct known_queue *next;
    void *handle;
    int device;
    uint32_t stream;
    size_t references; /* the program's */
} known_queue;

/* All under the lock. */
static known_queue *queues;
static uint32_t stream_count;
static struct {
    void *handle;
    int number;
} devices[MOST_DEVICES];

static int device_number(void *handle, const char *name)
{
    for (size_t at = 0; at < MOST_DEVICES; at++) {
        if (!devices[at].handle) {
            devices[at].handle = handle;
            devices[at].number = opl_device_add(name, &event_timer);
        }
        if (devices[at].handle == handle)
            return devices[at].number;
    }
    return -1;
}

static void *remember(void *queue, void *device)
{
    known_queue *added = queue ? malloc(sizeof *added) : NULL;
    if (!added)
        return queue;
    char name[1024];
    bool is_named = QUERY(GetDeviceInfo, device, CL_DEVICE_NAME, sizeof name, name);
    attach_lock();
    *added = (known_queue){queues, queue, device_number(device, is_named ? name : "OpenCL"), stream_count++, 1};
    queues = added;
    attach_unlock();
    return queue;
}

static known_queue **link_to(const void *queue)
{
    known_queue **link = &queues;
    while (*link && (*link)->handle != queue)
        link = &(*link)->next;
    return link;
}

bool place_on_queue(opl_work *work, void *queue)
{
    attach_lock();
    const known_queue *found = *link_to(queue);
    work->device = found ? found->device : -1;
    work->stream = found ? found->stream : 0;
    attach_unlock();
    return work->device >= 0;
}

/* Without the lock, since a flush can run the program's callbacks. Streams fall along the list. */
void flush_queues(void)
{
    for (uint32_t below = UINT32_MAX;;) {
        attach_lock();
        const known_queue *next = queues;
        while (next && next->stream >= below)
            next = next->next;
        void *queue = next ? next->handle : NULL;
        if (queue) {
            below = next->stream;
            ACT(RetainCommandQueue, queue);
        }
        attach_unlock();
        if (!queue)
            return;
        ACT(Flush, queue);
        ACT(ReleaseCommandQueue, queue);
    }
}

static void *on_CreateCommandQueue(void *context, void *device, uint64_t flags, int32_t *error)
{
    return remember(BELOW(CreateCommandQueue)(context, device, flags | CL_QUEUE_PROFILING_ENABLE, error), device);
}

static void *on_CreateCommandQueueWithProperties(void *context, void *device, const uint64_t *given, int32_t *error)
{
    uint64_t timed[2 * MOST_PROPERTIES + 3] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    size_t length = 2;
    for (const uint64_t *pair = given; pair && pair[0]; pair += 2) {
        if (pair[0] == CL_QUEUE_PROPERTIES) {
            timed[1] |= pair[1];
        } else if (length > 2 * MOST_PROPERTIES) {
            return BELOW(CreateCommandQueueWithProperties)(context, device, given, error);
        } else {
            timed[length++] = pair[0];
            timed[length++] = pair[1];
        }
    }
    return remember(BELOW(CreateCommandQueueWithProperties)(context, device, timed, error), device);
}

static int32_t on_RetainCommandQueue(void *queue)
{
    attach_lock();
    known_queue *found = *link_to(queue);
    if (found)
        found->references++;
    attach_unlock();
    return BELOW(RetainCommandQueue)(queue);
}

static int32_t on_ReleaseCommandQueue(void *queue)
{
    attach_lock();
    known_queue **link = link_to(queue), *found = *link;
    if (found && !--found->references) {
        *link = found->next;
        free(found);
    }
    attach_unlock();
    return BELOW(ReleaseCommandQueue)(queue);
}

void hook_queues(opencl_function *table)
{
    HOOK(table, CreateCommandQueue);
    HOOK(table, CreateCommandQueueWithProperties);
    HOOK(table, RetainCommandQueue);
    HOOK(table, ReleaseCommandQueue);
}
