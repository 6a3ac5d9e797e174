/* The ranges that an inference server opens around each step of its engine. */
#ifndef OPL_SEMANTICS_SERVING_H
#define OPL_SEMANTICS_SERVING_H

#include "base/slice.h"

bool is_server_step(slice range);

/* "prefill", "decode" or "mixed"; NULL if the range's name does not say. */
const char *server_step_kind(slice range);

#endif
