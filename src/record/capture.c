/* Starts and stops captures. Stopping has two parts: the capture is closed to new spans at once, and its file is
 * finished when the requests and device work that began in it have ended, or the wait has run out. */
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "record/stream.h"
#include "record/tracer.h"

enum {
    USUAL_WAIT_MS = 1000,
    USUAL_BUFFER_BYTES = 128 << 20,
    DEVICE_POLL_NS = 500000,
    USUAL_WARM_UP = 3,
    USUAL_RUNS = 10
};

/* Under `lock`. */
static void publish_gate(void)
{
    uint64_t flags = 0;
    size_t buffer_bytes = 0;
    for (const opl_capture *capture = recorder.captures; capture; capture = capture->next) {
        flags |= GATE_LIVE | (capture->end_epoch == UINT32_MAX ? GATE_OPEN : 0) |
                 (capture->collectors ? GATE_COLLECTS : 0) | (capture->omit & OPL_OMIT_DETAILS ? 0 : GATE_DETAILS) |
                 (capture->omit & OPL_OMIT_DEVICE_TIME ? 0 : GATE_DEVICES);
        buffer_bytes = capture->buffer_bytes > buffer_bytes ? capture->buffer_bytes : buffer_bytes;
    }
    limit_blocks(buffer_bytes);
    recorder.gate = flags ? (uint64_t)recorder.epoch << GATE_FLAG_BITS | flags : 0;
}

static int make_live(opl_capture *capture)
{
    lock_files();
    int error = writer_start();
    if (!error) {
        write_everything(); /* what is older is not this capture's */
        pthread_mutex_lock(&recorder.lock);
        capture->first_epoch = ++recorder.epoch;
        capture->status.earlier_requests = recorder.requests_in_flight;
        capture->next = recorder.captures;
        recorder.captures = capture;
        publish_gate();
        pthread_mutex_unlock(&recorder.lock);
        file_write_status(capture);
    }
    unlock_files();
    return error;
}

int opl_capture_start(opl_capture **out, const char *path, const opl_capture_options *options)
{
    if (out)
        *out = NULL;
    if (!out || !path)
        return EINVAL;
    recorder_prepare();
    opl_capture_options known;
    take_options(&known, sizeof known, options);
    opl_capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return ENOMEM;
    *capture = (opl_capture){.generation = recorder.generation,
                             .omit = known.omit,
                             .end_epoch = UINT32_MAX,
                             .stop_wait_ms = known.stop_wait_ms ? known.stop_wait_ms : USUAL_WAIT_MS,
                             .buffer_bytes = known.buffer_bytes ? known.buffer_bytes : USUAL_BUFFER_BYTES};
    lock_files();
    int error = file_open(capture, path);
    unlock_files();
    if (!error) {
        add_collectors(capture, &known);
        error = make_live(capture);
        if (error)
            file_close(capture);
    }
    if (error) {
        drop_collectors(capture);
        free(capture);
    }
    *out = error ? NULL : capture;
    return error;
}

void opl_capture_note(opl_capture *capture, const char *text)
{
    if (!capture || !text || capture->generation != recorder.generation)
        return;
    int saved_errno = errno;
    lock_files();
    file_write(capture, CHUNK_NOTE, 0, text, strnlen(text, LONGEST_TEXT));
    unlock_files();
    errno = saved_errno;
}

/* A request that the caller is itself inside cannot end while it waits. */
static bool is_callers(const opl_request *request)
{
    const stream *own = this_thread.stream;
    for (uint32_t at = 0; own && at < own->depth; at++)
        if (!own->frames[at].is_plain && own->frames[at].request == request)
            return true;
    return false;
}

static bool has_requests_in_flight(const opl_capture *capture)
{
    for (const opl_request *request = recorder.requests; request; request = request->next)
        if (capture_has_epoch(capture, request->epoch) && !is_callers(request))
            return true;
    return false;
}

void capture_close(opl_capture *capture)
{
    if (!capture || capture->end_epoch != UINT32_MAX)
        return;
    lock_files();
    pthread_mutex_lock(&recorder.lock);
    capture->end_epoch = ++recorder.epoch;
    publish_gate();
    pthread_mutex_unlock(&recorder.lock);
    file_write_status(capture);
    unlock_files();
}

static void close_and_wait(opl_capture *capture, int64_t deadline_ns)
{
    capture_close(capture);
    pthread_mutex_lock(&recorder.lock);
    while (has_requests_in_flight(capture) && opl_now_ns() < deadline_ns)
        wait_until(&recorder.request_ended, deadline_ns);
    pthread_mutex_unlock(&recorder.lock);
}

static void finish(opl_capture *capture, int64_t deadline_ns)
{
    lock_files();
    for (collect_device_work(); device_work_is_pending(capture) && opl_now_ns() < deadline_ns; collect_device_work()) {
        unlock_files();
        nanosleep(&(struct timespec){0, DEVICE_POLL_NS}, NULL);
        lock_files();
    }
    write_everything();
    abandon_device_work(capture);
    capture->status.is_complete = true;
    file_write_status(capture);

    pthread_mutex_lock(&recorder.lock);
    opl_capture **link = &recorder.captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    publish_gate();
    pthread_mutex_unlock(&recorder.lock);
    collect_device_work(); /* with no capture left, this releases the tokens */
    unlock_files();
}

int opl_capture_stop(opl_capture *capture)
{
    if (!capture)
        return EINVAL;
    int error = 0;
    if (capture->generation == recorder.generation) {
        int64_t deadline_ns = opl_now_ns() + (int64_t)capture->stop_wait_ms * 1000000;
        close_and_wait(capture, deadline_ns);
        finish(capture, deadline_ns);
        error = file_close(capture);
        error = capture->status.write_error ? (int)capture->status.write_error : error;
        drop_collectors(capture);
    }
    free(capture->path); /* a forked child still has its copy */
    free(capture);
    return error;
}

int opl_profile(const char *path, void (*function)(void *), void *payload, const opl_profile_options *options)
{
    opl_profile_options known;
    take_options(&known, sizeof known, options);
    if (!function || known.runs < 0)
        return EINVAL;
    for (int run = 0; run < (known.warm_up_runs ? known.warm_up_runs : USUAL_WARM_UP); run++)
        function(payload);
    opl_name name = opl_intern("run");
    opl_capture *capture;
    int error = opl_capture_start(&capture, path, known.capture);
    if (error)
        return error;
    for (int run = 0; run < (known.runs ? known.runs : USUAL_RUNS); run++) {
        opl_begin(OPL_STEP, name);
        function(payload);
        opl_end();
    }
    return opl_capture_stop(capture);
}
