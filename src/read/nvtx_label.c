#include "read/nvtx_label.h"

#include "base/number.h"
#include "trace/trace.h"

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

bool nvtx_is_named_like_op(slice name)
{
    size_t length = 0;
    while (length < name.length && ((name.at[length] >= 'a' && name.at[length] <= 'z') || name.at[length] == '_' ||
                                    (length && (is_digit(name.at[length]) || name.at[length] == '.'))))
        length++;
    return (length && slice_starts(slice_from(name, length), "::")) || slice_starts(name, "triton_") ||
           slice_is(name, "record_param_comms");
}
