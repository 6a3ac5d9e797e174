/* The registry of formats. A new one is a folder in read/ and a line in one of the lists in formats.c. */
#ifndef OPL_READ_FORMATS_H
#define OPL_READ_FORMATS_H

#include "read/read.h"

#define KNOWN_FORMATS                                                                                                  \
    "PyTorch's trace JSON, an Nsight Systems export, a JAX, Ascend or rocprofv3 profile, a TVM report or a recording"

typedef struct {
    /* Looks only at the file's name and at source_head(), so that a pipe can still be read afterwards. */
    bool (*probe)(source *input);
    /* Adds at least one trace to the job, or fails. */
    void (*read)(reading *job);
} file_format;

/* The first format whose probe accepts the file, or NULL. */
const file_format *find_format(source *input);

#endif
