/* What each synchronising call waited for.
 *
 * A program records one CUDA event many times. Since CUPTI 12.8 a wait names the very recording, by its `sync_id`.
 * Before that it means the event's latest one, and correlation ids rise with each call. */
#include "base/sort.h"
#include "read/opl/traced.h"

/* Puts each wait after the recording that it means, with no other recording between them. */
static int compare_uses(const void *a, const void *b, const void *context)
{
    (void)context;
    const traced_wait *x = a, *y = b;
    if (x->event != y->event)
        return COMPARE(x->event, y->event);
    if (x->sync_id != y->sync_id)
        return COMPARE(x->sync_id, y->sync_id);
    return x->sync_id ? COMPARE(x->kind != TRACED_EVENT_RECORD, y->kind != TRACED_EVENT_RECORD)
                      : COMPARE(x->correlation, y->correlation);
}

static void add_wait(player *state, const traced_wait *wait, const traced_wait *recording)
{
    static const wait_kind kinds[] = {[TRACED_HOST_FOR_EVENT] = WAIT_HOST_FOR_EVENT,
                                      [TRACED_STREAM_FOR_EVENT] = WAIT_STREAM_FOR_EVENT,
                                      [TRACED_HOST_FOR_STREAM] = WAIT_HOST_FOR_STREAM,
                                      [TRACED_HOST_FOR_DEVICE] = WAIT_HOST_FOR_DEVICE};
    trace *whole = state->trace;
    /* A context that ran no work has no known device, and nothing on it to wait for. */
    uint32_t context = map_find(&state->traced.contexts, &wait->context);
    if (wait->kind >= COUNT_OF(kinds) || !wait->correlation || context == NONE)
        return;
    wait_kind kind = kinds[wait->kind];
    bool has_recording = (kind == WAIT_STREAM_FOR_EVENT || kind == WAIT_HOST_FOR_EVENT) && recording &&
                         recording->event == wait->event && recording->sync_id == wait->sync_id;
    stated_wait added = {.stream = kind == WAIT_STREAM_FOR_EVENT || kind == WAIT_HOST_FOR_STREAM ? (int64_t)wait->stream
                                                                                                 : UNKNOWN,
                         .event_stream = has_recording ? (int64_t)recording->stream : UNKNOWN,
                         .call = traced_link(whole, wait->correlation),
                         .event_call = has_recording ? traced_link(whole, recording->correlation) : 0,
                         .device = state->traced.contexts.at[context].device,
                         .kind = kind};
    vec_push(whole->arena, &whole->waits, added);
}

void play_traced_waits(player *state)
{
    arena *scratch = state->traced.arena;
    VEC(traced_wait) uses = {0};
    EACH(one, &state->traced.chunks)
        if (one->type == CHUNK_TRACED_WAITS)
            vec_append(scratch, &uses, one->payload.at, one->payload.length / sizeof(traced_wait));
    vec_sort(scratch, &uses, compare_uses, NULL);
    const traced_wait *recording = NULL;
    EACH(use, &uses) {
        if (use->kind == TRACED_EVENT_RECORD)
            recording = use;
        else
            add_wait(state, use, recording);
    }
}
