/* How CUPTI's records reach the recorder. */
#ifndef OPL_ATTACH_CUDA_ACTIVITY_H
#define OPL_ATTACH_CUDA_ACTIVITY_H

#include "attach/cuda/cuda.h"
#include "attach/cuda/cupti.h"

/* buffers.c: the memory that CUPTI fills. */
cupti_buffer_wanted lend_buffer;
cupti_buffer_filled take_buffer;
bool buffers_are_lent(void);

/* After a flush. Without a buffer to hand back, CUPTI has no occasion to say what it dropped. */
void count_refused_records(void);

/* records.c. Call choose_calls() once, before anything is enabled. */
void choose_calls(void);
bool is_chosen_call(uint32_t domain, uint32_t id);
void write_records(uint8_t *buffer, size_t used);
void write_dropped(uint64_t count);

/* session.c: whether this process is a forked child of the one that has CUPTI. */
bool cupti_is_inherited(void);

#endif
