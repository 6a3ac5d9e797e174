/* Adds the layer in $OPENCL_LAYERS as the Khronos loader of 2026 does, above a driver that only counts its events. It
 * runs a kernel and takes the layer away again, twice, as when a program unloads OpenCL and loads it anew. */
#include <assert.h>
#include <dlfcn.h>
#include <opledger/record.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../src/attach/opencl/slots.h"

enum { CL_PROFILING_COMMAND_QUEUED = 0x1280 };

typedef void (*function)(void);
typedef int32_t initialiser(uint32_t count, const function *below, uint32_t *count_out, const function **table_out,
                            const uint64_t *properties);

static atomic_int events;
static int64_t queued_ns;

static int32_t get_name(void *object, uint32_t what, size_t size, void *value, void *size_out)
{
    (void)what, (void)size_out;
    snprintf(value, size, "%s", (const char *)object);
    return 0;
}

static int32_t get_status(void *event, uint32_t what, size_t size, void *value, void *size_out)
{
    (void)event, (void)what, (void)size, (void)size_out;
    *(int32_t *)value = 0;
    return 0;
}

static int32_t get_time(void *event, uint32_t what, size_t size, void *value, void *size_out)
{
    (void)event, (void)size, (void)size_out;
    *(int64_t *)value = queued_ns + (int64_t)(what - CL_PROFILING_COMMAND_QUEUED) * 1000;
    return 0;
}

static void *create_queue(void *context, void *device, uint64_t flags, void *error)
{
    (void)context, (void)flags, (void)error;
    return device;
}

static int32_t run_task(void *queue, void *kernel, uint32_t wait_count, void *waits, void **event)
{
    (void)queue, (void)wait_count, (void)waits;
    queued_ns = opl_now_ns();
    events++;
    *event = kernel;
    return 0;
}

static int32_t release_event(void *event)
{
    (void)event;
    events--;
    return 0;
}

static int32_t do_nothing(void *object)
{
    (void)object;
    return 0;
}

int main(void)
{
    static const function driver[SLOT_COUNT] = {
        [SLOT_GetDeviceInfo] = (function)get_name,          [SLOT_GetKernelInfo] = (function)get_name,
        [SLOT_GetEventInfo] = (function)get_status,         [SLOT_GetEventProfilingInfo] = (function)get_time,
        [SLOT_CreateCommandQueue] = (function)create_queue, [SLOT_EnqueueTask] = (function)run_task,
        [SLOT_ReleaseEvent] = (function)release_event,      [SLOT_Flush] = (function)do_nothing,
        [SLOT_RetainCommandQueue] = (function)do_nothing,   [SLOT_ReleaseCommandQueue] = (function)do_nothing,
    };
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW);
        initialiser *add = (initialiser *)dlsym(library, "clInitLayerWithProperties");
        int32_t (*take_away)(void) = (int32_t(*)(void))dlsym(library, "clDeinitLayer");
        const function *layer = NULL;
        uint32_t count;
        assert(add && take_away && add(SLOT_COUNT, driver, &count, &layer, NULL) == 0);
        void *queue = ((__typeof__(create_queue) *)layer[SLOT_CreateCommandQueue])(NULL, "mock device", 0, NULL);
        assert(((__typeof__(run_task) *)layer[SLOT_EnqueueTask])(queue, "mock_kernel", 0, NULL, NULL) == 0);
        assert(take_away() == 0 && events == 0); /* the driver may be unloaded now */
        dlclose(library);
    }
    return 0;
}
