/* Records what a span can carry beyond its name and times, such as shapes, attributes and counts. */
#include <errno.h>

#include "record/stream.h"

enum { MOST_DIMENSIONS = 64 };

static stream *detailed_stream(void)
{
    return current_gate() & GATE_DETAILS ? recording_stream() : NULL;
}

int opl_wants_details(void)
{
    return detailed_stream() != NULL;
}

void opl_begin_text(opl_kind kind, const char *text)
{
    opl_begin(kind, 0);
    if (text && recording_stream())
        stream_put(this_thread.stream, RECORD_TEXT_NAME, NULL, 0, text, NULL);
}

void opl_begin_runtime(opl_runtime_op op, uint64_t bytes)
{
    static const char *const labels[] = {"runtime::allocate", "runtime::load_constant", "runtime::reshape",
                                         "runtime::device_copy"};
    opl_begin_text(OPL_OP, (unsigned)op <= OPL_DEVICE_COPY ? labels[op] : "runtime::unknown");
    if (bytes)
        opl_set_count("bytes", (int64_t)bytes);
}

stream *stamped_stream(void)
{
    int saved_errno = errno;
    stream *own = current_gate() ? own_stream() : NULL;
    errno = saved_errno;
    uint32_t epoch = own ? recording_epoch(own, current_gate()) : 0;
    if (!epoch)
        return NULL;
    if (epoch != own->epoch)
        own->fast_gate = 0;
    if (stream_put_timed(own, RECORD_TICK, epoch, 0))
        return own;
    recorder.mishaps.lost_spans++;
    return NULL;
}

void opl_range_since(const char *text, int64_t start_ns)
{
    stream *own = stamped_stream();
    if (own)
        stream_put(own, RECORD_LOOSE_RANGE, (int64_t[]){start_ns, opl_now_ns()}, 2 * sizeof start_ns, text ? text : "",
                   NULL);
}

void opl_note_memory(int device, const void *address, int64_t bytes)
{
    stream *own = current_gate() & GATE_DETAILS ? stamped_stream() : NULL;
    if (own)
        stream_put(own, RECORD_MEMORY, &(memory_record){(uintptr_t)address, bytes, device, 0}, sizeof(memory_record),
                   NULL, NULL);
}

void opl_add_tensor(const char *type, const int64_t *sizes, size_t dimensions)
{
    stream *own = detailed_stream();
    if (!own)
        return;
    uint32_t fixed[1 + 2 * MOST_DIMENSIONS];
    fixed[0] = !sizes ? 0 : dimensions < MOST_DIMENSIONS ? (uint32_t)dimensions : MOST_DIMENSIONS;
    if (fixed[0])
        memcpy(fixed + 1, sizes, fixed[0] * sizeof *sizes);
    stream_put(own, RECORD_TENSOR, fixed, sizeof *fixed + fixed[0] * sizeof *sizes, type ? type : "", NULL);
}

void opl_set_attribute(const char *key, const char *text)
{
    if (key && text && detailed_stream())
        stream_put(this_thread.stream, RECORD_ATTRIBUTE, NULL, 0, key, text);
}

void opl_set_count(const char *name, int64_t amount)
{
    if (!name || !detailed_stream())
        return;
    uint32_t fixed[3] = {0};
    memcpy(fixed, &amount, sizeof amount);
    stream_put(this_thread.stream, RECORD_COUNT, fixed, sizeof fixed, name, NULL);
}

uint64_t opl_link_forward(void)
{
    uint64_t link = recording_stream() ? next_id() : 0;
    if (link)
        stream_put(this_thread.stream, RECORD_FORWARD, &link, sizeof link, NULL, NULL);
    return link;
}

void opl_link_backward(uint64_t link)
{
    if (recording_stream())
        stream_put(this_thread.stream, RECORD_BACKWARD, &link, sizeof link, NULL, NULL);
}
