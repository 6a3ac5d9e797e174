/* Huawei Ascend: profiler databases, kernel_details.csv and raw copy records. trace_view.json is in view.h. */
#ifndef OPL_READ_ASCEND_ASCEND_H
#define OPL_READ_ASCEND_ASCEND_H

#include "io/database.h"
#include "read/read.h"

#define ASCEND_COPY "MEMCPY_ASYNC"
#define ASCEND_WAIT "Notify_Wait"
#define ASCEND_DEVICE "Ascend NPU" /* where the file does not name it */

bool ascend_recognise_tables(const database *file);
void ascend_read_tables(reading *job, database *tables);

bool ascend_recognise_csv(source *input);
void ascend_read_csv(reading *job);

/* Raw records have no header, so they go by name. Any slice stands for the whole stream. */
bool ascend_recognise_raw(source *input);
void ascend_read_raw(reading *job);

/* For ts_track.data.0.slice_7, the path up to the 7, which is *slice_number. Empty for any other file. */
slice ascend_raw_stream(slice path, int64_t *slice_number);

/* Sets the hints, and the rank from the profiler_info_N.json of the capture's folder. */
void ascend_describe(const reading *job, trace *whole);

/* The op is both launch and op; the CANN call only tells when the runtime took the work. In a capture without ops,
 * the call stands in as a kernel's launch. Either span may be NONE. */
void ascend_link_event(const trace *whole, device_event *event, uint32_t op, uint32_t call, bool has_ops);

typedef struct {
    uint32_t event;
    name_id name;               /* with its numbers */
    int64_t bytes, group_size;  /* 0 where unknown */
    int64_t peer, peer_wait_ns; /* the rank that it waited longest for */
} ascend_collective;

/* Tells of one of the collective's tasks, which concerns a peer; `wait_ns` is 0 unless it waits for it. */
void ascend_note_task(ascend_collective *about, int64_t peer, int64_t wait_ns);
void ascend_describe_collective(trace *whole, const ascend_collective *about);

/* hcom_allReduce_ of hcom_allReduce__210_0_1: the rest numbers the call. */
slice ascend_collective_type(slice name);

/* The numbers that follow a prefix in the names of a folder's files, rising; the names must end in `suffix`. */
i64_vec ascend_numbered_files(arena *owner, slice path_prefix, const char *suffix);

#endif
