/* How wide text is on a terminal, and cutting it to a width. */
#ifndef OPL_SCREEN_CUT_H
#define OPL_SCREEN_CUT_H

#include "base/text.h"

size_t width_of(slice rest);

/* The longest beginning that fits. */
slice fitting(slice whole, size_t width);

/* Adds the text, with an ellipsis for what does not fit. */
void add_cut(text *to, slice whole, size_t width, bool keep_end);

/* Cuts the cells of a column, which lie `stride` apart. Cells that differ still differ afterwards. */
void cut_column(arena *owner, const char **cells, size_t count, size_t stride, size_t width, bool keep_end);

#endif
