/* Tells what each plane and line holds, sends events on, and runs the passes that finish a capture. */
#include "read/xplane/capture.h"

#include "base/number.h"
#include "base/sort.h"

/* Where two spellings give one stat, the later one in an event wins. */
const stat_spelling stat_spellings[STAT_SPELLINGS] = {
    {"correlation_id", STAT_CORRELATION},
    {"program_id", STAT_PROGRAM},
    {"run_id", STAT_RUN},
    {"device_ordinal", STAT_DEVICE},
    {"index_on_host", STAT_DEVICE},
    {"cuda_graph_id", STAT_GRAPH},
    {"step_num", STAT_STEP},
    {"_pt", STAT_PRODUCER_TYPE},
    {"_p", STAT_PRODUCER},
    {"_ct", STAT_CONSUMER_TYPE},
    {"_c", STAT_CONSUMER},
    {"flops", STAT_FLOPS},
    {"model_flops", STAT_FLOPS},
    {"bytes_accessed", STAT_BYTES},
    {"addr", STAT_ADDRESS},
    {"allocation_bytes", STAT_ALLOCATED},
    {"bytes_allocated", STAT_TOTAL_ALLOCATED},
    {"process_id", STAT_PID},
    {"profile_start_time", STAT_EPOCH},
    {"memory_size", STAT_MEMORY_SIZE},
    {"core_count", STAT_CORES},
    {"compute_cap_major", STAT_MAJOR},
    {"compute_cap_minor", STAT_MINOR},
    {"peak_teraflops_per_second", STAT_PEAK_TFLOPS},
    {"peak_hbm_bw_gigabytes_per_second", STAT_PEAK_GBPS},
    {"Hlo Proto", STAT_HLO},
    {"hlo_proto", STAT_HLO},
    {"hlo_op", STAT_HLO_OP},
    {"hlo_module", STAT_HLO_MODULE},
    {"tf_op", STAT_PATH},
    {"level 0", STAT_PATH},
    {"name", STAT_SHARED_PATH},
    {"hlo_category", STAT_CATEGORY},
    {"kernel_details", STAT_KERNEL_DETAILS},
    {"memcpy_details", STAT_COPY_DETAILS},
    {"Memset_details", STAT_FILL_DETAILS},
    {"memset_details", STAT_FILL_DETAILS},
    {"allocator_name", STAT_ALLOCATOR},
    {"device_vendor", STAT_VENDOR},
    {"gpu_device_name", STAT_DEVICE_NAME},
    {"device_type_string", STAT_DEVICE_NAME},
};

enum { MOST_DEVICES = 1 << 20 };

capture *capture_new(reading *job)
{
    trace *whole = reading_add_trace(job);
    whole->profiler = PROFILER_XLA;
    arena *scratch = arena_child(job->arena);
    capture *made = NEW(job->arena, capture);
    *made = (capture){.arena = scratch, .trace = whole, .words = names_new(scratch), .scratch = {.arena = scratch}};
    return made;
}

stat_kind stat_named(slice name)
{
    for (size_t i = 0; i < STAT_SPELLINGS; i++)
        if (slice_is(name, stat_spellings[i].name))
            return stat_spellings[i].kind;
    return STAT_UNWANTED;
}

name_id word_in_trace(capture *into, name_id word)
{
    word_meaning *meaning = meaning_of_word(into, word);
    if (!meaning->in_trace_plus_one)
        meaning->in_trace_plus_one = 1 + trace_name(into->trace, word_slice(into, word));
    return meaning->in_trace_plus_one - 1;
}

/* The digits that follow `prefix` in the name, or -1. */
static int64_t number_after(slice name, const char *prefix)
{
    const char *found = slice_find(name, prefix);
    if (!found)
        return -1;
    slice digits = {found + strlen(prefix), 0};
    while (digits.at + digits.length < name.at + name.length && is_digit(digits.at[digits.length]))
        digits.length++;
    int64_t number;
    return parse_integer(digits, &number) ? number : -1;
}

