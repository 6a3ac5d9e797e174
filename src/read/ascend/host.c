/* Reads the host's side of a database: PyTorch's ops and frames, CANN's calls, MSTX ranges and steps. Rows that
 * share a connection id belong together, which ties a kernel to its op and a backward op to its forward one. */
#include <inttypes.h>

#include "read/ascend/tables.h"
#include "semantics/cost.h"
#include "semantics/shapes.h"
#include "semantics/torch.h"

enum { TYPE_OP = 50001, TYPE_FRAME = 50003, TYPE_MSTX = 50004, MSTX_PUSH_POP = 1, MSTX_START_END = 2 };

/* Rows begin with startNs, endNs and globalTid. A database holds one process, so only the thread's bits count. */
static uint32_t add_span(const ascend_tables *file, database_row row, span added)
{
    added.start_ns = row_integer(row, 0, UNKNOWN);
    added.end_ns = row_integer(row, 1, UNKNOWN);
    added.thread = trace_thread(file->trace, 0, row_integer(row, 2, 0) & UINT32_MAX);
    if (added.start_ns != UNKNOWN)
        return trace_add_span(file->trace, added);
    trace_note(file->trace, ANOMALY_SKIPPED_EVENT);
    return NONE;
}

static void add_frame(ascend_tables *file, database_row row)
{
    slice name = string_at(file->strings, row, 3);
    bool is_module = slice_starts(name, TORCH_MODULE_FRAME);
    file->trace->capture_options |= CAPTURED_STACKS;
    if (!is_module && !trace_keeps_frames(file->trace))
        return;
    name = is_module ? slice_from(name, strlen(TORCH_MODULE_FRAME)) : torch_frame_name(name, &file->scratch);
    add_span(file, row, (span){.name = trace_name(file->trace, name), .kind = is_module ? SPAN_MODULE : SPAN_FRAME});
}

static struct op_meaning meaning_of(ascend_tables *file, name_id name)
{
    vec_extend(file->trace->arena, &file->meanings, (size_t)name + 1);
    if (!file->meanings.at[name].is_known) {
        slice label = name_slice(file->trace->names, name);
        /* record_function ranges have the type of ops here, so only their names tell. */
        file->meanings.at[name] = (struct op_meaning){
            true, torch_traits(label) & (TRAITS_OF_RANGES | TRAIT_MODULE_PATH), op_has_cost(label, file->trace->needs)};
        file->has_step_ranges |= torch_traits(label) & TRAIT_PROFILER_STEP;
    }
    return file->meanings.at[name];
}

static void add_op(ascend_tables *file, database_row row)
{
    trace *whole = file->trace;
    span op = {.name = string_name_at(file->strings, whole, row, 3)};
    struct op_meaning meaning = meaning_of(file, op.name);
    op.kind = meaning.is_range ? SPAN_RANGE : SPAN_OP;
    int64_t handle = row_integer(row, 5, UNKNOWN), sequence = row_integer(row, 6, -1);
    op.sequence = sequence >= 0 ? trace_link(whole, sequence) : 0;
    if (!(whole->capture_options & CAPTURED_SHAPES) && string_at(file->strings, row, 7).length)
        whole->capture_options |= CAPTURED_SHAPES;
    if (whole->needs & (meaning.has_cost ? NEED_SHAPES | NEED_COSTS : NEED_SHAPES)) {
        file->scratch.count = 0;
        shapes_add_lists(&file->scratch, string_at(file->strings, row, 7), string_at(file->strings, row, 8));
        op.attributes = trace_attributes(whole, &(attributes){.shapes = trace_name(whole, text_slice(&file->scratch))});
    }
    uint32_t at = add_span(file, row, op);
    if (at != NONE && handle != UNKNOWN)
        map_row(whole->arena, &file->ops, &handle)->span = at;
}

/* The task queue's Enqueue and Dequeue rows are left out: the exporter has already followed them. */
static void take_pytorch_row(void *context, database_row row)
{
    ascend_tables *file = context;
    int64_t type = row_integer(row, 4, UNKNOWN);
    if (type == UNKNOWN && !ascend_is_queue_row(string_at(file->strings, row, 3)))
        type = TYPE_OP;
    if (type == TYPE_OP)
        add_op(file, row);
    else if (type == TYPE_FRAME)
        add_frame(file, row);
    else if (type == TYPE_MSTX)
        add_span(file, row, (span){.name = string_name_at(file->strings, file->trace, row, 3), .kind = SPAN_RANGE});
}

