/* Sorts and medians. Sorts are stable, so that equal rows keep the order of the file and a result is the same on
 * every run.
 *
 * Traces come nearly sorted, so the sort merges the runs that are already in order. It takes linear time on sorted
 * input and n log n at worst, with 4 spare bytes a row. */
#ifndef OPL_BASE_SORT_H
#define OPL_BASE_SORT_H

#include <assert.h>

#include "base/hash.h"
#include "base/vec.h"

/* Whether row a must come before row b. */
typedef bool (*row_before)(const void *context, uint32_t a, uint32_t b);

/* Where `row` belongs among the sorted rows[from, to): after those that equal it, or with `or_equal` before them. */
ALWAYS_INLINE size_t sort_bound(const uint32_t *rows, size_t from, size_t to, uint32_t row, bool or_equal,
                                row_before before, const void *context)
{
    while (from < to) {
        size_t middle = from + (to - from) / 2;
        if (or_equal ? !before(context, rows[middle], row) : before(context, row, rows[middle]))
            to = middle;
        else
            from = middle + 1;
    }
    return from;
}

/* Sorts row numbers. `spare` has room for `count` of them. It is inline so that the comparison is too. */
ALWAYS_INLINE void sort_rows(uint32_t *rows, size_t count, uint32_t *spare, row_before before, const void *context)
{
    size_t starts[64], depth = 0;
    for (size_t end = 0; end < count;) {
        assert(depth < COUNT_OF(starts));
        starts[depth++] = end;
        for (end++; end < count && !before(context, rows[end], rows[end - 1]);)
            end++;
        /* Each run on the stack is over twice the next, which bounds the depth and the work. */
        while (depth > 1 && (end == count || starts[depth - 1] - starts[depth - 2] <= 2 * (end - starts[depth - 1]))) {
            size_t right = starts[--depth];
            size_t to = sort_bound(rows, starts[depth - 1], right, rows[right], false, before, context);
            size_t left = 0, left_count = right - to;
            memcpy(spare, rows + to, left_count * sizeof *rows);
            while (left < left_count && right < end)
                rows[to++] = before(context, rows[right], spare[left]) ? rows[right++] : spare[left++];
            memcpy(rows + to, spare + left, (left_count - left) * sizeof *rows);
        }
    }
}

/* The numbers 0 to count - 1 in the order that `before` gives them. */
uint32_t *sorted_rows(arena *owner, size_t count, row_before before, const void *context);

/* Sorts the items themselves; `compare` is as for qsort_r(). */
void sort_items(arena *scratch, void *items, size_t count, size_t size,
                int (*compare)(const void *a, const void *b, const void *context), const void *context);
#define vec_sort(scratch, v, compare, context)                                                                         \
    sort_items(scratch, (v)->at, (v)->count, vec_row_size(v), compare, context)

void sort_integers(int64_t *values, size_t count);

/* The middle one of sorted values, or the mean of the middle two rounded down. With no values it is 0. */
int64_t sorted_median(const int64_t *values, size_t count);

/* Sorts the values and returns their median. */
int64_t median(int64_t *values, size_t count);

#endif
