/* The shapes of HLO instructions, and the FLOPs of products and convolutions, which follow from them. */
#ifndef OPL_READ_XPLANE_HLO_SHAPE_H
#define OPL_READ_XPLANE_HLO_SHAPE_H

#include "base/names.h"
#include "base/text.h"
#include "io/protobuf.h"

enum { MOST_DIMENSIONS = 8 };

/* A tuple is described by its first member, since the others of a library's call are its workspace. */
typedef struct {
    name_id text, type;
    double elements, bytes;
    double all_bytes; /* Of all of a tuple's members. */
    double dimensions[MOST_DIMENSIONS];
} hlo_shape;

hlo_shape read_hlo_shape(slice message, names *words, text *scratch);

/* `target` is the opcode or, for a custom call, what it calls. Returns 0 for any other work. */
double hlo_flops(slice instruction, slice target, const hlo_shape *result, const hlo_shape operands[2]);

#endif
