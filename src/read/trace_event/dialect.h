/* The Trace Event Format is the JSON that Chrome's trace viewer reads. It says how an interval is written, but not what
 * one means, so each profiler that uses it has a dialect.
 *
 * This layer does what they share: it scans the file on several threads, reads PyTorch's host events and counters,
 * pairs begin and end records, and splits merged ranks. A dialect adds the rest, and knows no other dialect. */
#ifndef OPL_READ_TRACE_EVENT_DIALECT_H
#define OPL_READ_TRACE_EVENT_DIALECT_H

#include "read/read.h"
#include "read/trace_event/fields.h"

#define NO_CATEGORY "(none)"

typedef enum {
    LOOSE_INTERVAL,
    LOOSE_ENQUEUE, /* One thread hands work to another, which takes it in a LOOSE_DEQUEUE of the same id. */
    LOOSE_DEQUEUE,
    LOOSE_FLOW_START,
    LOOSE_FLOW_END,
    LOOSE_PROCESS_NAME,
} loose_kind;

/* A record that has a meaning only beside others, which may come anywhere in the file. It waits for finish(). */
typedef struct {
    int64_t pid, tid, start_ns, end_ns;
    int64_t id;          /* What ties it to other records, or UNKNOWN. */
    int64_t bytes, peer; /* A collective's size, and the rank that one of its tasks talks to, or -1. */
    name_id name, task_type;
    uint32_t task, subtask; /* NONE if the record has none. */
    loose_kind kind;
} loose_event;

/* All that has been read of a part of a file, of a whole one, or of one rank in it. */
typedef struct {
    trace *trace;
    VEC(loose_event) loose;
    u32_vec external_ids; /* The "External id" of each span, or 0. It may be shorter than `spans`. */
} event_set;

/* What one thread uses while it scans; see batch.h. */
typedef struct event_batch event_batch;

typedef enum {
    NOT_TAKEN,
    TAKEN,          /* The dialect read it, but another tool could have written the same. */
    TAKEN_AS_PROOF, /* Only this dialect's profiler writes such a thing. */
} taking;

typedef struct {
    /* Is offered each interval that no earlier dialect took, on any thread. */
    taking (*take_interval)(event_batch *batch, const json_record *record, slice category);
    /* Is offered each top-level member other than the events. May be NULL. */
    taking (*take_member)(trace *whole, slice key, json_token member);
    /* Flows whose category starts with this become loose events. May be NULL. */
    const char *flow_category;
    /* Whether the file is in this dialect, though nothing was taken as proof. May be NULL. */
    bool (*recognise)(const event_set *file, bool has_pytorch_events);
    /* Completes one rank. Only the first dialect that is proved or recognised is asked to. */
    void (*finish)(const reading *job, event_set *rank);
} dialect;

bool trace_event_probe(source *input);

/* `dialects` ends with NULL. A file in none of them is refused, by the name of its tool where that shows. */
void trace_event_read(reading *job, const dialect *const *dialects);

/* For finish(): counts the loose intervals as events of an unknown category. */
void note_unused_intervals(const event_set *rank, size_t used);

/* For finish(): finds the op from which a flow leads to a loose interval. A flow's ends are known by their thread and
 * time. If `by_name` is set they must also bear the name of what they touch; else the innermost op is taken. */
typedef struct flow_index flow_index;
flow_index *index_flows(const event_set *rank, bool by_name);

/* A row of `spans`, or NONE. */
uint32_t flow_origin(const flow_index *flows, const loose_event *target);

#endif
