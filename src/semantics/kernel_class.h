/* What sort of work a device event is, from its name and its op's. */
#ifndef OPL_SEMANTICS_KERNEL_CLASS_H
#define OPL_SEMANTICS_KERNEL_CLASS_H

#include "trace/trace.h"

/* Stored in digests, so this grows only at the end. */
typedef enum {
    CLASS_OTHER,
    CLASS_MATRIX,
    CLASS_CONVOLUTION,
    CLASS_ATTENTION,
    CLASS_NORMALISATION,
    CLASS_ELEMENTWISE,
    CLASS_REDUCTION,
    CLASS_LAYOUT,
    CLASS_COMMUNICATION,
    CLASS_COPY,
    CLASS_COUNT,
} kernel_class;

extern const char *const class_names[CLASS_COUNT];

kernel_class classify_kernel(event_kind kind, slice name, slice op);

/* The class that the file states for the event, or else CLASS_OTHER. */
kernel_class stated_class(const trace *whole, const device_event *event);

/* Inductor names a kernel after the ops around it in the graph, so only the prefix says what the kernel does. */
bool is_inductor_kernel(slice name);

/* For a matrix product or convolution: whether its name says that it runs without tensor cores. */
bool avoids_tensor_cores(slice name);

#endif
