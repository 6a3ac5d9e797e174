/* The slow path of a vector, kept out of line so that adding a row stays a few instructions. */
#include "base/vec.h"

#include <assert.h>

void *vec_grow(arena *owner, void *rows, size_t *capacity, size_t needed, size_t row_size)
{
    assert(row_size && (!rows || needed > *capacity));
    if (needed >= NONE)
        fail(FAIL_INPUT, "more than 4 billion rows in one table; split the trace");
    size_t grown = MAX(needed, *capacity * 2);
    grown = MAX(grown, 8);
    rows = arena_resize(owner, rows, grown * row_size);
    *capacity = grown;
    return rows;
}
