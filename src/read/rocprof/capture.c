/* Fills a trace for each process from records of any of AMD's formats. */
#include "read/rocprof/capture.h"

#include <inttypes.h>

#include "semantics/collective.h"

enum { MOST_PROCESSES = 65536 };

void rocprof_begin_run(rocprof_capture *capture)
{
    map_clear(&capture->agents);
    map_clear(&capture->symbols);
    map_clear(&capture->by_pid);
}

rocprof_process *rocprof_process_of(rocprof_capture *capture, int64_t pid)
{
    if (capture->by_pid.count && vec_last(&capture->by_pid).pid == pid)
        return vec_last(&capture->by_pid).process;
    reading *job = capture->job;
    struct process_by_pid *found = map_row(job->arena, &capture->by_pid, &pid);
    if (found->process)
        return found->process;
    if (capture->processes.count >= MOST_PROCESSES)
        fail(FAIL_INPUT, "%s: more than %d processes; the file is damaged, so record it again", job->name,
             MOST_PROCESSES);
    found->process = NEW(job->arena, rocprof_process);
    vec_push(job->arena, &capture->processes, found->process);
    trace *added = found->process->trace = reading_add_trace(job);
    added->profiler = PROFILER_ROCPROF;
    added->pid = pid;
    added->module_hint = "push a ROCTx range `module:PATH` around each module's forward";
    added->op_hint = "run the steps inside `torch.autograd.profiler.emit_nvtx()`, under `rocprofv3 --runtime-trace`";
    return found->process;
}

void rocprof_add_agent(rocprof_capture *capture, int64_t id, int64_t gpu, slice name, int64_t compute_units,
                       int64_t gfx_version)
{
    const char *copy = arena_copy(capture->job->arena, name.at, name.length);
    *map_row(capture->job->arena, &capture->agents, &id) = (rocprof_agent){
        id, gpu, copy, device_properties_of(0, compute_units, gfx_version / 10000, gfx_version / 100 % 100)};
}

void rocprof_add_symbol(rocprof_capture *capture, int64_t id, slice name, int64_t registers)
{
    if (!name.length)
        return;
    name = rocm_kernel_name(name);
    name.at = arena_copy(capture->job->arena, name.at, name.length);
    *map_row(capture->job->arena, &capture->symbols, &id) = (rocprof_symbol){id, name, registers, 0};
}

name_id rocprof_symbol_name(rocprof_capture *capture, trace *to, int64_t id, rocprof_dispatch *dispatch)
{
    uint32_t found = map_find(&capture->symbols, &id);
    dispatch->registers = found == NONE ? -1 : capture->symbols.at[found].registers;
    if (found == NONE) {
        trace_note(to, ANOMALY_MISSING_NAME);
        return trace_name(to, slice_of("(name not recorded)"));
    }
    rocprof_symbol *symbol = &capture->symbols.at[found];
    if (!symbol->name_plus_one)
        symbol->name_plus_one = 1 + trace_name(to, symbol->text);
    return symbol->name_plus_one - 1;
}

static bool check_times(trace *to, rocprof_record record)
{
    bool has_times = record.start_ns != UNKNOWN && record.end_ns != UNKNOWN;
    if (!has_times)
        trace_note(to, ANOMALY_SKIPPED_EVENT);
    return has_times;
}

static link_id correlation_of(trace *to, rocprof_record record)
{
    return record.correlation ? trace_link(to, record.correlation) : 0;
}

static span at_record(trace *to, rocprof_record record, span placed)
{
    placed.start_ns = record.start_ns;
    placed.end_ns = record.end_ns;
    placed.thread = trace_thread(to, to->pid, record.tid);
    return placed;
}

