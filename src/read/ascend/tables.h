/* What the readers of a profiler database's tables share. */
#ifndef OPL_READ_ASCEND_TABLES_H
#define OPL_READ_ASCEND_TABLES_H

#include "read/ascend/ascend.h"
#include "read/string_ids.h"

/* A connection id ties an op to the CANN call that it caused, and to that call's tasks. */
typedef struct {
    int64_t id;
    uint32_t op_plus_one, call_plus_one; /* spans */
    uint32_t collective_plus_one;        /* an event */
} connection;

typedef struct {
    trace *trace;
    database *database;
    string_ids *strings;
    MAP(struct {
        int64_t handle;
        uint32_t span;
    }) ops;
    MAP(connection) connections;
    VEC(struct op_meaning { bool is_known, is_range, has_cost; }) meanings; /* by name */
    bool has_step_ranges;
    int32_t first_device;
    text scratch;
} ascend_tables;

void ascend_read_host(ascend_tables *file);
void ascend_read_tasks(ascend_tables *file);

#endif
