/* What the frames above an allocation say about its purpose. */
#ifndef OPL_SEMANTICS_MEMORY_FRAME_H
#define OPL_SEMANTICS_MEMORY_FRAME_H

#include "base/text.h"

/* A stack has the purposes of all its frames. */
typedef enum {
    PURPOSE_MODEL = 1 << 0, /* It calls a module. */
    PURPOSE_BACKWARD = 1 << 1,
    PURPOSE_OPTIMIZER = 1 << 2,
    PURPOSE_DATA = 1 << 3,
    PURPOSE_PARAMETERS = 1 << 4,
    PURPOSE_GRADIENTS = 1 << 5,
    PURPOSE_STATE = 1 << 6, /* An optimizer makes its state. */
    PURPOSE_LOSS = 1 << 7,
    PURPOSE_START = 1 << 8, /* A program or a Python thread begins in it. */
} frame_purpose;

/* Of a Python frame, named as in semantics/frame.h. It may use `scratch`. */
unsigned python_frame_purposes(slice frame, text *scratch);

/* Whether a snapshot's frame is one of C or C++, which PyTorch mixes with Python's. */
bool is_native_frame(slice file, int64_t line);

bool native_frame_runs_backward(slice function);

/* `LogBackward0` for `torch::autograd::generated::LogBackward0::apply(...)`; empty for other functions. */
slice native_frame_node(slice function);

/* A file's name as a trace would give it: without the folder in which Python or its packages are installed. */
slice without_installation(slice file);

#endif
