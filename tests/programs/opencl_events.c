/* Usage: opencl_events OUTPUT.opl. A copy that is held back until after its launch, and one that never runs. */
#undef NDEBUG
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <assert.h>
#include <errno.h>
#include <opledger/record_devices.h>
#include <unistd.h>

static cl_command_queue queue;
static cl_mem buffer;
static int device;

static cl_event write_after(cl_event gate, size_t bytes)
{
    static char data[4096];
    cl_event event;
    opl_launch_begin(opl_intern("clEnqueueWriteBuffer"));
    assert(!clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, bytes, data, 1, &gate, &event));
    opl_opencl_launch_end(&(opl_work){
        .size = sizeof(opl_work), .device = device, .kind = OPL_COPY_TO_DEVICE, .bytes = bytes, .token = event});
    return event;
}

static cl_uint references(cl_event event)
{
    cl_uint count;
    assert(!clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id id;
    assert(argc == 2 && !clGetPlatformIDs(1, &platform, NULL));
    assert(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL));
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    assert(opl_opencl_device_add(&device, "none", NULL) == EINVAL);
    assert(opl_opencl_device_add(&device, "plain", clCreateCommandQueue(context, id, 0, NULL)) == ENOTSUP);
    assert(device == -1);
    queue = clCreateCommandQueue(context, id, CL_QUEUE_PROFILING_ENABLE, NULL);
    assert(!opl_opencl_device_add(&device, "opencl0", queue));
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    cl_event soon = clCreateUserEvent(context, NULL), late = clCreateUserEvent(context, NULL);

    opl_capture *capture;
    assert(!opl_capture_start(&capture, argv[1],
                              &(opl_capture_options){.size = sizeof(opl_capture_options), .stop_wait_ms = 100}));
    clReleaseEvent(write_after(soon, 4096));
    usleep(50 * 1000);
    clSetUserEventStatus(soon, CL_COMPLETE);
    clFinish(queue);
    cl_event stuck = write_after(late, 16);
    assert(!opl_capture_stop(capture));

    clSetUserEventStatus(late, CL_COMPLETE);
    clReleaseEvent(write_after(late, 1)); /* a queue holds on to its last event */
    clFinish(queue);
    for (int tries = 0; references(stuck) > 1 && tries < 5000; tries++)
        usleep(1000);
    assert(references(stuck) == 1);
    return 0;
}
