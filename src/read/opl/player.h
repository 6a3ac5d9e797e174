/* What the readers of a recording's chunks share. */
#ifndef OPL_READ_OPL_PLAYER_H
#define OPL_READ_OPL_PLAYER_H

#include "read/opl/opl.h"
#include "record/format.h"
#include "trace/clock.h"

/* A span whose end has not been read yet. */
typedef struct {
    uint32_t span; /* NONE if it is another capture's */
    attributes set;
    uint32_t first_count; /* where its counts begin in the thread's list */
} open_span;

typedef struct {
    uint32_t serial;
    uint32_t thread, epoch;
    bool is_synced;
    uint64_t tick;
    VEC(open_span) open;
    VEC(span_count) counts;
} played_thread;

typedef struct {
    uint32_t type, subject;
    slice payload;
} traced_chunk;

/* Where a node of a CUDA graph was made. */
typedef struct {
    uint64_t id, original; /* The original is 0 unless it is a copy. */
    int64_t time_ns;
    uint32_t thread, span; /* The innermost span that was open, or NONE. */
} graph_node_origin;

typedef struct {
    uint64_t node;
    uint32_t event;
} replayed_node;

/* What CUPTI traced, and what is known of it so far. */
typedef struct {
    arena *arena; /* It is cleared once the file has been read. */
    bool is_present;
    int32_t first_device;
    VEC(traced_chunk) chunks;
    MAP(graph_node_origin) nodes;
    VEC(replayed_node) replayed;
    u32_vec call_names; /* By the name as it was recorded. */
    MAP(struct {
        uint32_t id;
        int32_t device;
    }) contexts;
    MAP(struct known_geometry {
        traced_kernel shape;
        uint32_t attributes;
    }) geometries;
} traced_records;

typedef struct {
    trace *trace;
    capture_status status;
    int64_t closed_ns; /* When the capture stopped taking spans, or UNKNOWN if the program ended first. */
    device_clock clock;
    u32_vec names; /* by the recorder's id */
    MAP(played_thread) threads;
    MAP(struct {
        uint64_t id;
        uint32_t span;
    }) launches;
    MAP(uint64_t) requests; /* row by row with the trace's */
    MAP(uint64_t) done_requests;
    u32_vec count_rows_plus_one; /* By name: its latest row in the trace's counts. */
    VEC(work_record) work;
    traced_records traced;
    text scratch;
} player;

static inline name_id played_name(const player *from, uint32_t id)
{
    return id < from->names.count ? from->names.at[id] : 0;
}

/* False if the records are damaged; those before the damage are kept. */
bool play_records(player *state, uint32_t serial, slice records);

/* After a damaged chunk, which may have held ends, and at the end of the file. */
void close_open_spans_at(player *state, int64_t time_ns);

void play_device_work(player *state);

#endif
