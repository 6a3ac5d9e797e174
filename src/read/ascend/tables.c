/* A profiler database: ascend_pytorch_profiler_N.db or msprof_TIME.db. */
#include "read/ascend/tables.h"

bool ascend_recognise_tables(const database *file)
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
}
