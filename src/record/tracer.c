#include "record/tracer.h"

#include <errno.h>

#include "record/stream.h"

void tracer_share_clock(void)
{
    recorder_prepare();
    recorder.has_cycle_counter = false;
}

void tracer_write(chunk_type type, uint32_t subject, const void *payload, size_t length)
{
    int saved_errno = errno;
    lock_files();
    for (opl_capture *capture = recorder.captures; capture; capture = capture->next) {
        file_write_tables(capture);
        file_write(capture, type, subject, payload, length);
    }
    unlock_files();
    errno = saved_errno;
}

void tracer_note_node(uint64_t node, uint64_t original)
{
    stream *own = stamped_stream();
    if (own)
        stream_put(own, RECORD_GRAPH_NODE, &(node_record){node, original}, sizeof(node_record), NULL, NULL);
}
