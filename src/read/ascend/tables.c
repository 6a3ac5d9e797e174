/* Reads a profiler database, ascend_pytorch_profiler_N.db or msprof_TIME.db. The host's tables come first, since
 * tasks refer to them. */
#include "read/ascend/tables.h"

bool ascend_probe_tables(const database *file)
{
    return database_has_table(file, "STRING_IDS") &&
           (database_has_table(file, "TASK") || database_has_table(file, "CANN_API") ||
            database_has_table(file, "PYTORCH_API"));
}

static void take_rank(void *context, database_row row)
{
    ascend_tables *file = context;
    int64_t rank = row_integer(row, 0, -1), device = row_integer(row, 1, -1);
    if (rank >= 0 && rank <= INT32_MAX)
        file->trace->rank = rank;
    if (device >= 0 && device <= INT32_MAX)
        file->first_device = (int32_t)device;
}

static void take_device(void *context, database_row row)
{
    slice name = row_text(row, 1);
    trace_name_device(((ascend_tables *)context)->trace, (int32_t)(row_integer(row, 0, 0) & INT32_MAX), name);
}

/* A row is a whole life, without an address or a thread. Its place in the list stands in for the address. */
static void take_allocation(void *context, database_row row)
{
    trace *whole = ((ascend_tables *)context)->trace;
    allocation life = {
        .address = whole->allocations.count, .thread = NONE, .device = (int32_t)(row_integer(row, 5, 0) & INT32_MAX)};
    for (int is_release = 0; is_release < 2; is_release++) {
        life.time_ns = row_integer(row, 1 + is_release, UNKNOWN);
        life.total_bytes = row_integer(row, 3 + is_release, UNKNOWN);
        life.bytes = (row_integer(row, 0, 0) & INT64_MAX) * (is_release ? -1 : 1);
        /* The allocator of CANN's own workspaces has no totals, and is not PyTorch's. */
        if (life.time_ns != UNKNOWN && life.total_bytes != UNKNOWN)
            trace_add_allocation(whole, life);
    }
}

void ascend_read_tables(reading *job, database *tables)
{
    ascend_tables file = {.trace = reading_add_trace(job),
                          .database = tables,
                          .first_device = -1,
                          .scratch = {.arena = job->arena},
                          .strings = load_string_ids(job->arena, tables, "STRING_IDS")};
    ascend_describe(job, file.trace);
    database_scan(tables, "RANK_DEVICE_MAP", "rankId,deviceId", take_rank, &file);
    database_scan(tables, "NPU_INFO", "id,name", take_device, &file);
    ascend_read_host(&file);
    ascend_read_tasks(&file);
    file.trace->capture_options |= database_has_table(tables, "OP_MEMORY") ? CAPTURED_MEMORY : 0;
    if (job->needs & NEED_MEMORY)
        database_scan(tables, "OP_MEMORY",
                      "size,allocationTime,releaseTime,allocationTotalAllocated,releaseTotalAllocated,deviceId",
                      take_allocation, &file);
}
