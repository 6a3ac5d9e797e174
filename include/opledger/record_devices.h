/* Ready-made device timers for libopledger_record. See docs/devices.md.
 *
 * They never wait for a device. The vendor's library is loaded when the first device is added, and its handles are
 * passed as void *, so its headers are not needed. Both calls that add a device give 0 and set *device to a number for
 * opl_work, or set it to -1, which records no work, and give:
 *   ENOSYS   the library is not installed
 *   EINVAL   it is not a queue (OpenCL), or the thread has no current context (CUDA)
 *   ENOTSUP  the queue was made without CL_QUEUE_PROFILING_ENABLE
 *   ENOMEM   no room for another device, or for its events */
#ifndef OPLEDGER_RECORD_DEVICES_H
#define OPLEDGER_RECORD_DEVICES_H

#include <opledger/record.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Adds the device of a cl_command_queue. Its other queues use the same number, each with its own opl_work.stream. */
OPL_RECORD_API int opl_opencl_device_add(int *device, const char *name, void *queue);

/* In place of opl_launch_end(). work->token is the command's cl_event; the caller keeps its own reference to that. */
OPL_RECORD_API void opl_opencl_launch_end(const opl_work *work);

/* Adds the thread's current context as a device. */
OPL_RECORD_API int opl_cuda_device_add(int *device, const char *name);

/* In place of opl_launch_begin() and opl_launch_end(), around a call that puts work on a CUstream or cudaStream_t. Give
 * the second whatever the first returned. work->device and work->token are ignored. */
typedef struct opl_cuda_launch opl_cuda_launch;
OPL_RECORD_API opl_cuda_launch *opl_cuda_launch_begin(int device, opl_name call, void *stream);
OPL_RECORD_API void opl_cuda_launch_end(opl_cuda_launch *launch, const opl_work *work);

#ifdef __cplusplus
}
#endif

#endif
