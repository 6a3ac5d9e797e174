/* The one spelling of an op's tensor arguments: `float32[1, 64], float32[64]`. The type is left out if unknown. */
#ifndef OPL_SEMANTICS_SHAPES_H
#define OPL_SEMANTICS_SHAPES_H

#include "base/text.h"

/* Adds a tensor, from any vendor's name for its type and its comma-separated sizes. An argument with neither sizes
 * nor an element type is no tensor, and is left out. */
void shapes_add_tensor(text *to, slice type, slice sizes);

/* Adds the tensors of two lists with `;` between arguments. Some exporters swap the two, so either order will do. */
void shapes_add_lists(text *to, slice sizes, slice types);

/* Takes the first tensor off `rest`, which is in this spelling. False if there is none. */
bool shapes_next(slice *rest, slice *type, slice *sizes);

#endif
