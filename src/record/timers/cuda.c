/* Times CUDA work between two driver events. Those only tell the time from one to another, so a reference event, whose
 * host time is known, puts them on the host clock. */
#include <dlfcn.h>
#include <errno.h>
#include <opledger/record_devices.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { CUDA_ERROR_NOT_READY = 600, CU_STREAM_NON_BLOCKING = 1, CU_STREAM_CAPTURE_MODE_RELAXED = 2 };

/* Elapsed times are floats, in ms, and the clocks drift: an old reference is a poor one. */
enum { REFERENCE_LIFE_NS = 1000 * 1000 * 1000, REFERENCE_WAIT_NS = 100 * 1000, REFERENCE_RETRY_NS = 50 * 1000 * 1000 };

static struct {
    int (*CtxGetCurrent)(void **context);
    int (*CtxPushCurrent_v2)(void *context);
    int (*CtxPopCurrent_v2)(void **context);
    int (*StreamCreate)(void **stream, unsigned flags);
    int (*StreamDestroy_v2)(void *stream);
    int (*StreamIsCapturing)(void *stream, int *status);
    int (*ThreadExchangeStreamCaptureMode)(int *mode);
    int (*EventCreate)(void **event, unsigned flags);
    int (*EventDestroy_v2)(void *event);
    int (*EventRecord)(void *event, void *stream);
    int (*EventQuery)(void *event);
    int (*EventSynchronize)(void *event);
    int (*EventElapsedTime)(float *ms, void *from, void *to);
} cu;
static bool is_loaded;

typedef struct cuda_device {
    struct cuda_device *next;
    int number;
    void *context;
    pthread_mutex_t pool_lock;
    opl_cuda_launch *pool;
    pthread_mutex_t reference_lock;
    void *idle_stream, *reference, *next_reference;
    int64_t reference_ns, renew_at_ns;
} cuda_device;

struct opl_cuda_launch {
    opl_cuda_launch *next;
    cuda_device *device;
    void *start, *end, *stream;
    int64_t queued_ns;
    bool is_timed;
};

static cuda_device *_Atomic devices;

#define FIND(function) (*(void **)&cu.function = dlsym(library, "cu" #function))

static void load(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    is_loaded = library && FIND(CtxGetCurrent) && FIND(CtxPushCurrent_v2) && FIND(CtxPopCurrent_v2) &&
                FIND(StreamCreate) && FIND(StreamDestroy_v2) && FIND(StreamIsCapturing) &&
                FIND(ThreadExchangeStreamCaptureMode) && FIND(EventCreate) && FIND(EventDestroy_v2) &&
                FIND(EventRecord) && FIND(EventQuery) && FIND(EventSynchronize) && FIND(EventElapsedTime);
}

/* ---- Collecting ---- */

/* An event on an idle stream happens between its recording and our seeing it done. */
static void renew_reference(cuda_device *device)
{
    int64_t before = opl_now_ns(), after;
    device->renew_at_ns = before + REFERENCE_RETRY_NS;
    if (cu.EventRecord(device->next_reference, device->idle_stream))
        return;
    int status;
    do {
        status = cu.EventQuery(device->next_reference);
        after = opl_now_ns();
    } while (status == CUDA_ERROR_NOT_READY && after - before < REFERENCE_WAIT_NS);
    if (status || after - before > REFERENCE_WAIT_NS)
        return;
    void *old = device->reference;
    device->reference = device->next_reference;
    device->next_reference = old;
    device->reference_ns = before + (after - before) / 2;
    device->renew_at_ns = after + REFERENCE_LIFE_NS;
}

static bool elapsed(void *from, void *to, int64_t *ns)
{
    float ms = 0;
    int status = cu.EventElapsedTime(&ms, from, to);
    *ns = (int64_t)((double)ms * 1e6 + (ms < 0 ? -0.5 : 0.5));
    return !status;
}

static int read_times(const opl_cuda_launch *launch, opl_device_times *times)
{
    int status = cu.EventQuery(launch->end);
    if (status)
        return status == CUDA_ERROR_NOT_READY ? 0 : -1;
    cuda_device *device = launch->device;
    int64_t offset = 0, duration = 0;
    pthread_mutex_lock(&device->reference_lock);
    if (opl_now_ns() >= device->renew_at_ns)
        renew_reference(device);
    bool is_known =
        elapsed(device->reference, launch->start, &offset) && elapsed(launch->start, launch->end, &duration);
    int64_t start_ns = device->reference_ns + offset;
    pthread_mutex_unlock(&device->reference_lock);
    if (!is_known)
        return -1;
    /* The reference is a few microseconds out, but work cannot start before it is queued. */
    times->queued_ns = launch->queued_ns;
    times->start_ns = start_ns > launch->queued_ns ? start_ns : launch->queued_ns;
    times->end_ns = times->start_ns + duration;
    return 1;
}

