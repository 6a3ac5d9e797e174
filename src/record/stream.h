/* What each thread keeps for itself: its stack of open spans, and the block that it writes records to. Only the thread
 * touches these, so they need no lock. The writer thread sees a record once stream_commit() has published it. */
#ifndef OPL_RECORD_STREAM_H
#define OPL_RECORD_STREAM_H

#include "record/recorder.h"

/* A span that is recorded or is a request. Others are only counted, in `skipped`. */
typedef struct {
    uint32_t skipped_below;
    uint32_t is_plain; /* recorded, with nothing else to do at its end; then the other fields are not set */
    bool is_recorded;
    opl_request *request, *outer_request;
    measurement *measuring;
} frame;

typedef struct {
    uint64_t fast_gate; /* while the gate has this value, spans take the fast path; 0: they never do */
    uint64_t last_tick;
    uint32_t *cursor, *limit; /* a begin or an end fits while the cursor is below the limit */
    block *block;
    frame *frames;
    uint32_t depth, capacity;
    opl_request *request; /* the innermost */
    uint32_t epoch;       /* of the last record that was written */
    uint32_t lost_ends;
    bool needs_sync, is_measuring;
    thread_log *log;
} stream;

typedef struct {
    uint32_t skipped; /* open spans above the innermost frame */
    stream *stream;   /* NULL until the thread first records */
} thread_state;

extern _Thread_local thread_state this_thread __attribute__((tls_model("initial-exec")));

void stream_prepare(void);
void stream_forget(void);

/* The thread's stream, made if need be; NULL without memory. */
stream *own_stream(void);

/* The epoch that a span would have if it began now; 0 if it would not be recorded. */
uint32_t recording_epoch(const stream *own, uint64_t gate);

/* Writes a record that has a time, and for a begin a name. False if there is no room. */
bool stream_put_timed(stream *own, record_type type, uint32_t epoch, opl_name name);

/* Writes a record with a length, from fixed bytes and up to two texts, which may be NULL. */
bool stream_put(stream *own, record_type type, const void *fixed, size_t fixed_bytes, const char *text,
                const char *more_text);

static inline void stream_commit(stream *own, uint32_t *cursor)
{
    own->cursor = cursor;
    atomic_store_explicit(&own->block->used, (uint32_t)(cursor - own->block->words), memory_order_release);
}

/* The thread's stream if its innermost span is being recorded, else NULL. */
static inline stream *recording_stream(void)
{
    stream *own = this_thread.stream;
    if (this_thread.skipped || !own || !own->depth || !current_gate())
        return NULL;
    return own->frames[own->depth - 1].is_plain || own->frames[own->depth - 1].is_recorded ? own : NULL;
}

/* spans.c. Returns whether the span is recorded. `resumed` is a request that another thread handed on, or NULL. */
bool begin_span(record_type type, opl_name name, opl_request *resumed);

/* details.c. For records that stand alone: the stream, having written the time and epoch, or NULL. */
stream *stamped_stream(void);

/* requests.c */
opl_request *request_begin(const stream *own, opl_name name);
void request_end_part(stream *own, opl_request *request);

#endif
