/* Places in OpenCL's dispatch table, which only grows, so the layer needs no OpenCL headers. A test compares them. */
#ifndef OPL_ATTACH_OPENCL_SLOTS_H
#define OPL_ATTACH_OPENCL_SLOTS_H

#define OPENCL_SLOTS(X)                                                                                                \
    X(GetDeviceInfo, 3)                                                                                                \
    X(CreateCommandQueue, 9)                                                                                           \
    X(RetainCommandQueue, 10)                                                                                          \
    X(ReleaseCommandQueue, 11)                                                                                         \
    X(GetImageInfo, 21)                                                                                                \
    X(GetKernelInfo, 39)                                                                                               \
    X(GetEventInfo, 42)                                                                                                \
    X(RetainEvent, 43)                                                                                                 \
    X(ReleaseEvent, 44)                                                                                                \
    X(GetEventProfilingInfo, 45)                                                                                       \
    X(Flush, 46)                                                                                                       \
    X(EnqueueReadBuffer, 48)                                                                                           \
    X(EnqueueWriteBuffer, 49)                                                                                          \
    X(EnqueueCopyBuffer, 50)                                                                                           \
    X(EnqueueReadImage, 51)                                                                                            \
    X(EnqueueWriteImage, 52)                                                                                           \
    X(EnqueueCopyImage, 53)                                                                                            \
    X(EnqueueCopyImageToBuffer, 54)                                                                                    \
    X(EnqueueCopyBufferToImage, 55)                                                                                    \
    X(EnqueueNDRangeKernel, 59)                                                                                        \
    X(EnqueueTask, 60)                                                                                                 \
    X(EnqueueReadBufferRect, 86)                                                                                       \
    X(EnqueueWriteBufferRect, 87)                                                                                      \
    X(EnqueueCopyBufferRect, 88)                                                                                       \
    X(EnqueueFillBuffer, 102)                                                                                          \
    X(EnqueueFillImage, 103)                                                                                           \
    X(CreateCommandQueueWithProperties, 123)                                                                           \
    X(EnqueueSVMMemcpy, 129)                                                                                           \
    X(EnqueueSVMMemFill, 130)

#define AS_SLOT(function, place) SLOT_##function = (place),
enum { OPENCL_SLOTS(AS_SLOT) SLOT_COUNT };
#undef AS_SLOT

#endif
