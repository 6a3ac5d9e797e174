/* trace_view.json. Its host events are Kineto's; the rest have no category, and mean something only once the names of
 * the processes are known. The JSON reader gathers those here, and they are made sense of at the end. */
#ifndef OPL_READ_ASCEND_VIEW_H
#define OPL_READ_ASCEND_VIEW_H

#include "read/read.h"

typedef enum { VIEW_SLICE, VIEW_FLOW_START, VIEW_FLOW_END, VIEW_PROCESS_NAME } view_row_kind;

typedef struct {
    int64_t pid, tid, start_ns, end_ns;
    int64_t id;          /* a flow's, or a slice's connection; UNKNOWN for none */
    int64_t bytes, peer; /* of a collective, and of one of its tasks */
    name_id name;
    uint32_t task, subtask; /* NONE for none */
    uint32_t kind;
} view_row;

typedef VEC(view_row) view_rows;

/* Adds the device work and CANN calls. False, having added nothing, if the file is not Ascend's. */
bool ascend_read_view(const reading *job, trace *whole, const view_rows *rows);

#endif