void rocprof_add_call(rocprof_process *process, rocprof_record record, rocm_domain domain, name_id name,
                      uint32_t described)
{
    trace *to = process->trace;
    if (!check_times(to, record))
        return;
    span call = at_record(
        to, record,
        (span){.kind = SPAN_CALL, .name = name, .correlation = correlation_of(to, record), .attributes = described});
    process->has_calls = true;
    if (domain == DOMAIN_LOW_CALL)
        vec_push(to->arena, &process->low_calls, call);
    else
        trace_add_span(to, call);
}

/* The ranges around this one have records of their own, so it keeps only the last part of its path. Autograd's thread
 * is the exception: the backward range that its paths begin with was pushed on another thread, so it is added here. */
static slice last_part_of_path(rocprof_capture *capture, trace *to, rocprof_record record, slice path)
{
    const char *slash = path.length ? memrchr(path.at, '/', path.length) : NULL;
    if (!slash)
        return path;
    slice parent = slice_between(path.at, slash);
    if (record.tid != to->pid && slice_ends(parent, ".backward"))
        trace_add_span(to, at_record(to, record, nvtx_range_span(&capture->meanings, to, parent, false)));
    return slice_from(path, parent.length + 1);
}

void rocprof_add_marker(rocprof_capture *capture, rocprof_process *process, rocprof_record record, slice label,
                        bool may_overlap)
{
    trace *to = process->trace;
    /* A marker without a duration is an instant, which holds nothing. */
    if (!check_times(to, record) || record.start_ns == record.end_ns)
        return;
    slice path = torch_trace_path(label);
    label = path.at ? last_part_of_path(capture, to, record, path) : label;
    uint32_t row =
        trace_add_span(to, at_record(to, record, nvtx_range_span(&capture->meanings, to, label, may_overlap)));
    if (row != NONE && record.correlation && !process->has_calls)
        vec_push(to->arena, &process->marker_links, (struct marker_link){correlation_of(to, record), row});
}

void rocprof_add_event(rocprof_process *process, rocprof_record record, device_event event)
{
    if (!check_times(process->trace, record))
        return;
    event.start_ns = record.start_ns;
    event.end_ns = record.end_ns;
    event.correlation = correlation_of(process->trace, record);
    trace_add_event(process->trace, event);
}

/* Without a list of the agents, an agent's id has to stand for the GPU's number. */
static rocprof_agent agent_of(const rocprof_capture *capture, int64_t id)
{
    uint32_t found = map_find(&capture->agents, &id);
    return found == NONE ? (rocprof_agent){.id = id, .gpu = MAX(id, 0), .name = ""} : capture->agents.at[found];
}

static bool uses_device(const trace *whole, rocprof_agent agent)
{
    return agent.gpu >= 0 && map_find(&whole->devices, &((int32_t){(int32_t)(agent.gpu & INT32_MAX)})) != NONE;
}

static int32_t use_device(trace *to, rocprof_agent agent)
{
    agent.gpu = MAX(agent.gpu, 0) & INT32_MAX;
    if (!uses_device(to, agent)) {
        trace_name_device(to, (int32_t)agent.gpu, slice_of(agent.name));
        trace_describe_device(to, (int32_t)agent.gpu, agent.properties);
    }
    return (int32_t)agent.gpu;
}

/* Stream 0 is HIP's default stream, and also what is written when the stream is not known. The default stream has one
 * hardware queue, so work on any further queue runs beside it. That gets the queue's number, negated, as its stream. */
static int64_t stream_of(rocprof_process *process, int64_t device, const rocprof_dispatch *dispatch)
{
    if (dispatch->stream || dispatch->queue <= 0)
        return dispatch->stream;
    struct default_queue *first = map_row(process->trace->arena, &process->default_queues, &device);
    first->queue = first->queue ? first->queue : dispatch->queue;
    return first->queue == dispatch->queue ? 0 : -dispatch->queue;
}

static name_id dimensions_as_name(trace *to, const int64_t sizes[DIMENSIONS])
{
    return trace_name_printf(to, "[%" PRId64 ",%" PRId64 ",%" PRId64 "]", sizes[0], sizes[1], sizes[2]);
}

