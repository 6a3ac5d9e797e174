/* Turns the text of an NVTX range, or of ROCTx, which is AMD's copy of NVTX, into a span. A range that bears a label of
 * PyTorch's emit_nvtx is the op that it names. */
#ifndef OPL_READ_NVTX_RANGES_H
#define OPL_READ_NVTX_RANGES_H

#include "trace/trace.h"

/* What each name means, kept for all the traces of one file. A zeroed one is ready. */
typedef VEC(struct nvtx_meaning { bool is_known, is_op, is_range, has_cost; }) nvtx_meanings;

/* An op or a range, whose times and thread are still to set. */
span nvtx_range_span(nvtx_meanings *meanings, trace *process, slice whole_label, bool may_overlap);

#endif
