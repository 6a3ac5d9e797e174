/* What can be guessed from the names that users give their own ranges. */
#ifndef OPL_SEMANTICS_USER_RANGE_H
#define OPL_SEMANTICS_USER_RANGE_H

#include "base/slice.h"

typedef enum {
    RANGE_SAYS_BACKWARD = 1 << 0,
    RANGE_SAYS_OPTIMIZER = 1 << 1,
    RANGE_SAYS_STEP = 1 << 2,
    RANGE_SAYS_LAYER = 1 << 3, /* Layers are numbered and repeat as steps do, so they must not be taken for them. */
} range_word;

/* The `range_word`s that the name holds. */
unsigned user_range_words(slice name);

#endif
