/* Items are sorted by sorting their row numbers and then moving each into place, which needs a temporary copy of the
 * items. */
#include "base/sort.h"

#include <assert.h>
#include <stdlib.h>

uint32_t *sorted_rows(arena *owner, size_t count, row_before before, const void *context)
{
    assert(count < NONE);
    uint32_t *rows = NEW_ARRAY(owner, uint32_t, count);
    uint32_t *spare = arena_resize(owner, NULL, count * sizeof *spare);
    for (uint32_t row = 0; row < count; row++)
        rows[row] = row;
    sort_rows(rows, count, spare, before, context);
    arena_release(owner, spare);
    return rows;
}

typedef struct {
    const char *items;
    size_t size;
    int (*compare)(const void *, const void *, const void *);
    const void *context;
} item_order;

static bool item_before(const void *context, uint32_t a, uint32_t b)
{
    const item_order *order = context;
    return order->compare(order->items + a * order->size, order->items + b * order->size, order->context) < 0;
}

void sort_items(arena *scratch, void *items, size_t count, size_t size,
                int (*compare)(const void *, const void *, const void *), const void *context)
{
    if (count < 2)
        return;
    arena *temporary = arena_child(scratch);
    const uint32_t *rows = sorted_rows(temporary, count, item_before, &(item_order){items, size, compare, context});
    size_t first_moved = 0;
    while (first_moved < count && rows[first_moved] == first_moved)
        first_moved++;
    char *moved = arena_alloc(temporary, count - first_moved, size);
    for (size_t i = first_moved; i < count; i++)
        memcpy(moved + (i - first_moved) * size, (char *)items + rows[i] * size, size);
    memcpy((char *)items + first_moved * size, moved, (count - first_moved) * size);
    arena_clear(temporary);
}

static int compare_integers(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void sort_integers(int64_t *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare_integers);
}

int64_t sorted_median(const int64_t *values, size_t count)
{
    if (!count)
        return 0;
    assert(values[0] <= values[count / 2] && values[count / 2] <= values[count - 1]);
    return (int64_t)(((__int128_t)values[(count - 1) / 2] + values[count / 2]) >> 1);
}

int64_t median(int64_t *values, size_t count)
{
    sort_integers(values, count);
    return sorted_median(values, count);
}