uint32_t rocprof_geometry(trace *to, const int64_t grid[DIMENSIONS], const int64_t block[DIMENSIONS], int64_t registers,
                          int64_t shared_bytes)
{
    attributes set = {.grid = dimensions_as_name(to, grid)};
    set.block = dimensions_as_name(to, block);
    set.registers = number_as_name(to, registers);
    set.shared_bytes = number_as_name(to, shared_bytes);
    return trace_attributes(to, &set);
}

void rocprof_add_kernel(rocprof_capture *capture, rocprof_process *process, rocprof_record record, name_id name,
                        const rocprof_dispatch *dispatch)
{
    device_event kernel = event_between(0, 0);
    kernel.name = name;
    kernel.device = use_device(process->trace, agent_of(capture, dispatch->agent));
    kernel.stream = stream_of(process, kernel.device, dispatch);
    if (capture->job->needs & NEED_GEOMETRY) {
        int64_t grid[DIMENSIONS];
        for (int at = 0; at < DIMENSIONS; at++)
            grid[at] = dispatch->threads[at] > 0 && dispatch->block[at] > 0
                           ? (dispatch->threads[at] - 1) / dispatch->block[at] + 1
                           : 0;
        kernel.attributes =
            rocprof_geometry(process->trace, grid, dispatch->block, dispatch->registers, dispatch->shared_bytes);
    }
    rocprof_add_event(process, record, kernel);
}

void rocprof_add_copy(rocprof_capture *capture, rocprof_process *process, rocprof_record record, rocprof_copy copy)
{
    trace *to = process->trace;
    rocprof_agent source = agent_of(capture, copy.from_agent), target = agent_of(capture, copy.to_agent);
    source.gpu = copy.direction == COPY_H2D || copy.direction == COPY_H2H ? -1 : source.gpu;
    target.gpu = copy.direction == COPY_D2H || copy.direction == COPY_H2H ? -1 : target.gpu;
    bool is_between_gpus = source.gpu >= 0 && target.gpu >= 0 && source.gpu != target.gpu;
    device_event event =
        copy_event(to, copy.direction == COPY_D2D && is_between_gpus ? COPY_PEER : copy.direction, copy.bytes);
    /* A copy counts on the GPU at its end that the process works on, and one within the host on the process's first. */
    if (source.gpu < 0 && target.gpu < 0)
        event.device = to->devices.count ? to->devices.at[0].id : 0;
    else if (source.gpu < 0 || (!uses_device(to, source) && uses_device(to, target)))
        event.device = use_device(to, target);
    else
        event.device = use_device(to, source);
    event.stream = copy.stream;
    rocprof_add_event(process, record, event);
}

void rocprof_finish(rocprof_capture *capture, bool is_cut_off)
{
    reading *job = capture->job;
    bool has_records = false, has_skipped = false;
    EACH(process, &capture->processes) {
        rocprof_settle_launches(*process);
        has_records |= (*process)->trace->spans.count || (*process)->trace->events.count;
        has_skipped |= map_find(&(*process)->trace->anomalies, &((anomaly_key){ANOMALY_SKIPPED_EVENT, 0})) != NONE;
    }
    if (!has_records && (is_cut_off || has_skipped))
        fail(FAIL_INPUT, "%s: the file is %s; copy or record it again", job->name,
             is_cut_off ? "cut off before its first whole record" : "damaged, and no record has both of its times");
    /* rocprofv3 also writes a file for a launcher that never used a GPU. That is no rank. */
    if (!has_records)
        reading_not_a_trace(job, "AMD's profiler wrote it, but it holds no kernel, copy, call or marker; record with "
                                 "`rocprofv3 --runtime-trace`");
    reading_sort_by_pid(job);
    trace_note_at(job->traces.at[0], ANOMALY_CUT_OFF, 0, is_cut_off, -1);
}
