/* What one thread keeps while it turns JSON records into rows. */
#ifndef OPL_READ_KINETO_BATCH_H
#define OPL_READ_KINETO_BATCH_H

#include "io/json_record.h"
#include "read/ascend/view.h"
#include "trace/part.h"

#define NO_CATEGORY "(none)"

typedef enum {
    FIELD_PHASE,
    FIELD_CATEGORY,
    FIELD_NAME,
    FIELD_PID,
    FIELD_TID,
    FIELD_TS,
    FIELD_DUR,
    FIELD_ID,
    ARG_CORRELATION,
    ARG_EXTERNAL_ID,
    ARG_SEQUENCE,
    ARG_DEVICE,
    ARG_STREAM,
    ARG_BYTES,
    ARG_DIMS,
    ARG_TYPES,
    ARG_VALUES,
    ARG_ADDRESS,
    ARG_TOTAL,
    ARG_DEVICE_TYPE,
    ARG_COLLECTIVE,
    ARG_GROUP,
    ARG_MEMBERS,
    ARG_GROUP_SIZE,
    ARG_ELEMENTS_IN,
    ARG_ELEMENTS_OUT,
    ARG_ELEMENT_TYPE,
    ARG_COLLECTIVE_SEQUENCE,
    ARG_PEER,
    ARG_NAME,
    ARG_CONNECTION,
    ARG_TASK,
    ARG_SUBTASK,
} kineto_field;

/* What a name turned out to mean, worked out when it is first seen. */
typedef struct {
    name_id as_frame; /* plus one */
    bool is_known, is_range, has_cost, is_collective, is_copy_known;
    uint8_t direction, host_memory;
} name_meaning;

typedef struct {
    trace_part part;
    size_t trace_events; /* records that look like a trace's */
    view_rows ascend_rows;
    text scratch, formatted;
    VEC(name_meaning) meanings;
    thread_key last_thread_key;
    uint32_t last_thread;
    names *argument_texts; /* as they stand in the file */
    u32_vec argument_sets; /* the attributes of each */
} kineto_batch;

extern const json_schema kineto_schema;

void kineto_add_record(void *context, const json_record *record);

/* The shapes and values of an op's arguments, as attributes. */
uint32_t kineto_arguments(kineto_batch *batch, const json_record *record);

/* Adds what the record says of a collective to a set of attributes. */
uint32_t kineto_collective(kineto_batch *batch, const json_record *record, uint32_t attributes_at);

void kineto_add_counters(kineto_batch *batch, const json_record *record, int64_t emitter, int64_t time_ns);

/* Once the devices are known: a counter belongs to the device that its pid names, or else to the only one. */
void kineto_place_counters(trace *whole);

#endif
