/* Stands in for libcuda.so.1, and aborts when it is misused. A fill keeps its stream busy for 1 us a byte. */
#undef NDEBUG
#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { INVALID_HANDLE = 400, NOT_READY = 600, RELAXED = 2, MOST_EVENTS = 256 };

typedef struct {
    int64_t busy_until_ns;
    int is_capturing;
} stream;

static _Atomic int64_t events[MOST_EVENTS]; /* when each happens */
static stream streams[8];
static atomic_int event_count, stream_count, wait_count;
static int the_context;
static _Thread_local void *contexts[8];
static _Thread_local int depth, capture_mode;

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void need_context(void)
{
    assert(depth && contexts[depth - 1] == &the_context);
}

static int64_t occupy(stream *on, int64_t ns)
{
    need_context();
    int64_t time = now();
    return on->busy_until_ns = (on->busy_until_ns > time ? on->busy_until_ns : time) + ns;
}

__attribute__((destructor)) static void report(void)
{
    printf("events %d\nwaits %d\n", event_count, wait_count);
}

int cuInit(unsigned flags)
{
    return (int)flags;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = &the_context;
    return device;
}

int cuCtxGetCurrent(void **context)
{
    *context = depth ? contexts[depth - 1] : NULL;
    return 0;
}

int cuCtxPushCurrent_v2(void *context)
{
    assert(depth < 8);
    contexts[depth++] = context;
    return 0;
}

int cuCtxPopCurrent_v2(void **context)
{
    assert(depth);
    *context = contexts[--depth];
    return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    *address = bytes;
    return 0;
}

int cuMemsetD8Async(uint64_t address, unsigned char value, size_t bytes, stream *on)
{
    (void)address, (void)value;
    occupy(on, on->is_capturing ? 0 : (int64_t)bytes * 1000);
    return 0;
}

int cuStreamCreate(stream **out, unsigned flags)
{
    (void)flags;
    need_context();
    *out = &streams[stream_count++];
    return 0;
}

int cuStreamDestroy_v2(stream *gone)
{
    return gone ? 0 : INVALID_HANDLE;
}

int cuStreamBeginCapture_v2(stream *on, int mode)
{
    on->is_capturing = 1;
    return mode;
}

int cuStreamEndCapture(stream *on, void **graph)
{
    on->is_capturing = 0;
    *graph = NULL;
    return 0;
}

int cuStreamIsCapturing(const stream *on, int *status)
{
    *status = on->is_capturing;
    return 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
    int old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return 0;
}

int cuEventCreate(_Atomic int64_t **event, unsigned flags)
{
    need_context();
    assert(!flags && event_count < MOST_EVENTS);
    *event = &events[event_count++];
    return 0;
}

int cuEventDestroy_v2(void *event)
{
    return event ? 0 : INVALID_HANDLE;
}

int cuEventRecord(_Atomic int64_t *event, stream *on)
{
    assert(!on->is_capturing);
    *event = occupy(on, 0);
    return 0;
}

int cuEventQuery(_Atomic int64_t *event)
{
    need_context();
    assert(capture_mode == RELAXED || event_count <= 2); /* else it would break another thread's graph capture */
    return *event > now() ? NOT_READY : 0;
}

int cuEventSynchronize(_Atomic int64_t *event)
{
    wait_count++;
    while (*event > now())
        continue;
    return 0;
}

int cuEventElapsedTime(float *ms, _Atomic int64_t *from, _Atomic int64_t *to)
{
    need_context();
    if (!*from || !*to)
        return INVALID_HANDLE;
    *ms = (float)((double)(*to - *from) / 1e6);
    return *from > now() || *to > now() ? NOT_READY : 0;
}
