/* Huawei Ascend. One capture comes in up to four forms: a database, trace_view.json, kernel_details.csv, and the raw
 * records of copies. This header has a reader for each, and what they share. */
#ifndef OPL_READ_ASCEND_ASCEND_H
#define OPL_READ_ASCEND_ASCEND_H

#include "io/database.h"
#include "read/trace_event/dialect.h"
#include "semantics/ascend.h"

#define ASCEND_DEVICE "Ascend NPU" /* The name of a device that the file does not name. */

extern const dialect ascend_dialect;

bool ascend_probe_tables(const database *file);
void ascend_read_tables(reading *job, database *tables);

bool ascend_probe_csv(source *input);
void ascend_read_csv(reading *job);

/* Raw records have no header, so they go by name. Any slice stands for the whole stream. */
bool ascend_probe_raw(source *input);
void ascend_read_raw(reading *job);

/* For ts_track.data.0.slice_7, the path up to the 7, which is *slice_number. Empty for any other file. */
slice ascend_raw_stream(slice path, int64_t *slice_number);

/* Sets the profiler and the hints. Takes the rank from the folder's profiler_info_N.json, unless the file held several.
 */
void ascend_describe(const reading *job, trace *whole);

/* Whether a file of this name lies beside the one being read. */
bool ascend_has_sibling(const reading *job, const char *name);

/* `launch` is usually the op itself, since the CANN call is made later, by the task queue's thread. That call only
 * tells when the runtime took the work. Both are rows of `spans`, or NONE. */
void ascend_link_event(const trace *whole, device_event *event, uint32_t launch, uint32_t call);

typedef struct {
    uint32_t event;
    name_id name;               /* In full, as in hcom_allReduce__210_0_1. */
    int64_t bytes, group_size;  /* 0 if unknown. */
    int64_t peer, peer_wait_ns; /* The rank that it waited longest for, and how long. */
} ascend_collective;

/* Adds what one of the collective's tasks shows: its peer, and how long it waited for that peer, or 0. */
void ascend_note_task(ascend_collective *about, int64_t peer, int64_t wait_ns);
void ascend_describe_collective(trace *whole, const ascend_collective *about);

/* The numbers that follow a prefix in the names of a folder's files, rising; the names must end in `suffix`. */
i64_vec ascend_numbered_files(arena *owner, slice path_prefix, const char *suffix);

#endif