xla_plane plane_named(capture *into, slice name)
{
    int64_t gpu = number_after(name, "/device:GPU:"), tpu = number_after(name, "/device:TPU:");
    int64_t device = MAX(gpu, tpu);
    if (device >= 0 && device < MOST_DEVICES && !slice_find(name, "SparseCore")) {
        into->first_cpu = MAX(into->first_cpu, (int32_t)device + 1);
        into->has_tpu |= tpu >= 0;
        return (xla_plane){tpu >= 0 ? PLANE_TPU : PLANE_GPU, (int32_t)device};
    }
    if (slice_is(name, "/host:metadata"))
        return (xla_plane){PLANE_PROGRAMS, 0};
    bool is_host = slice_find(name, "/host:CPU") || is_one_of(name, "/host:CUPTI|/host:ROCTRACER|/host:python-tracer");
    return (xla_plane){is_host ? PLANE_HOST : PLANE_OTHER, 0};
}

/* A stated rate, which comes in thousandths, in units of `scale` of them. */
static int32_t stated_rate(const stat_set *stats, stat_kind kind, int64_t scale)
{
    int64_t rate = stat_or(stats, kind, 0) / scale;
    return rate > 0 && rate <= INT32_MAX ? (int32_t)rate : 0;
}

void describe_plane(capture *into, xla_plane plane, const stat_set *stats)
{
    trace *whole = into->trace;
    whole->pid = stat_or(stats, STAT_PID, whole->pid);
    if (time_in_range(stat_or(stats, STAT_EPOCH, UNKNOWN)))
        whole->epoch_ns = stats->values[STAT_EPOCH];
    if (plane.kind != PLANE_GPU && plane.kind != PLANE_TPU)
        return;
    device_properties properties =
        device_properties_of(stat_or(stats, STAT_MEMORY_SIZE, 0), stat_or(stats, STAT_CORES, 0),
                             stat_or(stats, STAT_MAJOR, 0), stat_or(stats, STAT_MINOR, 0));
    /* A GPU's plane states a peak only once xprof has guessed one, which is not that of its tensor cores. */
    if (plane.kind == PLANE_TPU) {
        properties.peak_gflops = stated_rate(stats, STAT_PEAK_TFLOPS, 1);
        properties.peak_gbps = stated_rate(stats, STAT_PEAK_GBPS, 1000);
    }
    trace_describe_device(whole, plane.device, properties);
    name_id name = stat_word(stats, stat_word(stats, STAT_DEVICE_NAME) ? STAT_DEVICE_NAME : STAT_VENDOR);
    trace_name_device(whole, plane.device, word_slice(into, name));
}

/* A device's other lines enclose, overlap or repeat its work. */
xla_line line_named(xla_plane plane, int64_t id, slice name)
{
    xla_line line = {.device = plane.device,
                     .id = id,
                     .thread = NONE,
                     .inside_until_ns = INT64_MIN,
                     .dispatch_until_ns = INT64_MIN,
                     .wait_until_ns = INT64_MIN,
                     .capture_until_ns = INT64_MIN,
                     .wait_from_ns = UNKNOWN};
    if (plane.kind == PLANE_HOST && !slice_is(name, "Steps")) {
        line.kind = LINE_THREAD;
    } else if (plane.kind == PLANE_GPU && slice_starts(name, "Stream #")) {
        line.kind = LINE_STREAM;
        line.id = MAX(number_after(name, "Stream #"), 0);
    } else if (plane.kind == PLANE_TPU) {
        line.kind = slice_is(name, "XLA Ops")       ? LINE_TPU_OPS
                    : slice_is(name, "XLA Modules") ? LINE_TPU_PROGRAMS
                                                    : LINE_SKIPPED;
    }
    return line;
}

void capture_add(capture *into, xla_line *line, const xla_event *event)
{
    if (!time_in_range(event->start_ns) || !time_in_range(event->end_ns))
        trace_note(into->trace, ANOMALY_TIME_OUT_OF_RANGE);
    else if (line->kind == LINE_THREAD)
        add_host_event(into, line, event);
    else if (line->kind == LINE_STREAM)
        add_gpu_event(into, line, event);
    else if (line->kind != LINE_SKIPPED)
        add_tpu_event(into, line, event);
}

static bool starts_before(const void *context, uint32_t a, uint32_t b)
{
    const device_event *x = (const device_event *)context + a, *y = (const device_event *)context + b;
    return x->device != y->device ? x->device < y->device : x->start_ns < y->start_ns;
}

void capture_finish(capture *into)
{
    trace *whole = into->trace;
    settle_host(into);
    adopt_launch_threads(into);
    add_tensorflow_ops(into);
    drop_enclosing_ops(into);
    link_runs(into);
    settle_labels(into, sorted_rows(into->arena, whole->events.count, starts_before, whole->events.at));
    arena_clear(into->arena);
}
