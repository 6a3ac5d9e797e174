/* The host events that PyTorch writes, whichever vendor's profiler saves them: ops, ranges, Python frames, the arrows
 * from forward ops to backward ones, and allocations. */
#include <assert.h>

#include "read/trace_event/batch.h"
#include "semantics/collective.h"
#include "semantics/cost.h"
#include "semantics/serving.h"
#include "semantics/torch.h"

static inline uint32_t thread_of(event_batch *batch, const json_record *record)
{
    /* Viewers drop spans that partly overlap, so our own export draws those on a made-up thread. */
    slice tid = field_slice(record, record_has(record, ARG_TRUE_TID) ? ARG_TRUE_TID : FIELD_TID);
    thread_key key = {identifier_of(batch->pid), identifier_of(tid)};
    if (batch->last_thread == NONE || key.pid != batch->last_thread_key.pid)
        follow_host_process(batch, key.pid);
    else if (key.tid == batch->last_thread_key.tid)
        return batch->last_thread;
    batch->last_thread_key = key;
    return batch->last_thread = trace_thread(batch->set.trace, key.pid, key.tid);
}

static void describe_op(event_batch *batch, const json_record *record, span *op)
{
    trace *rows = batch->set.trace;
    name_meaning *meaning = name_meaning_of(batch, op->name);
    if (!meaning->is_op_known) {
        meaning->is_op_known = true;
        meaning->looks_up_tokens = slice_is(name_slice(rows->names, op->name), TOKEN_LOOKUP_OP);
        meaning->is_collective = collective_type_of(name_slice(rows->names, op->name));
        meaning->has_cost = op_has_cost(name_slice(rows->names, op->name), rows->needs);
        meaning->is_range = torch_traits(name_slice(rows->names, op->name)) & (TRAITS_OF_RANGES | TRAIT_MODULE_PATH);
    }
    op->kind = meaning->is_range ? SPAN_RANGE : SPAN_OP;
    int64_t sequence;
    if (record_integer(record, ARG_SEQUENCE, &sequence) && sequence >= 0)
        op->sequence = trace_link(rows, sequence);
    if (!record_has(record, ARG_DIMS))
        return;
    rows->capture_options |= field_slice(record, ARG_DIMS).length ? CAPTURED_SHAPES : 0;
    if (meaning->looks_up_tokens || rows->needs & (NEED_SHAPES | (meaning->has_cost ? NEED_COSTS : 0) |
                                                   (meaning->is_collective ? NEED_COLLECTIVES : 0)))
        op->attributes = argument_attributes(batch, record);
}

static void describe_frame(event_batch *batch, span *frame)
{
    trace *rows = batch->set.trace;
    slice name = name_slice(rows->names, frame->name);
    bool is_module = slice_starts(name, TORCH_MODULE_FRAME);
    name_meaning *meaning = name_meaning_of(batch, frame->name);
    if (!meaning->as_frame_plus_one)
        meaning->as_frame_plus_one = 1 + names_add(rows->names, is_module ? slice_from(name, strlen(TORCH_MODULE_FRAME))
                                                                          : torch_frame_name(name, &batch->scratch));
    frame->name = meaning->as_frame_plus_one - 1;
    frame->kind = is_module ? SPAN_MODULE : SPAN_FRAME;
}

