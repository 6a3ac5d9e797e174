/* A program that knows nothing of opledger: NVTX ranges around OpenCL work. `idle` enqueues nothing. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <stddef.h>
#include <stdio.h>

#include "../../src/attach/opencl/slots.h"

#define CHECK_SLOT(function, place)                                                                                    \
    _Static_assert(offsetof(cl_icd_dispatch, cl##function) == (place) * sizeof(void *), #function);
OPENCL_SLOTS(CHECK_SLOT)

enum { COUNT = 256, STEPS = 5 };

static cl_context context;

static cl_kernel kernel_on(cl_program program, const char *name, cl_mem buffer)
{
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    assert(!clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    return kernel;
}

static void run(cl_command_queue queue, cl_kernel kernel, cl_event *event)
{
    assert(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){COUNT}, (size_t[]){1}, 0, NULL, event));
}

/* 64 bytes each. */
static void copy_every_way(cl_command_queue queue)
{
    char host[64] = {0};
    size_t zero[3] = {0}, box[3] = {16, 2, 2}, pixels[3] = {4, 4, 1};
    cl_mem buffers[2], images[2];
    for (int at = 0; at < 2; at++) {
        buffers[at] = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
        images[at] = clCreateImage(
            context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8},
            &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4}, NULL, NULL);
    }
    char *shared = clSVMAlloc(context, 0, 2 * sizeof host, 0);
    assert(!clEnqueueFillBuffer(queue, buffers[0], host, 4, 0, sizeof host, 0, NULL, NULL));
    assert(!clEnqueueCopyBuffer(queue, buffers[0], buffers[1], 0, 0, sizeof host, 0, NULL, NULL));
    assert(!clEnqueueWriteBufferRect(queue, buffers[0], CL_TRUE, zero, zero, box, 0, 0, 0, 0, host, 0, NULL, NULL));
    assert(!clEnqueueCopyBufferRect(queue, buffers[0], buffers[1], zero, zero, box, 0, 0, 0, 0, 0, NULL, NULL));
    assert(!clEnqueueReadBufferRect(queue, buffers[1], CL_TRUE, zero, zero, box, 0, 0, 0, 0, host, 0, NULL, NULL));
    assert(!clEnqueueFillImage(queue, images[0], (cl_uint[4]){0}, zero, pixels, 0, NULL, NULL));
    assert(!clEnqueueWriteImage(queue, images[0], CL_TRUE, zero, pixels, 0, 0, host, 0, NULL, NULL));
    assert(!clEnqueueCopyImage(queue, images[0], images[1], zero, zero, pixels, 0, NULL, NULL));
    assert(!clEnqueueCopyImageToBuffer(queue, images[1], buffers[0], zero, pixels, 0, 0, NULL, NULL));
    assert(!clEnqueueCopyBufferToImage(queue, buffers[0], images[0], 0, zero, pixels, 0, NULL, NULL));
    assert(!clEnqueueReadImage(queue, images[0], CL_TRUE, zero, pixels, 0, 0, host, 0, NULL, NULL));
    assert(!clEnqueueSVMMemFill(queue, shared, host, 4, sizeof host, 0, NULL, NULL));
    assert(!clEnqueueSVMMemcpy(queue, CL_TRUE, shared + sizeof host, shared, sizeof host, 0, NULL, NULL));
}

int main(int argc, char **argv)
{
    (void)argv;
    cl_platform_id platform;
    cl_device_id device;
    assert(!clGetPlatformIDs(1, &platform, NULL) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    if (argc > 1)
        return 0;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue second = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    assert(!clRetainCommandQueue(queue) && !clReleaseCommandQueue(queue));
    const char *source = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }"
                         "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    assert(!clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    int values[COUNT] = {0};
    cl_mem buffer = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
    cl_kernel add = kernel_on(program, "add", buffer), twice = kernel_on(program, "twice", buffer);

    for (int step = 0; step < STEPS; step++) {
        nvtxRangePushA("step");
        assert(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
        nvtxRangePushA("encoder");
        for (int at = 0; at < 3; at++)
            run(queue, add, NULL);
        nvtxRangePop();
        nvtxRangePushA("head");
        cl_event event;
        run(queue, twice, &event);
        assert(!clWaitForEvents(1, &event) && !clReleaseEvent(event));
        nvtxRangePop();
        assert(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
        nvtxRangePop();
    }
    printf("%d\n", values[0]);

    nvtxRangePushA("copies");
    assert(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 1, sizeof values, values, 0, NULL, NULL) == CL_INVALID_VALUE);
    copy_every_way(second);
    assert(!clReleaseCommandQueue(second));
    nvtxRangePop();

    nvtxRangePushA("never awaited");
    run(queue, twice, NULL);
    nvtxRangePop();
    return 0;
}
