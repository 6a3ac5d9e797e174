/* Keeps the work that was given to a device until the device's timer can say when it ran. */
#include <errno.h>
#include <stdlib.h>

#include "record/stream.h"

enum { MOST_PENDING = 1 << 18, BATCH = 256 };

_Static_assert(sizeof(opl_device_times) == 24, "released timers fill this whole, and it has no size field");
_Static_assert(sizeof(opl_timer) == offsetof(opl_timer, on_host_clock) + 2 * sizeof(int),
               "a new field must make `size` larger: end the struct without padding, and name its last field here");

typedef struct pending_work {
    struct pending_work *next;
    work_record record;
    void *token;
    uint32_t epoch;
} pending_work;

static pending_work *_Atomic submitted;                 /* newest first */
static pending_work *waiting, **waiting_end = &waiting; /* oldest first; under files_lock */
static atomic_uint pending_count;

int opl_device_add(const char *name, const opl_timer *timer)
{
    int saved_errno = errno, number = -1;
    recorder_prepare();
    pthread_mutex_lock(&recorder.lock);
    uint32_t count = recorder.device_count;
    if (count < MOST_DEVICES && (recorder.devices[count].name = strndup(name ? name : "", LONGEST_TEXT))) {
        take_options(&recorder.devices[count].timer, sizeof(opl_timer), timer);
        number = (int)recorder.device_count++;
    }
    pthread_mutex_unlock(&recorder.lock);
    errno = saved_errno;
    return number;
}

int opl_launch_begin(opl_name call)
{
    if (current_gate() & GATE_DEVICES)
        return begin_span(RECORD_LAUNCH, call, NULL);
    this_thread.skipped++;
    return 0;
}

static void release_token(uint32_t device, void *token)
{
    const opl_timer *timer = &recorder.devices[device].timer;
    if (token && timer->release)
        timer->release(timer->context, token);
}

static bool submit(stream *own, const opl_work *work)
{
    const opl_timer *timer = &recorder.devices[work->device].timer;
    pending_work *added = pending_count < MOST_PENDING ? malloc(sizeof *added) : NULL;
    uint64_t launch = next_id();
    if (!added || !stream_put(own, RECORD_LAUNCH_ID, &launch, sizeof launch, NULL, NULL)) {
        recorder.mishaps.lost_work++;
        free(added);
        return false;
    }
    *added = (pending_work){.next = submitted,
                            .record = {.launch = launch,
                                       .bytes = work->bytes,
                                       .device = (uint32_t)work->device,
                                       .stream = work->stream,
                                       .name = work->name,
                                       .kind = (uint16_t)work->kind,
                                       .clock = !timer->collect        ? CLOCK_OF_LAUNCH
                                                : timer->on_host_clock ? CLOCK_OF_HOST
                                                                       : CLOCK_OF_DEVICE},
                            .token = work->token,
                            .epoch = own->epoch};
    pending_count++;
    while (!atomic_compare_exchange_weak(&submitted, &added->next, added))
        continue;
    return true;
}

void opl_launch_end(const opl_work *work)
{
    int saved_errno = errno;
    opl_work known;
    take_options(&known, sizeof known, work);
    stream *own = recording_stream();
    if (work && known.device >= 0 && (uint32_t)known.device < recorder.device_count && !(own && submit(own, &known)))
        release_token((uint32_t)known.device, known.token);
    opl_end();
    errno = saved_errno;
}

static void take_submitted(void)
{
    pending_work *newest = atomic_exchange(&submitted, NULL), *oldest_first = NULL;
    for (pending_work *work = newest, *next; work; work = next) {
        next = work->next;
        work->next = oldest_first;
        oldest_first = work;
    }
    if (newest) {
        *waiting_end = oldest_first;
        waiting_end = &newest->next;
    }
}

/* Whether there is nothing more to wait for. */
static bool poll_work(pending_work *work)
{
    const opl_timer *timer = &recorder.devices[work->record.device].timer;
    opl_device_times times = {0};
    int state = timer->collect ? timer->collect(timer->context, work->token, &times) : 1;
    if (state > 0) {
        work->record.queued_ns = times.queued_ns;
        work->record.start_ns = times.start_ns;
        work->record.end_ns = times.end_ns;
    }
    return state != 0;
}

static void write_work(const work_record *records, size_t count)
{
    for (opl_capture *capture = recorder.captures; count && capture; capture = capture->next) {
        file_write_tables(capture);
        file_write(capture, CHUNK_WORK, 0, records, count * sizeof *records);
    }
}

void collect_device_work(void)
{
    take_submitted();
    work_record finished[BATCH];
    size_t count = 0;
    for (waiting_end = &waiting; *waiting_end;) {
        pending_work *work = *waiting_end;
        if (recorder.captures && !poll_work(work)) {
            waiting_end = &work->next;
            continue;
        }
        *waiting_end = work->next;
        finished[count++] = work->record;
        release_token(work->record.device, work->token);
        free(work);
        pending_count--;
        if (count == BATCH) {
            write_work(finished, count);
            count = 0;
        }
    }
    write_work(finished, count);
}

bool device_work_is_pending(const opl_capture *capture)
{
    for (const pending_work *work = waiting; work; work = work->next)
        if (capture_has_epoch(capture, work->epoch))
            return true;
    return false;
}

void abandon_device_work(opl_capture *capture)
{
    file_write_tables(capture);
    for (const pending_work *work = waiting; work; work = work->next)
        if (capture_has_epoch(capture, work->epoch))
            file_write(capture, CHUNK_WORK, 0, &work->record, sizeof work->record);
}

void forget_device_work(void)
{
    submitted = waiting = NULL;
    waiting_end = &waiting;
    pending_count = 0;
}
