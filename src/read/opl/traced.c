/* Adds what CUPTI traced: calls, device work, and the devices themselves. Chunks come in any order, so this runs when
 * all have been read. Linking joins work to its launch by the correlation id, and keeps work that has none. */
#include "read/opl/traced.h"

#include <inttypes.h>

#include "semantics/collective.h"
#include "semantics/runtime_call.h"

void take_traced_chunk(player *state, const chunk_header *header, slice payload)
{
    traced_records *traced = &state->traced;
    traced->is_present = true;
    if (header->type == CHUNK_DROPPED && payload.length >= sizeof(uint64_t))
        trace_note_at(state->trace, ANOMALY_DROPPED_RECORDS, 0, (int64_t)MIN(load_u64(payload.at), (uint64_t)INT64_MAX),
                      -1);
    else
        vec_push(traced->arena, &traced->chunks, (traced_chunk){header->type, header->subject, payload});
}

static void add_device(player *state, const traced_chunk *one)
{
    traced_device device;
    if (one->payload.length < sizeof device || one->subject > UINT16_MAX)
        return;
    memcpy(&device, one->payload.at, sizeof device);
    int32_t id = state->traced.first_device + (int32_t)one->subject;
    trace_name_device(state->trace, id, slice_from(one->payload, sizeof device));
    trace_describe_device(
        state->trace, id,
        device_properties_of((int64_t)device.memory_bytes, device.processors, device.major, device.minor));
}

/* As other profilers spell it. The compiler of CUDA 13 turns <<< >>> into __cudaLaunchKernel. */
static name_id call_name(player *state, uint32_t id)
{
    name_id recorded = played_name(state, id);
    u32_vec *plain = &state->traced.call_names;
    vec_extend(state->traced.arena, plain, (size_t)recorded + 1);
    if (!plain->at[recorded]) {
        slice name = call_without_version(name_slice(state->trace->names, recorded));
        plain->at[recorded] = trace_name(state->trace, slice_from(name, slice_starts(name, "__") ? 2 : 0));
    }
    return plain->at[recorded];
}

static void add_call(player *state, const traced_call *call)
{
    trace *whole = state->trace;
    /* A call that was under way when the buffers were taken has no end. */
    if (!call->start_ns)
        return;
    trace_add_span(whole, (span){.start_ns = call->start_ns,
                                 .end_ns = call->end_ns ? call->end_ns : UNKNOWN,
                                 .name = call_name(state, call->name),
                                 .correlation = traced_link(whole, call->correlation),
                                 .thread = trace_thread(whole, state->status.pid, call->tid),
                                 .kind = SPAN_CALL});
}

/* A few shapes of launch repeat, so each is spelled once. */
static uint32_t geometry_of(player *state, traced_kernel shape)
{
    trace *whole = state->trace;
    shape.name = 0;
    struct known_geometry *known = map_row(state->traced.arena, &state->traced.geometries, &shape);
    if (!known->attributes) {
        attributes set = {
            .grid = trace_name_printf(whole, "[%" PRIu32 ",%d,%d]", shape.grid_x, shape.grid_y, shape.grid_z)};
        set.block = trace_name_printf(whole, "[%d,%d,%d]", shape.block[0], shape.block[1], shape.block[2]);
        set.registers = number_as_name(whole, shape.registers);
        set.shared_bytes = number_as_name(whole, shape.shared_bytes);
        known->attributes = trace_attributes(whole, &set);
    }
    return known->attributes;
}

static device_event event_of(player *state, const traced_work *work)
{
    static const copy_direction directions[] = {
        [TRACED_COPY_TO_DEVICE] = COPY_H2D, [TRACED_COPY_TO_HOST] = COPY_D2H, [TRACED_COPY_ON_DEVICE] = COPY_D2D,
        [TRACED_FILL] = COPY_FILL,          [TRACED_COPY_ON_HOST] = COPY_H2H, [TRACED_COPY_TO_PEER] = COPY_PEER};
    if (work->kind != TRACED_KERNEL) {
        device_event copy =
            copy_event(state->trace, work->kind < COUNT_OF(directions) ? directions[work->kind] : COPY_UNKNOWN,
                       (int64_t)work->copy.bytes);
        copy.host_memory = work->host_memory == TRACED_PAGEABLE ? HOST_MEMORY_PAGEABLE
                           : work->host_memory == TRACED_PINNED ? HOST_MEMORY_PINNED
                                                                : HOST_MEMORY_UNKNOWN;
        return copy;
    }
    device_event kernel = event_between(0, 0);
    kernel.name = played_name(state, work->kernel.name);
    kernel.name = kernel.name ? kernel.name : trace_name(state->trace, slice_of("(name not recorded)"));
    kernel.attributes = state->trace->needs & NEED_GEOMETRY ? geometry_of(state, work->kernel) : 0;
    return kernel;
}

static void add_work(player *state, const traced_work *work)
{
    trace *whole = state->trace;
    traced_records *traced = &state->traced;
    int32_t device = traced->first_device + work->device;
    map_row(traced->arena, &traced->contexts, &work->context)->device = device;
    if (!work->start_ns || !work->end_ns) {
        trace_note(whole, ANOMALY_LOST_DEVICE_WORK);
        return;
    }
    device_event added = event_of(state, work);
    added.start_ns = work->start_ns;
    added.end_ns = work->end_ns;
    added.device = device;
    added.stream = work->stream;
    added.correlation = traced_link(whole, work->correlation);
    uint32_t row = trace_add_event(whole, added);
    if (row != NONE && work->node)
        vec_push(traced->arena, &traced->replayed, (replayed_node){work->node, row});
}

/* No launch is traced once the window has closed, so a range that went on would seem to hold an idle device. */
static void cut_ranges(trace *whole, int64_t closed_ns)
{
    EACH(each, &whole->spans)
        if (each->start_ns <= closed_ns && each->end_ns > closed_ns)
            each->end_ns = closed_ns;
}

void play_traced(player *state)
{
    trace *whole = state->trace;
    traced_records *traced = &state->traced;
    if (!traced->is_present)
        return;
    whole->profiler = PROFILER_OPLEDGER_CUPTI;
    if (state->closed_ns != UNKNOWN)
        cut_ranges(whole, state->closed_ns);
    /* CUDA numbers its devices from 0, and so does the recorder those of OpenCL. */
    traced->first_device = (int32_t)MIN(whole->devices.count, UINT16_MAX);
    size_t first_call = whole->spans.count;
    EACH(one, &traced->chunks) {
        traced_call call;
        traced_work work;
        if (one->type == CHUNK_TRACED_DEVICE)
            add_device(state, one);
        for (slice rest = one->payload; one->type == CHUNK_TRACED_CALLS && take_row(&rest, &call, sizeof call);)
            add_call(state, &call);
        for (slice rest = one->payload; one->type == CHUNK_TRACED_WORK && take_row(&rest, &work, sizeof work);)
            add_work(state, &work);
    }
    play_graph_nodes(state, first_call);
    if (trace_keeps_waits(whole->needs))
        play_traced_waits(state);
}
