/* Files that no reader takes, though the user had reason to think that one would. */
#ifndef OPL_READ_NEAR_MISS_H
#define OPL_READ_NEAR_MISS_H

#include "io/source.h"

/* What such a file is and what to do about it; NULL for any other. Call it before reading. */
const char *explain_near_miss(source *input);

#endif
