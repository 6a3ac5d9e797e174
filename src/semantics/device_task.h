/* What the names of a device's own records mean, where a reader must know: which way a copy goes, what kind of wait a
 * record is, and which of MTIA's tasks are work. A look-up tries every rule, so keep the answer for each name id. */
#ifndef OPL_SEMANTICS_DEVICE_TASK_H
#define OPL_SEMANTICS_DEVICE_TASK_H

#include "trace/trace.h"

typedef enum { TASK_KERNEL, TASK_COPY, TASK_NOT_WORK } task_kind;

/* From a name such as "Memcpy HtoD (Pageable -> Device)", or from a part of it. */
copy_direction copy_direction_in(slice name);
host_memory host_memory_in(slice name);

/* From the kinds of memory at a copy's two ends, such as "pinned" and "device". */
copy_direction copy_direction_between(slice from, slice to);
host_memory host_memory_between(slice from, slice to);

task_kind mtia_task_of(slice name);

/* From the name of a `cuda_sync` record. False if it is none that we know. */
bool kineto_wait_kind(slice name, wait_kind *kind);
const char *kineto_wait_name(wait_kind kind);

#endif
