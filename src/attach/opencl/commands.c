/* Records each OpenCL command that runs a kernel, copies or fills. */
#include "attach/opencl/opencl.h"

enum { CL_IMAGE_ELEMENT_SIZE = 0x1111, CL_KERNEL_FUNCTION_NAME = 0x1190, LONGEST_NAME = 4096 };

typedef struct {
    void **event; /* where the driver leaves it: with the program, or in `own_event` if that wants none */
    void *own_event;
    bool is_recorded;
    opl_work placed;
} launch;

static void begin_launch(launch *call, const char *function, void *queue, void **event)
{
    *call = (launch){.event = event};
    bool is_timed = place_on_queue(&call->placed, queue);
    need_capture();
    call->is_recorded = opl_launch_begin(opl_intern(function)) && is_timed;
    if (call->is_recorded && !event)
        call->event = &call->own_event;
}

static void end_launch(const launch *call, opl_work work)
{
    work.size = sizeof work;
    work.device = call->placed.device;
    work.stream = call->placed.stream;
    work.token = *call->event;
    if (work.token && !call->own_event && ACT(RetainEvent, work.token))
        work.token = NULL;
    if (work.token)
        expect_event();
    opl_launch_end(&work);
}

static opl_work run_of(void *kernel)
{
    char name[LONGEST_NAME];
    bool is_named = QUERY(GetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name);
    return (opl_work){.kind = OPL_KERNEL, .name = opl_intern(is_named ? name : "(unnamed)")};
}

static opl_work copy_of(opl_work_kind kind, uint64_t bytes)
{
    return (opl_work){.kind = kind, .bytes = bytes};
}

static uint64_t volume(const size_t *region)
{
    return (uint64_t)region[0] * region[1] * region[2];
}

static uint64_t image_bytes(void *image, const size_t *region)
{
    size_t element;
    return QUERY(GetImageInfo, image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element) ? element * volume(region) : 0;
}

#define WAITS uint32_t wait_count, void *const *waits, void **event

