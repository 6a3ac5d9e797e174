/* Device work. TASK also holds waits, the parts of collectives and second rows of mixed-core kernels, so a task counts
 * only if another table describes it or it is a copy. */
#include "base/number.h"
#include "read/ascend/tables.h"

typedef struct {
    int64_t id;
    int64_t bytes;
    name_id name;
    bool is_copy;
    uint8_t direction;
} task_info;

typedef struct {
    ascend_tables *file;
    MAP(task_info) tasks;
    MAP(struct {
        int64_t id;
        ascend_collective about;
    }) collectives;
    MAP(struct {
        int64_t task, peer;
        uint32_t collective;
    }) waits;
    name_id copy_name;
} task_reader;

static void take_kernel_info(void *context, database_row row)
{
    task_reader *reader = context;
    task_info info = {.id = row_integer(row, 0, UNKNOWN), .bytes = UNKNOWN};
    info.name = string_name_at(reader->file->strings, reader->file->trace, row, 1);
    *map_row(reader->file->trace->arena, &reader->tasks, &info.id) = info;
}

static void take_copy_info(void *context, database_row row)
{
    static const copy_direction directions[] = {COPY_H2H,     COPY_H2D, COPY_D2H, COPY_D2D,
                                                COPY_UNKNOWN, COPY_D2D, COPY_H2D, COPY_D2H};
    task_reader *reader = context;
    uint64_t operation = (uint64_t)row_integer(row, 2, -1);
    task_info info = {row_integer(row, 0, UNKNOWN), row_integer(row, 1, UNKNOWN), reader->copy_name, true,
                      operation < COUNT_OF(directions) ? directions[operation] : COPY_UNKNOWN};
    *map_row(reader->file->trace->arena, &reader->tasks, &info.id) = info;
}

static connection *connection_of(const ascend_tables *file, database_row row)
{
    int64_t id = row_integer(row, 2, UNKNOWN);
    uint32_t at = map_find(&file->connections, &id);
    return at == NONE ? NULL : &file->connections.at[at];
}

/* Rows begin with startNs, endNs and connectionId. */
static uint32_t add_event(const ascend_tables *file, database_row row, device_event added)
{
    added.start_ns = row_integer(row, 0, UNKNOWN);
    added.end_ns = row_integer(row, 1, UNKNOWN);
    if (added.start_ns == UNKNOWN || added.end_ns == UNKNOWN) {
        trace_note(file->trace, ANOMALY_SKIPPED_EVENT);
        return NONE;
    }
    const connection *link = connection_of(file, row);
    if (link) {
        /* A copy that no op is connected to is the runtime's own. For a kernel, the CANN call is better than nothing.
         */
        uint32_t launch_plus_one =
            link->op_plus_one || added.kind == KIND_COPY ? link->op_plus_one : link->call_plus_one;
        ascend_link_event(file->trace, &added, launch_plus_one - 1, link->call_plus_one - 1);
    }
    return trace_add_event(file->trace, added);
}

static void take_collective(void *context, database_row row)
{
    /* By ENUM_HCCL_DATA_TYPE. 13 is unused, and 14 to 17 are the 8-bit floats. */
    static const uint8_t element_bytes[] = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16, 0, 1, 1, 1, 1};
    task_reader *reader = context;
    ascend_tables *file = reader->file;
    slice name = string_at(file->strings, row, 4);
    device_event collective = event_between(0, 0);
    collective.kind = KIND_COMM;
    collective.name =
        trace_name(file->trace, name.length ? name : ascend_collective_type(string_at(file->strings, row, 5)));
    int64_t device = row_integer(row, 3, -1), id = row_integer(row, 2, UNKNOWN);
    collective.device =
        device >= 0 && device <= INT32_MAX ? (int32_t)device : -1; /* before schema 1.2, its tasks tell */
    uint32_t at = add_event(file, row, collective);
    if (at != NONE && id != UNKNOWN)
        map_row(file->trace->arena, &file->connections, &id)->collective_plus_one = at + 1;
    if (at == NONE || !(file->trace->needs & NEED_COLLECTIVES))
        return;
    uint64_t type = (uint64_t)row_integer(row, 8, -1);
    ascend_collective about = {
        .event = at,
        .name = string_name_at(file->strings, file->trace, row, 5),
        .group_size = row_integer(row, 9, 0),
        .bytes = multiply_capped(row_integer(row, 7, 0), type < COUNT_OF(element_bytes) ? element_bytes[type] : 0)};
    map_row(file->trace->arena, &reader->collectives, &((int64_t){row_integer(row, 6, -1 - (int64_t)at)}))->about =
        about;
}

