/* The parts into which a language model's step is split. */
#ifndef OPL_SEMANTICS_MODEL_PART_H
#define OPL_SEMANTICS_MODEL_PART_H

#include "trace/trace.h"

/* Stored in digests, so this grows only at the end. */
typedef enum {
    PART_OTHER,
    PART_ATTENTION,
    PART_MATRIX,
    PART_EXPERTS,
    PART_NORM,
    PART_CACHE,
    PART_SAMPLING,
    PART_COMMUNICATION,
    PART_COUNT
} model_part;

/* As in the names of columns. */
extern const char *const part_names[PART_COUNT];

/* `work` is a kernel or, without a device, an op. `outer_op` is the outermost op around it, and may be empty. */
model_part model_part_of(event_kind kind, slice work, slice outer_op, slice module);

/* For Hugging Face's models, which add to their cache by joining tensors. `before` is the op that ran before this one.
 */
bool extends_kv_cache(slice op, slice before, slice module);

#endif
