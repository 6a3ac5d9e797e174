/* Usage: cuda_fills OUTPUT.opl. Queues fills through whichever libcuda.so.1 is found; exits with 77 without a GPU. */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <opledger/record_devices.h>
#include <stdio.h>

enum { FILLS = 4, BYTES = 20000, ROUNDS = 3 };

#define CU(name, parameters) ((int(*) parameters)dlsym(library, "cu" #name))

static void *library, *stream;
static uint64_t memory;
static int device;

static void fill(const char *op)
{
    opl_begin(OPL_OP, opl_intern(op));
    opl_cuda_launch *launch = opl_cuda_launch_begin(device, opl_intern("cuMemsetD8Async"), stream);
    assert(!CU(MemsetD8Async, (uint64_t, unsigned char, size_t, void *))(memory, 1, BYTES, stream));
    opl_cuda_launch_end(launch, &(opl_work){.size = sizeof(opl_work), .kind = OPL_FILL, .stream = 7, .bytes = BYTES});
    opl_end();
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    library = dlopen("libcuda.so.1", RTLD_NOW);
    assert(opl_cuda_device_add(&device, "no context") == (library ? EINVAL : ENOSYS) && device == -1);
    void *context, *graph;
    if (!library || CU(Init, (unsigned))(0) || CU(DevicePrimaryCtxRetain, (void **, int))(&context, 0)) {
        fputs("needs an NVIDIA GPU\n", stderr);
        return 77;
    }
    assert(!CU(CtxPushCurrent_v2, (void *))(context));
    assert(!CU(StreamCreate, (void **, unsigned))(&stream, 1));
    assert(!CU(MemAlloc_v2, (uint64_t *, size_t))(&memory, BYTES));
    assert(!opl_cuda_device_add(&device, "cuda0"));
    fill("unrecorded");

    /* Each round can reuse the events of the one before, and replaces its file. */
    for (int round = 0; round < ROUNDS; round++) {
        opl_capture *capture;
        assert(!opl_capture_start(&capture, argv[1], NULL));
        opl_cuda_launch_end(opl_cuda_launch_begin(device, opl_intern("failed"), stream), NULL);
        for (int at = 0; at < FILLS; at++)
            fill("zero");
        assert(!CU(StreamBeginCapture_v2, (void *, int))(stream, 0));
        fill("into a graph");
        assert(!CU(StreamEndCapture, (void *, void **))(stream, &graph));
        assert(!opl_capture_stop(capture));
    }
    return 0;
}