static void take_collective_task(void *context, database_row row)
{
    task_reader *reader = context;
    int64_t task = row_integer(row, 0, UNKNOWN), peer = row_integer(row, 2, -1);
    uint32_t at = map_find(&reader->collectives, &((int64_t){row_integer(row, 1, UNKNOWN)}));
    if (at == NONE)
        return;
    ascend_note_task(&reader->collectives.at[at].about, peer, 0);
    if (slice_is(string_at(reader->file->strings, row, 3), ASCEND_WAIT))
        *map_row(reader->file->trace->arena, &reader->waits, &task) = (__typeof__(*reader->waits.at)){task, peer, at};
}

static void take_task(void *context, database_row row)
{
    task_reader *reader = context;
    ascend_tables *file = reader->file;
    device_event task = event_between(0, 0);
    task.device = (int32_t)(row_integer(row, 3, 0) & INT32_MAX);
    task.stream = row_integer(row, 4, 0);
    task.task = (uint32_t)row_integer(row, 5, NONE);
    file->first_device = file->first_device < 0 ? task.device : file->first_device;

    int64_t id = row_integer(row, 6, UNKNOWN);
    uint32_t known = id == UNKNOWN ? NONE : map_find(&reader->tasks, &id);
    task_info info =
        known != NONE ? reader->tasks.at[known] : (task_info){id, UNKNOWN, reader->copy_name, true, COPY_UNKNOWN};
    uint32_t wait = map_find(&reader->waits, &id);
    if (wait != NONE)
        ascend_note_task(&reader->collectives.at[reader->waits.at[wait].collective].about, reader->waits.at[wait].peer,
                         add_capped(row_integer(row, 1, 0), -MAX(row_integer(row, 0, 0), 0)));
    const connection *link = connection_of(file, row);
    if (link && link->collective_plus_one) {
        device_event *collective = &file->trace->events.at[link->collective_plus_one - 1];
        collective->stream = collective->stream ? MIN(collective->stream, task.stream) : task.stream;
        collective->device = collective->device < 0 ? task.device : collective->device;
        if (ascend_task_repeats_collective(name_slice(file->trace->names, info.name)))
            return;
    }
    if (known == NONE && !slice_is(string_at(file->strings, row, 7), ASCEND_COPY))
        return;
    task.name = info.name;
    task.kind = info.is_copy ? KIND_COPY : KIND_COMPUTE;
    task.direction = info.direction;
    task.bytes = info.bytes;
    add_event(file, row, task);
}

void ascend_read_tasks(ascend_tables *file)
{
    task_reader reader = {.file = file, .copy_name = trace_name(file->trace, slice_of(ASCEND_COPY))};
    database *tables = file->database;
    database_scan(tables, "COMPUTE_TASK_INFO", "globalTaskId,name", take_kernel_info, &reader);
    database_scan(tables, "COMMUNICATION_SCHEDULE_TASK_INFO", "globalTaskId,name", take_kernel_info, &reader);
    database_scan(tables, "MEMCPY_INFO", "globalTaskId,size,memcpyOperation", take_copy_info, &reader);
    database_scan(tables, "COMMUNICATION_OP",
                  "startNs,endNs,connectionId,deviceId,opType,opName,opId,count,dataType,rankSize", take_collective,
                  &reader);
    if (reader.collectives.count)
        database_scan(tables, "COMMUNICATION_TASK_INFO", "globalTaskId,opId,dstRank,taskType", take_collective_task,
                      &reader);
    database_scan(tables, "TASK", "startNs,endNs,connectionId,deviceId,streamId,taskId,globalTaskId,taskType",
                  take_task, &reader);
    EACH(each, &reader.collectives)
        ascend_describe_collective(file->trace, &each->about);
    EACH(event, &file->trace->events)
        event->device = event->device < 0 ? MAX(file->first_device, 0) : event->device;
}