static void add_arrow(trace *whole, uint32_t one, uint32_t other)
{
    const span *forward = &whole->spans.at[one], *backward = &whole->spans.at[other];
    if (forward->start_ns > backward->start_ns) {
        forward = backward;
        backward = &whole->spans.at[one];
    }
    link_id id = trace_link(whole, (int64_t)whole->arrows.count);
    vec_push(whole->arena, &whole->arrows, (arrow_end){forward->start_ns, id, forward->thread, false});
    vec_push(whole->arena, &whole->arrows, (arrow_end){backward->start_ns, id, backward->thread, true});
}

/* A connection that two ops share is a forward and backward pair. */
static void take_connection(void *context, database_row row)
{
    ascend_tables *file = context;
    int64_t handle = row_integer(row, 0, UNKNOWN), id = row_integer(row, 1, UNKNOWN);
    uint32_t op = map_find(&file->ops, &handle);
    if (op == NONE || id == UNKNOWN)
        return;
    uint32_t at = file->ops.at[op].span;
    connection *shared = map_row(file->trace->arena, &file->connections, &id);
    if (!shared->op_plus_one)
        shared->op_plus_one = at + 1;
    else if (shared->op_plus_one != at + 1)
        add_arrow(file->trace, shared->op_plus_one - 1, at);
}

static void take_cann_call(void *context, database_row row)
{
    ascend_tables *file = context;
    int64_t id = row_integer(row, 4, UNKNOWN);
    uint32_t at =
        add_span(file, row, (span){.name = string_name_at(file->strings, file->trace, row, 3), .kind = SPAN_CALL});
    if (at != NONE && id != UNKNOWN)
        map_row(file->trace->arena, &file->connections, &id)->call_plus_one = at + 1;
}

static void take_mstx_event(void *context, database_row row)
{
    ascend_tables *file = context;
    int64_t type = row_integer(row, 4, MSTX_START_END);
    if (type != MSTX_PUSH_POP && type != MSTX_START_END)
        return;
    span range = {.name = string_name_at(file->strings, file->trace, row, 3), .origin = MODULE_FROM_MSTX};
    bool is_path = starts_with(name_text(file->trace->names, range.name), MODULE_PATH_PREFIX);
    range.kind = !is_path && ascend_domain_holds_modules(string_at(file->strings, row, 5)) ? SPAN_MODULE : SPAN_RANGE;
    if (range.kind == SPAN_RANGE && type == MSTX_START_END)
        range.origin = RANGE_MAY_OVERLAP;
    add_span(file, row, range);
}

static void take_step(void *context, database_row row)
{
    const ascend_tables *file = context;
    add_span(file, row,
             (span){.name = trace_name_printf(file->trace, TORCH_STEP_PREFIX "%" PRId64, row_integer(row, 3, 0)),
                    .kind = SPAN_RANGE});
}

void ascend_read_host(ascend_tables *file)
{
    database *tables = file->database;
    bool wants_shapes = file->trace->needs & (NEED_SHAPES | NEED_COSTS);
#define PYTORCH_COLUMNS "startNs,endNs,globalTid,name,type,connectionId,sequenceNumber,inputShapes"
    database_scan(tables, "PYTORCH_API", wants_shapes ? PYTORCH_COLUMNS ",inputDtypes" : PYTORCH_COLUMNS,
                  take_pytorch_row, file);
    database_scan(tables, "CONNECTION_IDS", "id,connectionId", take_connection, file);
    database_scan(tables, "CANN_API", "startNs,endNs,globalTid,name,connectionId", take_cann_call, file);
    database_scan(tables, "MSTX_EVENTS", "startNs,endNs,globalTid,message,eventType,domainId", take_mstx_event, file);
    if (!file->has_step_ranges)
        database_scan(tables, "STEP_TIME", "startNs,endNs,globalTid,id", take_step, file);
}
