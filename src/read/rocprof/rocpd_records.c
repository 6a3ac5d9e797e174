/* Reads a run's regions, which are its calls and markers, and its kernels and copies. The three tables begin with the
 * same columns here, whatever the schema's version. */
#include "read/rocprof/rocpd.h"
#include "semantics/device_task.h"

enum { START, END, EVENT, PID, TID, TRACK = PID, FIRST_OWN = TID + 1 };

#define GEOMETRY_COLUMNS                                                                                               \
    ",grid_size_x,grid_size_y,grid_size_z,workgroup_size_x,workgroup_size_y,workgroup_size_z,group_segment_size"

typedef struct {
    rocprof_process *process;
    rocprof_record record;
    const rocpd_event *event; /* NULL if the row has none. */
    const rocpd_track *track; /* NULL in schema 3. */
} located_row;

static int64_t time_at(const rocpd_run *run, database_row row, int at)
{
    int64_t number = row_integer(row, at, UNKNOWN);
    if (!run->has_timestamps)
        return number;
    uint32_t found = id_rows_find(&run->timestamp_ids, number);
    return found == NONE ? UNKNOWN : run->timestamps.at[found];
}

static rocprof_process *process_of(rocpd_run *run, int64_t id)
{
    /* Most runs are of one process, which then owns even the rows that name none. */
    uint32_t found = run->processes.count == 1 ? 0 : map_find(&run->processes, &id);
    if (found == NONE)
        return rocprof_process_of(run->capture, id);
    const rocpd_process *stated = &run->processes.at[found];
    rocprof_process *process = rocprof_process_of(run->capture, stated->pid);
    process->trace->rank = stated->rank;
    process->trace->world_size = stated->world_size;
    return process;
}

static located_row locate(rocpd_run *run, database_row row)
{
    static const rocpd_track no_track = {.pid = UNKNOWN};
    located_row found = {.record = {time_at(run, row, START), time_at(run, row, END), 0, 0}};
    int64_t pid = row_integer(row, PID, UNKNOWN), tid = row_integer(row, TID, 0);
    if (run->has_tracks) {
        uint32_t track = map_find(&run->tracks, &((int64_t){row_integer(row, TRACK, UNKNOWN)}));
        found.track = track == NONE ? &no_track : &run->tracks.at[track];
        pid = found.track->pid;
        tid = found.track->tid;
    }
    uint32_t thread = map_find(&run->threads, &tid),
             event = id_rows_find(&run->event_ids, row_integer(row, EVENT, UNKNOWN));
    found.process = process_of(run, pid);
    found.record.tid = thread == NONE ? tid : run->threads.at[thread].tid;
    found.event = event == NONE ? NULL : &run->events.at[event];
    found.record.correlation = found.event ? found.event->stack_id : 0;
    return found;
}

static void take_region(void *context, database_row row)
{
    rocpd_run *run = context;
    located_row found = locate(run, row);
    trace *to = found.process->trace;
    const rocpd_category *category = found.event ? &run->categories.at[found.event->category] : NULL;
    bool has_category = category && category->name.at;
    name_id name = string_name_at(run->strings, to, row, FIRST_OWN);
    slice call = name_slice(to->names, name);
    rocm_domain domain = has_category ? category->domain : rocm_domain_of_call(call);
    if (domain == DOMAIN_MARKER) {
        /* rocprofv3 names the region after the ROCTx call. Other writers put the text there, and give no message. */
        slice label = found.event && found.event->message_length
                          ? (slice){run->messages.at + found.event->message_offset, found.event->message_length}
                          : call;
        if (name != run->marker_call)
            run->marker_may_overlap = roctx_range_may_overlap(call);
        run->marker_call = name;
        rocprof_add_marker(run->capture, found.process, found.record, label, run->marker_may_overlap);
    } else if (domain == DOMAIN_CALL || domain == DOMAIN_LOW_CALL) {
        rocprof_add_call(found.process, found.record, domain, name, 0);
    } else if (domain == DOMAIN_UNKNOWN) {
        trace_note_at(to, ANOMALY_UNKNOWN_CATEGORY, has_category ? trace_name(to, category->name) : 0, 1, -1);
    }
}

static void take_dispatch(void *context, database_row row)
{
    enum { KERNEL = FIRST_OWN, STREAM, QUEUE, AGENT, GRID, BLOCK = GRID + DIMENSIONS, SHARED = BLOCK + DIMENSIONS };
    rocpd_run *run = context;
    located_row found = locate(run, row);
    rocprof_dispatch dispatch = {.agent = found.track ? found.track->agent : row_integer(row, AGENT, 0),
                                 .queue = found.track ? found.track->queue : row_integer(row, QUEUE, 0),
                                 .stream = found.track ? found.track->stream : row_integer(row, STREAM, 0)};
    for (int at = 0; run->capture->job->needs & NEED_GEOMETRY && at < DIMENSIONS; at++) {
        dispatch.threads[at] = row_integer(row, GRID + at, 0);
        dispatch.block[at] = row_integer(row, BLOCK + at, 0);
        dispatch.shared_bytes = row_integer(row, SHARED, -1);
    }
    name_id name =
        rocprof_symbol_name(run->capture, found.process->trace, row_integer(row, KERNEL, UNKNOWN), &dispatch);
    rocprof_add_kernel(run->capture, found.process, found.record, name, &dispatch);
}

static void take_copy(void *context, database_row row)
{
    enum { NAME = FIRST_OWN, STREAM, SOURCE, TARGET, BYTES };
    rocpd_run *run = context;
    located_row found = locate(run, row);
    slice name = string_at(run->strings, row, NAME);
    rocprof_add_copy(run->capture, found.process, found.record,
                     (rocprof_copy){row_integer(row, SOURCE, 0), row_integer(row, TARGET, 0),
                                    found.track ? found.track->stream : row_integer(row, STREAM, 0),
                                    row_integer(row, BYTES, UNKNOWN),
                                    name.at ? copy_direction_in(name) : COPY_UNKNOWN});
}

static void scan_records(rocpd_run *run, const char *table_name, const char *own_columns,
                         void (*take)(void *, database_row))
{
    rocpd_scan(run, table_name,
               arena_printf(run->arena, "%s,event_id,%s,tid,%s", run->has_timestamps ? "start_id,end_id" : "start,end",
                            run->has_tracks ? "track_id" : "pid", own_columns),
               take, run);
}

void rocpd_read_records(rocpd_run *run)
{
    scan_records(run, "rocpd_region", "name_id", take_region);
    scan_records(run, "rocpd_kernel_dispatch",
                 arena_printf(run->arena, "kernel_id,stream_id,queue_id,agent_id%s",
                              run->capture->job->needs & NEED_GEOMETRY ? GEOMETRY_COLUMNS : ""),
                 take_dispatch);
    scan_records(run, "rocpd_memory_copy", "name_id,stream_id,src_agent_id,dst_agent_id,size", take_copy);
}
