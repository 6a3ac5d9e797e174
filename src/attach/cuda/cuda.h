/* What the rest of the module asks of CUDA's tracing. None of it calls CUPTI until the program has started CUDA. */
#ifndef OPL_ATTACH_CUDA_CUDA_H
#define OPL_ATTACH_CUDA_CUDA_H

#include "attach/attach.h"

/* Traces from now on, or from when CUDA starts. */
void start_cuda(void);

/* The first disables everything. The second then waits a short while for work that is under way, and takes the rest. */
void stop_cuda(void);
void drain_cuda(void);

/* A sentence on why kernels are not being recorded, or NULL. It takes no lock. */
const char *cuda_fault(void);

/* In a forked child. If the parent had CUPTI, the child never calls it. */
void forget_cuda(void);

#endif
