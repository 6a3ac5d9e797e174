#include "semantics/nvtx_label.h"

#include "base/number.h"
#include "semantics/rule.h"
#include "trace/trace.h"

FIRST_MATCH_RULES(ops_without_namespace, {true, NAME_STARTS, "triton_", "triton_poi_fused_add_0", "tritonserver"},
                  {true, NAME_IS, "record_param_comms", "record_param_comms", "record_function"});

nvtx_label nvtx_parse_label(slice whole)
{
    nvtx_label label = {whole, {0}, UNKNOWN};
    for (slice rest = whole, item; slice_split(&rest, ',', &item);) {
        bool is_sequence = slice_starts(item, " seq = "), is_sizes = slice_starts(item, " sizes = ");
        if (item.at == whole.at ||
            !(is_sequence || is_sizes || slice_starts(item, " op_id = ") || slice_starts(item, " input_op_ids = ")))
            continue;
        label.name.length = MIN(label.name.length, (size_t)(item.at - 1 - whole.at));
        if (is_sequence && !parse_integer(slice_from(item, strlen(" seq = ")), &label.sequence))
            label.sequence = UNKNOWN;
        if (is_sizes)
            label.sizes = slice_between(item.at + strlen(" sizes = "), whole.at + whole.length);
    }
    return label;
}

/* PyTorch's ops have a namespace in lower case, as in aten::mm. Users' ranges, such as FSDP::all_gather, do not. */
bool nvtx_is_named_like_op(slice name)
{
    size_t length = 0;
    while (length < name.length && ((name.at[length] >= 'a' && name.at[length] <= 'z') || name.at[length] == '_' ||
                                    (length && (is_digit(name.at[length]) || name.at[length] == '.'))))
        length++;
    return (length && slice_starts(slice_from(name, length), "::")) || meaning_of(&ops_without_namespace, name);
}

FIRST_MATCH_RULES(aten_ops, {true, NAME_STARTS, "aten::", "aten::mm", "loader::wait"});

bool nvtx_is_aten_op(slice label)
{
    return meaning_of(&aten_ops, label);
}
