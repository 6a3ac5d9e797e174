/* TVM's profiling reports, as JSON or CSV. They have durations but no times, so calls are laid end to end. */
#ifndef OPL_READ_TVM_TVM_H
#define OPL_READ_TVM_TVM_H

#include "read/read.h"

bool tvm_probe_json(source *input);
void tvm_read_json(reading *job);
bool tvm_probe_csv(source *input);
void tvm_read_csv(reading *job);

#endif
