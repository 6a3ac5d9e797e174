/* The trace JSON of PyTorch's profiler. */
#ifndef OPL_READ_KINETO_KINETO_H
#define OPL_READ_KINETO_KINETO_H

#include "read/trace_event/dialect.h"

/* As Kineto has written it since 2020, for CUDA, ROCm, XPU and MTIA. */
extern const dialect kineto_dialect;

/* As torch.autograd.profiler wrote it before Kineto, and still does when Kineto is turned off. */
extern const dialect legacy_dialect;

/* The rest is shared within this folder. */
taking kineto_take_interval(event_batch *batch, const json_record *record, slice category);

/* Fills `stated_ops` from the "External id" of ops and calls. */
void kineto_tie_calls_to_ops(const event_set *rank);

/* Keeps the member "opledger_stacks", and later lays its frames over each step. */
void kineto_take_outline(trace *whole, json_token member);
void kineto_borrow_frames(trace *whole);

#endif
