#include "record/stream.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SYNC_WORDS = 1 + sizeof(sync_record) / sizeof(uint32_t),
    TIMED_WORDS = 2,
    BLOCK_WORDS = sizeof((block *)0)->words / sizeof(uint32_t)
};

_Thread_local thread_state this_thread __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static bool has_exit_key;

/* Spans that the thread left open end with it, so that their requests do not stay in flight for ever. */
static void on_thread_exit(void *state)
{
    stream *own = state;
    if (own->depth && current_gate())
        recorder.mishaps.exits_in_spans++;
    while (own->depth) {
        this_thread.skipped = 0;
        opl_end();
    }
    if (own->log)
        atomic_store(&own->log->has_exited, true);
    this_thread = (thread_state){0};
    free(own->frames);
    free(own);
}

void stream_prepare(void)
{
    has_exit_key = !pthread_key_create(&exit_key, on_thread_exit);
}

void stream_forget(void)
{
    stream *own = this_thread.stream;
    if (own)
        *own = (stream){.frames = own->frames, .depth = own->depth, .capacity = own->capacity, .request = own->request};
}

stream *own_stream(void)
{
    if (!this_thread.stream) {
        recorder_prepare();
        this_thread.stream = calloc(1, sizeof(stream));
        if (this_thread.stream && has_exit_key)
            pthread_setspecific(exit_key, this_thread.stream);
    }
    return this_thread.stream;
}

uint32_t recording_epoch(const stream *own, uint64_t gate)
{
    if (own->is_measuring) /* a collector's own calls are not the program's */
        return 0;
    if (own->request && own->request->generation == recorder.generation)
        return gate && own->request->is_recorded ? own->request->epoch : 0;
    return gate & GATE_OPEN ? (uint32_t)(gate >> GATE_FLAG_BITS) : 0;
}

static bool next_block(stream *own)
{
    thread_log *log = own->log ? own->log : calloc(1, sizeof *log);
    if (!log)
        return false;
    pthread_mutex_lock(&recorder.lock);
    block *fresh = take_block();
    if (fresh && own->block) {
        atomic_store_explicit(&own->block->next, fresh, memory_order_release);
    } else if (fresh) {
        *log = (thread_log){.next = recorder.logs, .oldest = fresh, .serial = ++recorder.log_serial};
        recorder.logs = own->log = log;
    }
    pthread_mutex_unlock(&recorder.lock);
    if (!own->log)
        free(log);
    if (!fresh)
        return false;
    own->block = fresh;
    own->cursor = fresh->words;
    own->limit = fresh->words + BLOCK_WORDS - TIMED_WORDS;
    return true;
}

/* Each block begins with a sync, so that a reader can go on after one that is damaged. */
static bool make_room(stream *own, size_t words)
{
    if (own->block && (size_t)(own->block->words + BLOCK_WORDS - own->cursor) >= words + SYNC_WORDS)
        return true;
    int saved_errno = errno;
    bool has_room = blocks_may_be_left() && next_block(own);
    errno = saved_errno;
    own->needs_sync = true;
    if (!has_room) { /* nothing more may go in, or ends would pair with the wrong begins */
        own->cursor = own->block ? own->block->words + BLOCK_WORDS : NULL;
        own->fast_gate = 0;
    }
    return has_room;
}

static void put_sync(stream *own, uint64_t tick, uint32_t epoch)
{
    static _Thread_local uint32_t tid, tid_generation;
    if (!tid || tid_generation != recorder.generation) {
        tid = (uint32_t)syscall(SYS_gettid);
        tid_generation = recorder.generation;
    }
    assert(own->cursor + SYNC_WORDS <= own->block->words + BLOCK_WORDS && "make_room() allows for a sync");
    sync_record sync = {.tick = tick, .epoch = epoch, .tid = tid, .lost_ends = own->lost_ends};
    *own->cursor = RECORD_SYNC | (SYNC_WORDS - 1) << TYPE_BITS;
    memcpy(own->cursor + 1, &sync, sizeof sync);
    own->cursor += SYNC_WORDS;
    own->last_tick = tick;
    own->epoch = epoch;
    own->lost_ends = 0;
    own->needs_sync = false;
}

bool stream_put_timed(stream *own, record_type type, uint32_t epoch, opl_name name)
{
    if (!make_room(own, TIMED_WORDS))
        return false;
    uint64_t tick = read_ticks();
    if ((int64_t)(tick - own->last_tick) < 0) /* another core's counter can lag a little */
        tick = own->last_tick;
    if (own->needs_sync || epoch != own->epoch || tick - own->last_tick > LONGEST_DELTA)
        put_sync(own, tick, epoch);
    uint32_t *cursor = own->cursor;
    *cursor++ = type | (uint32_t)(tick - own->last_tick) << TYPE_BITS;
    if (type <= RECORD_LAUNCH)
        *cursor++ = name;
    own->last_tick = tick;
    stream_commit(own, cursor);
    return true;
}

bool stream_put(stream *own, record_type type, const void *fixed, size_t fixed_bytes, const char *text,
                const char *more_text)
{
    size_t text_bytes = text ? strnlen(text, LONGEST_TEXT) : 0,
           more_bytes = more_text ? strnlen(more_text, LONGEST_TEXT) : 0;
    size_t words = (fixed_bytes + text_bytes + !!text + more_bytes + !!more_text + 3) / sizeof(uint32_t);
    if (!make_room(own, 1 + words)) {
        recorder.mishaps.lost_spans++;
        return false;
    }
    if (own->needs_sync)
        put_sync(own, own->last_tick, own->epoch);
    assert(own->cursor + 1 + words <= own->block->words + BLOCK_WORDS && "any record fits in an empty block");
    *own->cursor = type | (uint32_t)words << TYPE_BITS;
    char *payload = memset(own->cursor + 1, 0, words * sizeof(uint32_t));
    if (fixed_bytes)
        memcpy(payload, fixed, fixed_bytes);
    if (text_bytes)
        memcpy(payload + fixed_bytes, text, text_bytes);
    if (more_bytes)
        memcpy(payload + fixed_bytes + text_bytes + 1, more_text, more_bytes);
    stream_commit(own, own->cursor + 1 + words);
    return true;
}