/* The body of a hook. `work` is evaluated only once the driver has accepted the arguments. */
#define RETURN_RECORDED(function, work, ...)                                                                           \
    launch call;                                                                                                       \
    begin_launch(&call, "cl" #function, queue, event);                                                                 \
    int32_t error = BELOW(function)(queue, __VA_ARGS__, wait_count, waits, call.event);                                \
    if (!error && call.is_recorded)                                                                                    \
        end_launch(&call, work);                                                                                       \
    else                                                                                                               \
        opl_launch_end(NULL);                                                                                          \
    return error

static int32_t on_EnqueueNDRangeKernel(void *queue, void *kernel, uint32_t dimensions, const size_t *offset,
                                       const size_t *global, const size_t *local, WAITS)
{
    RETURN_RECORDED(EnqueueNDRangeKernel, run_of(kernel), kernel, dimensions, offset, global, local);
}

static int32_t on_EnqueueTask(void *queue, void *kernel, WAITS)
{
    RETURN_RECORDED(EnqueueTask, run_of(kernel), kernel);
}

static int32_t on_EnqueueReadBuffer(void *queue, void *buffer, uint32_t blocks, size_t offset, size_t bytes, void *host,
                                    WAITS)
{
    RETURN_RECORDED(EnqueueReadBuffer, copy_of(OPL_COPY_TO_HOST, bytes), buffer, blocks, offset, bytes, host);
}

static int32_t on_EnqueueWriteBuffer(void *queue, void *buffer, uint32_t blocks, size_t offset, size_t bytes,
                                     const void *host, WAITS)
{
    RETURN_RECORDED(EnqueueWriteBuffer, copy_of(OPL_COPY_TO_DEVICE, bytes), buffer, blocks, offset, bytes, host);
}

static int32_t on_EnqueueCopyBuffer(void *queue, void *from, void *to, size_t from_offset, size_t to_offset,
                                    size_t bytes, WAITS)
{
    RETURN_RECORDED(EnqueueCopyBuffer, copy_of(OPL_COPY_ON_DEVICE, bytes), from, to, from_offset, to_offset, bytes);
}

static int32_t on_EnqueueFillBuffer(void *queue, void *buffer, const void *pattern, size_t pattern_bytes, size_t offset,
                                    size_t bytes, WAITS)
{
    RETURN_RECORDED(EnqueueFillBuffer, copy_of(OPL_FILL, bytes), buffer, pattern, pattern_bytes, offset, bytes);
}

static int32_t on_EnqueueReadBufferRect(void *queue, void *buffer, uint32_t blocks, const size_t *buffer_origin,
                                        const size_t *host_origin, const size_t *region, size_t buffer_row,
                                        size_t buffer_slice, size_t host_row, size_t host_slice, void *host, WAITS)
{
    RETURN_RECORDED(EnqueueReadBufferRect, copy_of(OPL_COPY_TO_HOST, volume(region)), buffer, blocks, buffer_origin,
                    host_origin, region, buffer_row, buffer_slice, host_row, host_slice, host);
}

static int32_t on_EnqueueWriteBufferRect(void *queue, void *buffer, uint32_t blocks, const size_t *buffer_origin,
                                         const size_t *host_origin, const size_t *region, size_t buffer_row,
                                         size_t buffer_slice, size_t host_row, size_t host_slice, const void *host,
                                         WAITS)
{
    RETURN_RECORDED(EnqueueWriteBufferRect, copy_of(OPL_COPY_TO_DEVICE, volume(region)), buffer, blocks, buffer_origin,
                    host_origin, region, buffer_row, buffer_slice, host_row, host_slice, host);
}

static int32_t on_EnqueueCopyBufferRect(void *queue, void *from, void *to, const size_t *from_origin,
                                        const size_t *to_origin, const size_t *region, size_t from_row,
                                        size_t from_slice, size_t to_row, size_t to_slice, WAITS)
{
    RETURN_RECORDED(EnqueueCopyBufferRect, copy_of(OPL_COPY_ON_DEVICE, volume(region)), from, to, from_origin,
                    to_origin, region, from_row, from_slice, to_row, to_slice);
}

static int32_t on_EnqueueReadImage(void *queue, void *image, uint32_t blocks, const size_t *origin,
                                   const size_t *region, size_t row, size_t slice, void *host, WAITS)
{
    RETURN_RECORDED(EnqueueReadImage, copy_of(OPL_COPY_TO_HOST, image_bytes(image, region)), image, blocks, origin,
                    region, row, slice, host);
}

static int32_t on_EnqueueWriteImage(void *queue, void *image, uint32_t blocks, const size_t *origin,
                                    const size_t *region, size_t row, size_t slice, const void *host, WAITS)
{
    RETURN_RECORDED(EnqueueWriteImage, copy_of(OPL_COPY_TO_DEVICE, image_bytes(image, region)), image, blocks, origin,
                    region, row, slice, host);
}

static int32_t on_EnqueueCopyImage(void *queue, void *from, void *to, const size_t *from_origin,
                                   const size_t *to_origin, const size_t *region, WAITS)
{
    RETURN_RECORDED(EnqueueCopyImage, copy_of(OPL_COPY_ON_DEVICE, image_bytes(from, region)), from, to, from_origin,
                    to_origin, region);
}

static int32_t on_EnqueueFillImage(void *queue, void *image, const void *colour, const size_t *origin,
                                   const size_t *region, WAITS)
{
    RETURN_RECORDED(EnqueueFillImage, copy_of(OPL_FILL, image_bytes(image, region)), image, colour, origin, region);
}

static int32_t on_EnqueueCopyImageToBuffer(void *queue, void *image, void *buffer, const size_t *origin,
                                           const size_t *region, size_t offset, WAITS)
{
    RETURN_RECORDED(EnqueueCopyImageToBuffer, copy_of(OPL_COPY_ON_DEVICE, image_bytes(image, region)), image, buffer,
                    origin, region, offset);
}

static int32_t on_EnqueueCopyBufferToImage(void *queue, void *buffer, void *image, size_t offset, const size_t *origin,
                                           const size_t *region, WAITS)
{
    RETURN_RECORDED(EnqueueCopyBufferToImage, copy_of(OPL_COPY_ON_DEVICE, image_bytes(image, region)), buffer, image,
                    offset, origin, region);
}

static int32_t on_EnqueueSVMMemcpy(void *queue, uint32_t blocks, void *to, const void *from, size_t bytes, WAITS)
{
    RETURN_RECORDED(EnqueueSVMMemcpy, copy_of(OPL_COPY_ON_DEVICE, bytes), blocks, to, from, bytes);
}

static int32_t on_EnqueueSVMMemFill(void *queue, void *to, const void *pattern, size_t pattern_bytes, size_t bytes,
                                    WAITS)
{
    RETURN_RECORDED(EnqueueSVMMemFill, copy_of(OPL_FILL, bytes), to, pattern, pattern_bytes, bytes);
}

void hook_commands(opencl_function *table)
{
    HOOK(table, EnqueueNDRangeKernel);
    HOOK(table, EnqueueTask);
    HOOK(table, EnqueueReadBuffer);
    HOOK(table, EnqueueWriteBuffer);
    HOOK(table, EnqueueCopyBuffer);
    HOOK(table, EnqueueFillBuffer);
    HOOK(table, EnqueueReadBufferRect);
    HOOK(table, EnqueueWriteBufferRect);
    HOOK(table, EnqueueCopyBufferRect);
    HOOK(table, EnqueueReadImage);
    HOOK(table, EnqueueWriteImage);
    HOOK(table, EnqueueCopyImage);
    HOOK(table, EnqueueFillImage);
    HOOK(table, EnqueueCopyImageToBuffer);
    HOOK(table, EnqueueCopyBufferToImage);
    HOOK(table, EnqueueSVMMemcpy);
    HOOK(table, EnqueueSVMMemFill);
}
