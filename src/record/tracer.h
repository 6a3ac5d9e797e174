/* The recorder's side of a tracer, such as CUPTI, which watches a program by itself and hands over finished records
 * late, in batches and in any order. Nothing is matched or kept here: a reader joins work to its launch by the
 * correlation id. Only the module of `opledger record` uses this, so it is not published. */
#ifndef OPL_RECORD_TRACER_H
#define OPL_RECORD_TRACER_H

#include <opledger/record.h>
#include <stdbool.h>

#include "record/format.h"

/* Times spans by opl_now_ns() itself. The cycle counter is converted along one straight line, from which that clock
 * strays by more than a short range lasts, and a tracer's calls would then fall outside their ranges. Call it before
 * the first capture. */
void tracer_share_clock(void);

/* Appends a chunk to every live capture, after the names that it may use. It waits for the disk. */
void tracer_write(chunk_type type, uint32_t subject, const void *payload, size_t length);

/* Says that the thread's innermost span made a node of a graph, or that the node is a copy if `original` is not 0. */
void tracer_note_node(uint64_t node, uint64_t original);

/* The recorder's own copy, which lasts as long as the process. */
const char *interned_text(opl_name name);

/* The first half of opl_capture_stop(): the capture takes no new span, but stays live for what a tracer still holds. */
void capture_close(opl_capture *capture);

/* Called around each capture of `opledger remote`, on the client's thread. */
typedef struct {
    bool (*open)(void);                 /* False refuses the client, because another has the window. */
    const char *(*warning)(void);       /* What the recording will lack, or NULL. */
    void (*close)(opl_capture *remote); /* Before it is stopped. It is NULL if it could not start. */
} remote_window;

/* Call it before opl_remote_start(). */
void remote_set_window(const remote_window *given);

#endif
