/* Trace JSON as PyTorch's profiler (Kineto) has written it since 2020. */
#ifndef OPL_READ_KINETO_KINETO_H
#define OPL_READ_KINETO_KINETO_H

#include "read/read.h"

bool kineto_recognise(source *input);
void kineto_read(reading *job);

#endif
