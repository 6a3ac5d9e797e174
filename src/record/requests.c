/* Keeps track of the requests in flight, which a capture waits for when it stops. A request has a part on each
 * thread that it was handed to, and ends with its last part. */
#include <stdlib.h>

#include "record/stream.h"

opl_request *request_begin(const stream *own, opl_name name)
{
    opl_request *request = calloc(1, sizeof *request);
    if (!request)
        return NULL;
    request->name = name;
    request->parts = 1;
    request->generation = recorder.generation;
    recorder.requests_in_flight++;
    if (!current_gate())
        return request;
    /* Under the lock, so that a capture which is stopping either sees the request or does not have it. */
    pthread_mutex_lock(&recorder.lock);
    request->id = next_id();
    request->epoch = recording_epoch(own, current_gate());
    request->is_recorded = request->epoch != 0;
    if (request->is_recorded) {
        request->next = recorder.requests;
        if (request->next)
            request->next->previous = request;
        recorder.requests = request;
    }
    pthread_mutex_unlock(&recorder.lock);
    return request;
}

void request_end_part(stream *own, opl_request *request)
{
    if (atomic_fetch_sub(&request->parts, 1) > 1)
        return;
    bool is_ours = request->generation == recorder.generation;
    recorder.requests_in_flight -= is_ours;
    if (is_ours && request->is_recorded) {
        if (own && current_gate())
            stream_put(own, RECORD_REQUEST_DONE, &request->id, sizeof request->id, NULL, NULL);
        pthread_mutex_lock(&recorder.lock);
        *(request->previous ? &request->previous->next : &recorder.requests) = request->next;
        if (request->next)
            request->next->previous = request->previous;
        pthread_cond_broadcast(&recorder.request_ended);
        pthread_mutex_unlock(&recorder.lock);
    }
    free(request);
}

opl_request *opl_request_hand_off(void)
{
    opl_request *request = this_thread.stream ? this_thread.stream->request : NULL;
    if (request)
        request->parts++;
    return request;
}

void opl_request_resume(opl_request *request)
{
    if (request)
        begin_span(RECORD_REQUEST, request->name, request);
    else
        this_thread.skipped++;
}
