/* Finds the labels that stand for more than one name, and where those names first differ. */
#ifndef OPL_BASE_ALIKE_H
#define OPL_BASE_ALIKE_H

#include "base/names.h"

/* For each name, the length of the beginning that all the names with its label share. It is NONE where the label stands
 * for that name alone. The result is NULL if every label does. */
const uint32_t *shared_beginnings(arena *owner, const char *const *labels, const char *const *full_names, size_t count);

#endif
