/* Takes a label apart, and decides once for each name whether it is an op's. */
#include "read/nvtx_ranges.h"

#include "read/json_shapes.h"
#include "semantics/cost.h"
#include "semantics/nvtx_label.h"
#include "semantics/serving.h"
#include "semantics/torch.h"

static uint32_t shapes_of(trace *process, slice sizes)
{
    process->scratch.count = 0;
    shapes_add_json(&process->scratch, json_document(sizes), (json_token){0});
    return trace_attributes(process, &(attributes){.shapes = trace_name(process, text_slice(&process->scratch))});
}

static const struct nvtx_meaning *meaning_of_name(nvtx_meanings *meanings, const trace *process, name_id name)
{
    vec_extend(process->arena, meanings, (size_t)name + 1);
    struct nvtx_meaning *meaning = &meanings->at[name];
    slice label = name_slice(process->names, name);
    if (!meaning->is_known)
        *meaning = (struct nvtx_meaning){true, nvtx_is_named_like_op(label), torch_traits(label) & TRAITS_OF_RANGES,
                                         op_has_cost(label, process->needs)};
    return meaning;
}

span nvtx_range_span(nvtx_meanings *meanings, trace *process, slice whole_label, bool may_overlap)
{
    nvtx_label label = nvtx_parse_label(whole_label);
    span range = {.name = trace_name(process, label.name)};
    const struct nvtx_meaning *meaning = meaning_of_name(meanings, process, range.name);
    range.kind = !meaning->is_range && (meaning->is_op || label.sequence != UNKNOWN) ? SPAN_OP : SPAN_RANGE;
    if (range.kind == SPAN_RANGE && may_overlap)
        range.origin = RANGE_MAY_OVERLAP;
    process->capture_options |= label.sizes.at ? CAPTURED_SHAPES : 0;
    if (range.kind == SPAN_OP && label.sequence >= 0)
        range.sequence = trace_link(process, label.sequence);
    if (range.kind == SPAN_OP && label.sizes.at &&
        (process->needs & (meaning->has_cost ? NEED_SHAPES | NEED_COSTS : NEED_SHAPES) ||
         slice_is(label.name, TOKEN_LOOKUP_OP)))
        range.attributes = shapes_of(process, label.sizes);
    return range;
}
