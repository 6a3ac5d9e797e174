/* The fields of a record that any dialect reads. A file is scanned once, and its dialect may be plain only at its end,
 * so they all share one list. */
#ifndef OPL_READ_TRACE_EVENT_FIELDS_H
#define OPL_READ_TRACE_EVENT_FIELDS_H

#include "io/json_record.h"

/* A FIELD is a member of the record, and an ARG is a member of its "args". fields.c has their spellings. */
typedef enum {
    FIELD_TYPE,
    FIELD_CATEGORY,
    FIELD_NAME,
    FIELD_PID,
    FIELD_TID,
    FIELD_TS,
    FIELD_DUR,
    FIELD_ID,
    ARG_NAME,
    ARG_RANK,
    ARG_TRUE_TID,
    ARG_CORRELATION,
    ARG_EXTERNAL_ID,
    ARG_SEQUENCE,
    ARG_DEVICE,
    ARG_STREAM,
    ARG_BYTES,
    ARG_SIZE,
    ARG_COPY_KIND,
    ARG_SOURCE_KIND,
    ARG_TARGET_KIND,
    ARG_EVENT_STREAM,
    ARG_EVENT_CALL,
    ARG_DIMS,
    ARG_TYPES,
    ARG_VALUES,
    ARG_STRIDES,
    ARG_KERNEL,
    ARG_GRID,
    ARG_BLOCK,
    ARG_REGISTERS,
    ARG_SHARED_BYTES,
    ARG_OCCUPANCY,
    ARG_ADDRESS,
    ARG_TOTAL,
    ARG_DEVICE_TYPE,
    ARG_COLLECTIVE,
    ARG_GROUP,
    ARG_GROUP_DESCRIPTION,
    ARG_MEMBERS,
    ARG_GROUP_SIZE,
    ARG_ELEMENTS_IN,
    ARG_ELEMENTS_OUT,
    ARG_ELEMENT_TYPE,
    ARG_COLLECTIVE_SEQUENCE,
    ARG_PEER,
    ARG_RECEIVER,
    ARG_SENDER,
    ARG_CONNECTION,
    ARG_QUEUE_ID,
    ARG_TASK,
    ARG_SUBTASK,
    ARG_TASK_TYPE,
    ARG_STATED_OP,
    ARG_STATED_MODULE,
    ARG_STATED_PHASE,
    ARG_STATED_CLASS,
    FIELD_COUNT,
} event_field;

extern const json_schema event_schema;

static inline slice field_slice(const json_record *record, event_field field)
{
    return json_slice(record_get(record, field));
}

/* The format counts in microseconds. False if the field is missing or is no number. */
ALWAYS_INLINE bool field_ns(const json_record *record, event_field field, int64_t *ns)
{
    return parse_padded_thousandths(field_slice(record, field), ns) != NUMBER_INVALID;
}

/* A pid, tid or flow id as a number. Digits are that number, also in quotes. Any other text gets a negative number that
 * depends only on its bytes, so that all threads agree on it. The text must lie in a record. */
ALWAYS_INLINE int64_t identifier_of(slice spelling)
{
    int64_t number;
    if (!spelling.length)
        return 0;
    return parse_padded_integer(spelling, &number) ? number : INT64_MIN + 1 + hash_bytes(spelling.at, spelling.length);
}

#endif
