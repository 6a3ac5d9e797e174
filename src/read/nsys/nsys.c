/* Reads an Nsight Systems export, table by table. One export can hold many processes, and each becomes a trace of
 * its own. */
#include "read/nsys/export.h"

enum { THREAD_BITS = 24, ID_MASK = (1 << THREAD_BITS) - 1, MOST_PROCESSES = 65536 };

bool nsys_probe_tables(const database *file)
{
    static const char *const signs[] = {"StringIds", "NVTX_EVENTS", "META_DATA_EXPORT", "EXPORT_META_DATA",
                                        "GPU_METRICS"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (database_has_table(file, signs[i]))
            return true;
    return false;
}

trace *nsys_process_of(nsys_export *file, int64_t global_id)
{
    if (global_id == UNKNOWN && file->processes.count)
        return file->processes.at[0].trace;
    int64_t key = global_id >> THREAD_BITS;
    if (file->processes.count && vec_last(&file->processes).key == key)
        return vec_last(&file->processes).trace;
    nsys_process *process = map_row(file->job->arena, &file->processes, &key);
    if (process->trace)
        return process->trace;
    if (file->processes.count > MOST_PROCESSES)
        fail(FAIL_INPUT, "%s: more than %d processes; the export is damaged, so make it again", file->job->name,
             MOST_PROCESSES);
    trace *added = process->trace = reading_add_trace(file->job);
    added->profiler = PROFILER_NSIGHT;
    added->pid = key & ID_MASK;
    added->module_hint = "push an NVTX range `module:PATH` around each module's forward";
    added->op_hint = "record with `nsys profile --pytorch=autograd-shapes-nvtx`";
    return added;
}

void nsys_add_span(trace *process, int64_t global_tid, database_row row, span added)
{
    added.start_ns = row_integer(row, 0, UNKNOWN);
    added.end_ns = row_integer(row, 1, UNKNOWN);
    added.thread = trace_thread(process, process->pid, global_tid & ID_MASK);
    if (added.start_ns == UNKNOWN)
        trace_note(process, ANOMALY_SKIPPED_EVENT);
    else
        trace_add_span(process, added);
}

static void take_gpu(void *context, database_row row)
{
    nsys_export *file = context;
    int64_t id = row_integer(row, 0, 0);
    slice name = row_text(row, 2);
    const char *copy = arena_copy(file->job->arena, name.at, name.length);
    *map_row(file->job->arena, &file->gpus, &id) =
        (struct nsys_gpu){id, row_integer(row, 1, UNKNOWN), copy,
                          device_properties_of(row_integer(row, 3, 0), row_integer(row, 4, 0), row_integer(row, 5, 0),
                                               row_integer(row, 6, 0))};
}

static void take_cuda_device(void *context, database_row row)
{
    nsys_export *file = context;
    cuda_device_key key = {row_integer(row, 0, UNKNOWN), row_integer(row, 1, UNKNOWN)};
    map_row(file->job->arena, &file->cuda_devices, &key)->gpu = row_integer(row, 2, key.cuda_device);
}

static void take_session_start(void *context, database_row row)
{
    int64_t epoch_ns = row_integer(row, 0, 0);
    EACH(process, &((nsys_export *)context)->processes)
        process->trace->epoch_ns = time_in_range(epoch_ns) ? epoch_ns : 0;
}

void nsys_read_tables(reading *job, database *tables)
{
    nsys_export file = {.job = job,
                        .database = tables,
                        .strings = load_string_ids(job->arena, tables, "StringIds"),
                        .scratch = {.arena = job->arena}};
    database_scan(tables, "TARGET_INFO_GPU", "id,cuDevice,name,totalMemory,smCount,computeMajor,computeMinor", take_gpu,
                  &file);
    database_scan(tables, "TARGET_INFO_CUDA_DEVICE", "pid,cudaId,gpuId", take_cuda_device, &file);
    nsys_read_calls(&file);
    nsys_read_device_work(&file);
    nsys_read_ranges(&file);
    if (trace_keeps_waits(job->needs))
        nsys_read_waits(&file);
    nsys_process_of(&file, UNKNOWN); /* an export with none of those tables is one empty process */
    database_scan(tables, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", take_session_start, &file);
    reading_sort_by_pid(job);
    if (job->needs & NEED_METRICS)
        nsys_read_metrics(&file);
}