void add_host_span(event_batch *batch, const json_record *record, span_kind kind, link_id correlation)
{
    assert(kind == SPAN_CALL || !correlation);
    trace *rows = batch->set.trace;
    /* The span is made in its place. Copying it whole would have to wait for the small writes to its fields. */
    vec_reserve(rows->arena, &rows->spans, 1);
    span *added = &rows->spans.at[rows->spans.count];
    *added = (span){.kind = kind, .correlation = correlation};
    if (!interval_times(batch, record, &added->start_ns, &added->end_ns))
        return;
    added->name = field_name(batch, record, FIELD_NAME);
    added->thread = thread_of(batch, record);
    if (kind == SPAN_OP)
        describe_op(batch, record, added);
    else if (kind == SPAN_FRAME)
        describe_frame(batch, added);
    else if (kind == SPAN_CALL && rows->needs & NEED_LAUNCHED_KERNELS && record_has(record, ARG_KERNEL))
        added->attributes = trace_attributes(rows, &(attributes){.kernel = field_name(batch, record, ARG_KERNEL)});
    else if (kind == SPAN_CALL && rows->needs & NEED_GEOMETRY && record_has(record, ARG_GRID))
        added->attributes = geometry_attributes(batch, record, 0);
    if (rows->needs & NEED_COLLECTIVES) {
        /* In older traces only the range nccl:all_reduce tells the size of a collective. */
        if (kind == SPAN_RANGE && record_has(record, ARG_DIMS))
            added->attributes = argument_attributes(batch, record);
        if (record_has(record, ARG_COLLECTIVE))
            added->attributes = collective_attributes(batch, record, added->attributes);
    }
    kind = added->kind;
    bool can_stay = kind != SPAN_FRAME && times_are_usable(added->start_ns, added->end_ns);
    uint32_t at = can_stay ? (uint32_t)rows->spans.count++ : trace_add_any_span(rows, *added);
    int64_t external_id;
    if (at == NONE || kind < SPAN_OP || !record_integer(record, ARG_EXTERNAL_ID, &external_id))
        return;
    vec_extend(rows->arena, &batch->set.external_ids, at);
    vec_push(rows->arena, &batch->set.external_ids, (uint32_t)external_id);
}

/* A name that may be invalid UTF-8 is kept too, so that it is reported. */
static bool is_wanted_frame(const trace *rows, slice name)
{
    return trace_keeps_frames(rows) || slice_starts(name, TORCH_MODULE_FRAME) || !is_ascii(name);
}

bool take_pytorch_interval(event_batch *batch, const json_record *record, slice category)
{
    if (slice_is(category, "cpu_op")) {
        add_host_span(batch, record, SPAN_OP, 0);
    } else if (slice_is(category, "python_function")) {
        batch->set.trace->capture_options |= CAPTURED_STACKS;
        if (is_wanted_frame(batch->set.trace, field_slice(record, FIELD_NAME)))
            add_host_span(batch, record, SPAN_FRAME, 0);
    } else if (slice_is(category, "user_annotation")) {
        add_host_span(batch, record, SPAN_RANGE, 0);
    } else {
        return false;
    }
    return true;
}

bool take_pytorch_flow(event_batch *batch, const json_record *record, slice category, bool is_end)
{
    if (!slice_is(category, "fwdbwd") && !slice_is(category, "forward_backward"))
        return false;
    trace *rows = batch->set.trace;
    arrow_end added = {.id = trace_link(rows, identifier_of(field_slice(record, FIELD_ID))),
                       .thread = thread_of(batch, record),
                       .is_backward_end = is_end};
    if (field_ns(record, FIELD_TS, &added.time_ns))
        vec_push(rows->arena, &rows->arrows, added);
    else
        trace_note(rows, ANOMALY_SKIPPED_EVENT);
    return true;
}

bool take_pytorch_instant(event_batch *batch, const json_record *record)
{
    trace *rows = batch->set.trace;
    if (!slice_is(field_slice(record, FIELD_NAME), "[memory]"))
        return false;
    rows->capture_options |= CAPTURED_MEMORY;
    if (!(rows->needs & NEED_MEMORY))
        return true;
    bool on_host = !record_integer_or(record, ARG_DEVICE_TYPE, 0);
    allocation added = {.address = (uint64_t)record_integer_or(record, ARG_ADDRESS, 0),
                        .bytes = record_integer_or(record, ARG_BYTES, UNKNOWN),
                        .total_bytes = record_integer_or(record, ARG_TOTAL, UNKNOWN),
                        .thread = thread_of(batch, record),
                        .device =
                            on_host ? -1 : (int32_t)(MAX(record_integer_or(record, ARG_DEVICE, 0), 0) & INT32_MAX)};
    if (!field_ns(record, FIELD_TS, &added.time_ns))
        added.time_ns = UNKNOWN;
    trace_add_allocation(rows, added);
    return true;
}
