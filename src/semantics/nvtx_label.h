/* What names mean in NVTX: the labels that PyTorch's emit_nvtx gives its ranges, and which of them are ops. */
#ifndef OPL_SEMANTICS_NVTX_LABEL_H
#define OPL_SEMANTICS_NVTX_LABEL_H

#include "base/text.h"

/* The parts of NAME[, seq = N][, op_id = N][, sizes = [[..], ..]][, input_op_ids = [..]]. */
typedef struct {
    slice name;
    slice sizes;      /* From the sizes to the label's end. Its `at` is NULL if there are none. */
    int64_t sequence; /* UNKNOWN if there is none. */
} nvtx_label;

nvtx_label nvtx_parse_label(slice whole);

/* A range without a sequence number is still an op if it has a name of this kind. */
bool nvtx_is_named_like_op(slice name);

/* Whether a label is PyTorch's even without a suffix. */
bool nvtx_is_aten_op(slice label);

#endif
