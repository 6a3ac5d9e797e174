/* The life of a copy, from the tags that a device writes as it receives, starts and ends one. */
#ifndef OPL_READ_COPY_LIFE_H
#define OPL_READ_COPY_LIFE_H

#include "trace/trace.h"

typedef enum { TAG_RECEIVED, TAG_STARTED, TAG_ENDED, TAG_UNKNOWN } copy_tag;

typedef struct {
    int32_t device;
    uint32_t task;
    int64_t stream;
} copy_key;

typedef struct {
    copy_key key;
    bool is_open;
    copy_tag last_tag;
    device_event copy;
} copy_machine;

/* Start one as `copy_tracker t = {.trace = to}`. */
typedef struct {
    trace *trace;
    MAP(copy_machine) machines;
} copy_tracker;

/* Tags come in order of time. `copy` gives the device, stream and task, and whatever else is known of it. */
void copy_tracker_add(copy_tracker *tracker, const device_event *copy, copy_tag tag, int64_t time_ns);

/* Keeps the copies that never ended. */
void copy_tracker_finish(copy_tracker *tracker);

#endif
