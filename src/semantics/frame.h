/* Whose code a Python frame is, judged by its name, such as `train.py(12): step`.
 *
 * PyTorch cuts from each file's name the entry of sys.path that it was found under. So the user's script, the standard
 * library and installed packages all have relative names, and only the first part of one tells them apart. */
#ifndef OPL_SEMANTICS_FRAME_H
#define OPL_SEMANTICS_FRAME_H

#include "base/text.h"

typedef enum {
    FRAME_USER = 1, /* No rule knows it as anything else. */
    FRAME_LIBRARY,
    FRAME_LIKELY_LIBRARY, /* It has a library's name, which the user's script may have too. */
    FRAME_SELF_CONTAINED, /* A library, such as a server, that brings its own models and calls no code of the user's. */
    FRAME_PLUMBING,       /* It only passes a call on, as `_call_impl` does, or starts the program. */
    FRAME_BUILT_IN,       /* A function written in C, which has no file. */
} frame_kind;

typedef struct {
    slice file, function; /* Both are empty for a frame that names no file. */
    int64_t line;
} frame_parts;

frame_parts split_frame(slice frame);

/* These may use `scratch`. */
frame_kind frame_kind_of(slice frame, text *scratch);

/* What all frames of one package share: the first part of a relative file name, or the folder of an absolute one. */
slice frame_package(slice frame, text *scratch);

/* Whether the frame is the code at the top level of a file. */
bool is_top_level_frame(slice frame);

/* Whether a thread waits in this frame while autograd runs the backward pass. */
bool frame_runs_backward(slice frame);

#endif
