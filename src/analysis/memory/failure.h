/* Why an allocation failed. */
#ifndef OPL_ANALYSIS_MEMORY_FAILURE_H
#define OPL_ANALYSIS_MEMORY_FAILURE_H

#include "digest/snapshot_digest.h"

typedef enum { FAILED_FOR_TENSORS, FAILED_FOR_FRAGMENTS, FAILED_FOR_OUTSIDE } failure_cause;

typedef struct {
    failure_cause cause;
    const char *cause_name;
    const char *explanation, *remedy;
    bool is_limited;       /* The device had room, so the process was held to less. */
    int64_t outside_bytes; /* What was not PyTorch's; UNKNOWN unless the snapshot states the card's size. */
} failure_verdict;

/* For a device that has a failure. */
failure_verdict judge_failure(arena *owner, const device_digest *device);

/* "train.py(12): step, through loss.py(59): forward". */
const char *source_in_words(arena *owner, const names *pool, code_source source);

#define EXPANDABLE_REMEDY "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"

#endif
