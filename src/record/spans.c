/* Begins and ends spans. A program may do that millions of times a second, so the usual case takes no lock and makes no
 * system call; everything else goes through begin_span(). */
#include <errno.h>
#include <stdlib.h>

#include "record/stream.h"

enum { DEEPEST = 1 << 22 };

static bool make_frame_room(stream *own)
{
    if (own->depth < own->capacity)
        return true;
    uint32_t grown = own->capacity ? own->capacity * 2 : 32;
    frame *frames = grown <= DEEPEST ? realloc(own->frames, grown * sizeof *frames) : NULL;
    if (!frames)
        return false;
    own->frames = frames;
    own->capacity = grown;
    return true;
}

static bool push_frame(stream *own, record_type type, opl_name name, opl_request *resumed)
{
    frame opened = {.skipped_below = this_thread.skipped, .outer_request = own->request};
    if (type == RECORD_REQUEST)
        opened.request = resumed ? resumed : request_begin(own, name);
    own->request = opened.request ? opened.request : own->request;
    uint64_t gate = current_gate();
    uint32_t epoch = recording_epoch(own, gate);
    own->fast_gate = epoch && !(gate & GATE_COLLECTS) ? gate : 0;
    if (epoch && type == RECORD_OP && gate & GATE_COLLECTS) {
        own->is_measuring = true;
        opened.measuring = start_measuring(epoch);
        own->is_measuring = false;
    }
    opened.is_recorded = epoch && stream_put_timed(own, type, epoch, name);
    if (epoch && !opened.is_recorded)
        recorder.mishaps.lost_spans++;
    if (opened.is_recorded && opened.request)
        stream_put(own, RECORD_IN_REQUEST, &opened.request->id, sizeof opened.request->id, NULL, NULL);
    if (!opened.is_recorded && !opened.request && !opened.measuring) {
        this_thread.skipped++;
        return false;
    }
    opened.is_plain = !opened.request && !opened.measuring;
    own->frames[own->depth++] = opened;
    this_thread.skipped = 0;
    return opened.is_recorded;
}

__attribute__((noinline)) bool begin_span(record_type type, opl_name name, opl_request *resumed)
{
    int saved_errno = errno;
    stream *own = own_stream();
    bool is_recorded = false;
    if (own && make_frame_room(own)) {
        is_recorded = push_frame(own, type, name, resumed);
    } else {
        this_thread.skipped++;
        recorder.mishaps.lost_spans++;
        if (resumed)
            request_end_part(NULL, resumed);
    }
    errno = saved_errno;
    return is_recorded;
}

/* The fast path writes a kind as its record's type. A sixth kind would have the value of RECORD_LAUNCH, so the build
 * fails here until it is given a type of its own. A kind that only a later library knows is recorded as a range. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
static record_type type_of_kind(opl_kind kind)
{
    _Static_assert((int)OPL_MODULE == RECORD_MODULE && (int)OPL_OP == RECORD_OP && (int)OPL_RANGE == RECORD_RANGE &&
                       (int)OPL_STEP == RECORD_STEP && (int)OPL_REQUEST == RECORD_REQUEST && RECORD_LAUNCH == 5,
                   "released programs and stored recordings hold these values");
    switch (kind) {
    case OPL_MODULE:
    case OPL_OP:
    case OPL_RANGE:
    case OPL_STEP:
    case OPL_REQUEST:
        return (record_type)kind;
    }
    return RECORD_RANGE;
}
#pragma GCC diagnostic pop

void opl_begin(opl_kind kind, opl_name name)
{
    uint64_t gate = current_gate();
    /* A request always has a frame: what is inside it must stay out of captures that start later. */
    if (!gate && kind != OPL_REQUEST) {
        this_thread.skipped++;
        return;
    }
    stream *own = this_thread.stream;
    if (own && gate == own->fast_gate && (unsigned)kind < OPL_REQUEST && own->cursor < own->limit &&
        own->depth < own->capacity) {
        uint64_t tick = read_ticks(), delta = tick - own->last_tick;
        if (__builtin_expect(delta <= LONGEST_DELTA, 1)) {
            frame *opened = &own->frames[own->depth++];
            opened->skipped_below = this_thread.skipped;
            opened->is_plain = true;
            this_thread.skipped = 0;
            own->last_tick = tick;
            own->cursor[0] = kind | (uint32_t)delta << TYPE_BITS;
            own->cursor[1] = name;
            stream_commit(own, own->cursor + 2);
            return;
        }
    }
    begin_span(type_of_kind(kind), name, NULL);
}

static void put_count(opl_count count)
{
    struct __attribute__((packed)) {
        int64_t amount;
        opl_name name;
    } fixed = {count.amount, count.name};
    if (recording_stream())
        stream_put(this_thread.stream, RECORD_COUNT, &fixed, sizeof fixed, NULL, NULL);
}

static __attribute__((noinline)) void end_span(stream *own)
{
    if (!own || !own->depth) {
        recorder.mishaps.unmatched_ends++;
        return;
    }
    int saved_errno = errno;
    frame closed = own->frames[own->depth - 1];
    if (!closed.is_plain && closed.measuring) {
        own->is_measuring = true;
        own->fast_gate = 0;
        stop_measuring(closed.measuring, put_count);
        own->is_measuring = false;
    }
    own->depth--;
    this_thread.skipped = closed.skipped_below;
    if ((closed.is_plain || closed.is_recorded) && current_gate() &&
        !stream_put_timed(own, RECORD_END, own->epoch, 0)) {
        own->lost_ends++;
        recorder.mishaps.lost_spans++;
    }
    if (!closed.is_plain && closed.request) {
        own->request = closed.outer_request;
        own->fast_gate = 0;
        request_end_part(own, closed.request);
    }
    errno = saved_errno;
}

/* Apart from opl_end(), which then sets up no stack frame for a skipped span. */
static __attribute__((noinline)) void end_framed_span(void)
{
    stream *own = this_thread.stream;
    if (own && own->depth && own->frames[own->depth - 1].is_plain && own->cursor < own->limit) {
        uint64_t tick = read_ticks(), delta = tick - own->last_tick;
        if (__builtin_expect(delta <= LONGEST_DELTA, 1)) {
            this_thread.skipped = own->frames[--own->depth].skipped_below;
            own->last_tick = tick;
            own->cursor[0] = RECORD_END | (uint32_t)delta << TYPE_BITS;
            stream_commit(own, own->cursor + 1);
            return;
        }
    }
    end_span(own);
}

void opl_end(void)
{
    if (__builtin_expect(this_thread.skipped != 0, 1))
        this_thread.skipped--;
    else
        end_framed_span();
}
