/* Reads an export's device work: kernels, copies, fills and replays of whole graphs. Each row names its process, and
 * shares a correlation id with the call that launched it. */
#include <inttypes.h>

#include "base/number.h"
#include "read/nsys/export.h"
#include "semantics/collective.h"

#define SHARED_COLUMNS "start,end,globalPid,deviceId,streamId,correlationId,"
#define KERNEL_COLUMNS SHARED_COLUMNS "demangledName,shortName"
#define GEOMETRY_COLUMNS                                                                                               \
    ",gridX,gridY,gridZ,blockX,blockY,blockZ,registersPerThread,staticSharedMemory,dynamicSharedMemory"
enum { FIRST_OWN = 6, FIRST_OF_GEOMETRY = 8, MEMORY_PAGEABLE = 0, MEMORY_PINNED = 1 };

int32_t nsys_physical_gpu(nsys_export *file, trace *process, int64_t cuda_device)
{
    cuda_device_key key = {process->pid, cuda_device};
    uint32_t known = map_find(&file->cuda_devices, &key);
    if (known == NONE) {
        int64_t gpu = UNKNOWN;
        EACH(each, &file->gpus)
            gpu = each->cuda_device == cuda_device ? each->id : gpu;
        if (gpu == UNKNOWN && file->gpus.count > 1)
            trace_note(process, ANOMALY_DEVICE_ASSUMED);
        known = map_intern(file->job->arena, &file->cuda_devices, &key);
        file->cuda_devices.at[known].gpu = gpu == UNKNOWN ? cuda_device : gpu;
    }
    int64_t gpu = file->cuda_devices.at[known].gpu;
    int32_t device = (int32_t)(gpu & INT32_MAX);
    if (map_find(&process->devices, &device) == NONE) {
        uint32_t described = map_find(&file->gpus, &gpu);
        trace_name_device(process, device, slice_of(described == NONE ? "" : file->gpus.at[described].name));
        if (described != NONE)
            trace_describe_device(process, device, file->gpus.at[described].properties);
    }
    return device;
}

static trace *process_of(nsys_export *file, database_row row)
{
    return nsys_process_of(file, row_integer(row, 2, UNKNOWN));
}

static void add_event(nsys_export *file, trace *process, database_row row, device_event added)
{
    added.start_ns = row_integer(row, 0, UNKNOWN);
    added.end_ns = row_integer(row, 1, UNKNOWN);
    if (added.start_ns == UNKNOWN || added.end_ns == UNKNOWN) {
        trace_note(process, ANOMALY_SKIPPED_EVENT);
        return;
    }
    int64_t correlation = row_integer(row, 5, 0);
    added.device = nsys_physical_gpu(file, process, row_integer(row, 3, 0));
    added.stream = row_integer(row, 4, 0);
    added.correlation = correlation ? trace_link(process, correlation) : 0;
    trace_add_event(process, added);
}

static name_id dimensions_at(nsys_export *file, trace *process, database_row row, int first)
{
    file->scratch.count = 0;
    text_printf(&file->scratch, "[%" PRId64 ",%" PRId64 ",%" PRId64 "]", row_integer(row, first, 0),
                row_integer(row, first + 1, 0), row_integer(row, first + 2, 0));
    return names_add(process->names, text_slice(&file->scratch));
}

static uint32_t geometry_at(nsys_export *file, trace *process, database_row row, int first)
{
    attributes set = {.grid = dimensions_at(file, process, row, first)};
    set.block = dimensions_at(file, process, row, first + 3);
    set.registers = number_as_name(process, row_integer(row, first + 6, -1));
    set.shared_bytes =
        number_as_name(process, add_capped(row_integer(row, first + 7, -1), row_integer(row, first + 8, 0)));
    return trace_attributes(process, &set);
}

static void take_kernel(void *context, database_row row)
{
    nsys_export *file = context;
    trace *process = process_of(file, row);
    device_event kernel = event_between(0, 0);
    kernel.name = string_name_at(file->strings, process, row,
                                 row_integer(row, FIRST_OWN, UNKNOWN) == UNKNOWN ? FIRST_OWN + 1 : FIRST_OWN);
    if (file->job->needs & NEED_GEOMETRY)
        kernel.attributes = geometry_at(file, process, row, FIRST_OF_GEOMETRY);
    add_event(file, process, row, kernel);
}

static void take_copy(void *context, database_row row)
{
    /* By copyKind. Arrays and unified memory count as the device's. */
    static const copy_direction directions[] = {COPY_UNKNOWN, COPY_H2D, COPY_D2H, COPY_H2D, COPY_D2H,
                                                COPY_D2D,     COPY_D2D, COPY_D2D, COPY_D2D, COPY_H2H,
                                                COPY_PEER,    COPY_H2D, COPY_D2H, COPY_D2D};
    nsys_export *file = context;
    trace *process = process_of(file, row);
    uint64_t kind = (uint64_t)row_integer(row, FIRST_OWN + 1, 0);
    int64_t from = row_integer(row, FIRST_OWN + 2, UNKNOWN), to = row_integer(row, FIRST_OWN + 3, UNKNOWN);
    device_event copy = copy_event(process, kind < COUNT_OF(directions) ? directions[kind] : COPY_UNKNOWN,
                                   row_integer(row, FIRST_OWN, UNKNOWN));
    if (copy.direction != COPY_D2D && copy.direction != COPY_PEER)
        copy.host_memory = from == MEMORY_PAGEABLE || to == MEMORY_PAGEABLE ? HOST_MEMORY_PAGEABLE
                           : from == MEMORY_PINNED || to == MEMORY_PINNED   ? HOST_MEMORY_PINNED
                                                                            : HOST_MEMORY_UNKNOWN;
    add_event(file, process, row, copy);
}

static void take_fill(void *context, database_row row)
{
    trace *process = process_of(context, row);
    add_event(context, process, row, copy_event(process, COPY_FILL, row_integer(row, FIRST_OWN, UNKNOWN)));
}

static void take_graph(void *context, database_row row)
{
    trace *process = process_of(context, row);
    device_event replay = event_between(0, 0);
    replay.name = trace_name_printf(process, "CUDA graph %" PRId64, row_integer(row, FIRST_OWN, 0));
    trace_note(process, ANOMALY_WHOLE_GRAPH);
    add_event(context, process, row, replay);
}

void nsys_read_device_work(nsys_export *file)
{
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_KERNEL",
                  file->job->needs & NEED_GEOMETRY ? KERNEL_COLUMNS GEOMETRY_COLUMNS : KERNEL_COLUMNS, take_kernel,
                  file);
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_MEMCPY", SHARED_COLUMNS "bytes,copyKind,srcKind,dstKind",
                  take_copy, file);
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_MEMSET", SHARED_COLUMNS "bytes", take_fill, file);
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", SHARED_COLUMNS "graphId", take_graph, file);
}