static int collect(void *context, void *token, opl_device_times *times)
{
    const cuda_device *device = context;
    const opl_cuda_launch *launch = token;
    if (!launch || !launch->is_timed || cu.CtxPushCurrent_v2(device->context))
        return -1;
    /* In the default mode, a query from this thread would break a graph capture on another. */
    int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool is_relaxed = !cu.ThreadExchangeStreamCaptureMode(&mode);
    int state = read_times(launch, times);
    if (is_relaxed)
        cu.ThreadExchangeStreamCaptureMode(&mode);
    void *popped;
    cu.CtxPopCurrent_v2(&popped);
    return state;
}

/* ---- The pool of events ---- */

static void release(void *context, void *token)
{
    cuda_device *device = context;
    opl_cuda_launch *launch = token;
    pthread_mutex_lock(&device->pool_lock);
    launch->next = device->pool;
    device->pool = launch;
    pthread_mutex_unlock(&device->pool_lock);
}

static opl_cuda_launch *take_launch(cuda_device *device)
{
    pthread_mutex_lock(&device->pool_lock);
    opl_cuda_launch *launch = device->pool;
    if (launch)
        device->pool = launch->next;
    pthread_mutex_unlock(&device->pool_lock);
    if (!launch && (launch = calloc(1, sizeof *launch)))
        launch->device = device;
    return launch;
}

static bool ensure_event(const cuda_device *device, void **event)
{
    if (!*event && !cu.CtxPushCurrent_v2(device->context)) {
        void *popped;
        if (cu.EventCreate(event, 0))
            *event = NULL;
        cu.CtxPopCurrent_v2(&popped);
    }
    return *event;
}

/* ---- The public calls ---- */

/* The first record of an event is slow, so this reference only stands in until renew_reference() succeeds. */
static bool make_first_reference(cuda_device *device)
{
    if (cu.StreamCreate(&device->idle_stream, CU_STREAM_NON_BLOCKING) || !ensure_event(device, &device->reference) ||
        !ensure_event(device, &device->next_reference) || cu.EventRecord(device->reference, device->idle_stream) ||
        cu.EventSynchronize(device->reference))
        return false;
    device->reference_ns = opl_now_ns();
    renew_reference(device);
    return true;
}

static void discard_device(cuda_device *device)
{
    if (device->reference)
        cu.EventDestroy_v2(device->reference);
    if (device->next_reference)
        cu.EventDestroy_v2(device->next_reference);
    if (device->idle_stream)
        cu.StreamDestroy_v2(device->idle_stream);
    free(device);
}

int opl_cuda_device_add(int *device, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!device)
        return EINVAL;
    *device = -1;
    pthread_once(&once, load);
    if (!is_loaded)
        return ENOSYS;
    void *context = NULL;
    if (cu.CtxGetCurrent(&context) || !context)
        return EINVAL;
    cuda_device *added = malloc(sizeof *added);
    if (!added)
        return ENOMEM;
    *added = (cuda_device){
        .context = context, .pool_lock = PTHREAD_MUTEX_INITIALIZER, .reference_lock = PTHREAD_MUTEX_INITIALIZER};
    opl_timer timer = {
        .size = sizeof timer, .context = added, .collect = collect, .release = release, .on_host_clock = 1};
    if (!make_first_reference(added) || (added->number = opl_device_add(name, &timer)) < 0) {
        discard_device(added);
        return ENOMEM;
    }
    added->next = devices;
    while (!atomic_compare_exchange_weak(&devices, &added->next, added))
        continue;
    *device = added->number;
    return 0;
}

/* Work that goes into a graph does not run now. */
static bool is_building_graph(void *stream)
{
    int status = 0;
    return cu.StreamIsCapturing(stream, &status) || status;
}

opl_cuda_launch *opl_cuda_launch_begin(int device, opl_name call, void *stream)
{
    if (!opl_launch_begin(call))
        return NULL;
    int saved_errno = errno;
    cuda_device *found = devices;
    while (found && found->number != device)
        found = found->next;
    opl_cuda_launch *launch = found && !is_building_graph(stream) ? take_launch(found) : NULL;
    if (launch) {
        bool has_events = ensure_event(found, &launch->start) && ensure_event(found, &launch->end);
        launch->stream = stream;
        launch->queued_ns = opl_now_ns();
        launch->is_timed = has_events && !cu.EventRecord(launch->start, stream);
    }
    errno = saved_errno;
    return launch;
}

void opl_cuda_launch_end(opl_cuda_launch *launch, const opl_work *work)
{
    if (!launch || !work) {
        if (launch)
            release(launch->device, launch);
        opl_launch_end(NULL);
        return;
    }
    int saved_errno = errno;
    launch->is_timed = launch->is_timed && !cu.EventRecord(launch->end, launch->stream);
    opl_work timed = {0};
    memcpy(&timed, work, work->size < sizeof timed ? work->size : sizeof timed);
    timed.size = sizeof timed;
    timed.device = launch->device->number;
    timed.token = launch;
    opl_launch_end(&timed);
    errno = saved_errno;
}
