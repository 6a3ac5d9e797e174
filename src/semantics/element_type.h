/* The types of a tensor's elements, under the spellings of PyTorch, NCCL, Ascend and TVM. */
#ifndef OPL_SEMANTICS_ELEMENT_TYPE_H
#define OPL_SEMANTICS_ELEMENT_TYPE_H

#include "base/slice.h"

/* The usual name of an element type (float32) from any vendor's spelling (Float, DT_FLOAT); NULL if it is none. */
const char *element_type_name(slice spelling);

/* Bytes of one element, or 0 if the type is unknown. */
unsigned element_type_bytes(slice spelling);

/* Whether each element is a byte that packs two values, as FP4's are. */
bool element_type_is_pair(slice spelling);

#endif
