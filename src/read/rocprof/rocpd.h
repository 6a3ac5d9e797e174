/* What the readers of a rocpd database's tables share. A *run* is what one process's profiler wrote: its tables end in
 * its uuid, and its ids mean nothing in another run's. A merged database holds several. */
#ifndef OPL_READ_ROCPROF_ROCPD_H
#define OPL_READ_ROCPROF_ROCPD_H

#include "read/rocprof/capture.h"
#include "read/rocprof/id_rows.h"
#include "read/string_ids.h"

/* Whose a record is. Schema 3 has these in each row, and schema 4 in a table of tracks. */
typedef struct {
    int64_t id, pid, tid, stream, queue, agent;
} rocpd_track;

/* Each record has a row in rocpd_event, which holds its category, its correlation id and a marker's text. */
typedef struct {
    int64_t stack_id;
    size_t message_offset; /* In the run's `messages`. */
    uint32_t message_length;
    uint32_t category; /* A row of the run's `categories`. */
} rocpd_event;

typedef struct {
    int64_t id;
    slice name; /* Its `at` is NULL if the file lacks it. */
    rocm_domain domain;
} rocpd_category;

typedef struct {
    int64_t id, pid, rank, world_size;
} rocpd_process;

typedef struct {
    rocprof_capture *capture;
    database *database;
    arena *arena; /* It is cleared when the run has been read. */
    const char *suffix;
    slice guid; /* Set only where runs share their tables, so that rows have to be picked by it. */
    bool has_tracks, has_timestamps;

    string_ids *strings, *category_names;
    MAP(rocpd_process) processes;
    MAP(struct rocpd_thread { int64_t id, tid; }) threads;
    MAP(rocpd_track) tracks;
    MAP(rocpd_category) categories;
    id_rows event_ids, timestamp_ids;
    VEC(rocpd_event) events;
    i64_vec timestamps;
    text messages, scratch;
    name_id marker_call; /* That of the last marker, since nearly all have the same. */
    bool marker_may_overlap;
} rocpd_run;

/* Scans this run's rows of a table, which is named without the suffix. */
void rocpd_scan(rocpd_run *run, const char *table_name, const char *columns, void (*take)(void *, database_row),
                void *context);

/* Loads the tables that records refer to. */
void rocpd_load_lookups(rocpd_run *run);

/* Then reads the calls, markers, kernels and copies. */
void rocpd_read_records(rocpd_run *run);

#endif
