/* Reads an export's runtime calls and NVTX ranges. A range that bears a label of PyTorch's emit_nvtx is the op that
 * it names. */
#include "read/json_shapes.h"
#include "read/nsys/export.h"
#include "semantics/cost.h"
#include "semantics/nvtx_label.h"
#include "semantics/runtime_call.h"
#include "semantics/serving.h"
#include "semantics/torch.h"

enum { PUSH_POP = 59, START_END = 60, IMPORTED_PUSH_POP = 70, IMPORTED_START_END = 71 };

static void take_call(void *context, database_row row)
{
    nsys_export *file = context;
    int64_t global_tid = row_integer(row, 2, UNKNOWN), correlation = row_integer(row, 3, 0);
    trace *process = nsys_process_of(file, global_tid);
    slice name = string_at(file->strings, row, 4);
    span call = {.kind = SPAN_CALL, .correlation = correlation ? trace_link(process, correlation) : 0};
    call.name =
        name.at ? trace_name(process, call_without_version(name)) : string_name_at(file->strings, process, row, 4);
    nsys_add_span(process, global_tid, row, call);
}

static void take_overhead(void *context, database_row row)
{
    nsys_export *file = context;
    trace *process = nsys_process_of(file, row_integer(row, 2, UNKNOWN));
    trace_add_overhead(process, (overhead){row_integer(row, 0, UNKNOWN), row_integer(row, 1, UNKNOWN),
                                           string_name_at(file->strings, process, row, 3)});
}

void nsys_read_calls(nsys_export *file)
{
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_RUNTIME", "start,end,globalTid,correlationId,nameId", take_call,
                  file);
    /* These are CUPTI's own, as in Kineto. PROFILER_OVERHEAD is mostly work on threads of Nsight's, which stops
     * nothing. */
    database_scan(file->database, "CUPTI_ACTIVITY_KIND_OVERHEAD", "start,end,globalTid,nameId", take_overhead, file);
}

static uint32_t shapes_of(nsys_export *file, trace *process, slice sizes)
{
    file->scratch.count = 0;
    shapes_add_json(&file->scratch, json_document(sizes), (json_token){0});
    return trace_attributes(process, &(attributes){.shapes = trace_name(process, text_slice(&file->scratch))});
}

static const label_meaning *meaning_of(nsys_export *file, const trace *process, name_id name)
{
    vec_extend(file->job->arena, &file->labels, (size_t)name + 1);
    label_meaning *meaning = &file->labels.at[name];
    slice label = name_slice(process->names, name);
    if (!meaning->is_known)
        *meaning = (label_meaning){true, nvtx_is_named_like_op(label), torch_traits(label) & TRAITS_OF_RANGES,
                                   op_has_cost(label, process->needs)};
    return meaning;
}

static void take_range(void *context, database_row row)
{
    nsys_export *file = context;
    int64_t type = row_integer(row, 2, PUSH_POP), global_tid = row_integer(row, 3, UNKNOWN);
    if (type != PUSH_POP && type != START_END && type != IMPORTED_PUSH_POP && type != IMPORTED_START_END)
        return;
    trace *process = nsys_process_of(file, global_tid);
    slice whole = row_text(row, 4);
    whole = whole.length ? whole : string_at(file->strings, row, 5);
    nvtx_label label = nvtx_parse_label(whole);
    span range = {.name = whole.at ? trace_name(process, label.name) : string_name_at(file->strings, process, row, 5)};
    const label_meaning *meaning = meaning_of(file, process, range.name);
    range.kind = !meaning->is_range && (meaning->is_op || label.sequence != UNKNOWN) ? SPAN_OP : SPAN_RANGE;
    if (range.kind == SPAN_RANGE && (type == START_END || type == IMPORTED_START_END))
        range.origin = RANGE_MAY_OVERLAP;
    process->capture_options |= label.sizes.at ? CAPTURED_SHAPES : 0;
    if (range.kind == SPAN_OP && label.sequence >= 0)
        range.sequence = trace_link(process, label.sequence);
    if (range.kind == SPAN_OP && label.sizes.at &&
        (process->needs & (meaning->has_cost ? NEED_SHAPES | NEED_COSTS : NEED_SHAPES) ||
         slice_is(label.name, TOKEN_LOOKUP_OP)))
        range.attributes = shapes_of(file, process, label.sizes);
    nsys_add_span(process, global_tid, row, range);
}

void nsys_read_ranges(nsys_export *file)
{
    database_scan(file->database, "NVTX_EVENTS", "start,end,eventType,globalTid,text,textId", take_range, file);
}
