/* The labels that PyTorch's emit_nvtx gives its ranges. */
#ifndef OPL_READ_NVTX_LABEL_H
#define OPL_READ_NVTX_LABEL_H

#include "base/text.h"

/* NAME[, seq = N][, op_id = N][, sizes = [[..], ..]][, input_op_ids = [..]] */
typedef struct {
    slice name, sizes;
    int64_t sequence; /* or UNKNOWN */
} nvtx_label;

nvtx_label nvtx_parse_label(slice whole);
bool nvtx_is_named_like_op(slice name);

#endif
