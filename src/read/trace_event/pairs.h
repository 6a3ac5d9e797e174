/* An interval may be written as two records, one where it begins ("ph": "B") and one where it ends ("E"). No profiler
 * here does so, but tools that convert traces do. The two can lie far apart, so the text of such records is kept until
 * the file has been read, and each pair is then read as one interval. */
#ifndef OPL_READ_TRACE_EVENT_PAIRS_H
#define OPL_READ_TRACE_EVENT_PAIRS_H

#include "read/trace_event/dialect.h"

/* A begin or end record. */
typedef struct {
    uint64_t thread; /* A hash of its pid, tid and rank. */
    int64_t time_ns;
    size_t text_at; /* Where it starts in `texts`. */
    uint32_t name;  /* A hash of its name, or 0 if it has none. */
    bool is_end;
} edge;

typedef struct {
    edge *at;
    size_t count, capacity;
    text texts;
} edge_list;

void add_edge(event_batch *batch, const json_record *record, bool is_end);
void append_edges(edge_list *to, const edge_list *more);

/* Pairs the edges, and reads each interval into the batch. */
void read_pairs(edge_list *edges, event_batch *batch);

#endif
