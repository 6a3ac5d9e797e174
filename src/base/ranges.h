/* A pass over many rows, cut into ranges that threads take side by side. How many threads is what allow_threads() said.
 *
 * The cuts depend on that number, so a pass must give the same result wherever they fall. OPLEDGER_RANGE_ROWS=N cuts
 * even a short pass into ranges of about N rows, so that tests can check this on small traces. */
#ifndef OPL_BASE_RANGES_H
#define OPL_BASE_RANGES_H

#include "base/sort.h"

enum { MOST_RANGES = 64 };

typedef struct {
    size_t from, to;
    size_t index; /* Its place among the ranges. */
} row_range;

/* Into how many ranges this thread would cut so many rows: from 1 to MOST_RANGES. */
size_t range_count(size_t rows);

/* Calls job() for each range. A job may not allocate from an arena that another uses. */
void run_ranges(size_t rows, void (*job)(void *context, row_range range), void *context);

/* For a pass in which each range has tallies of its own, such as one for each thread of the trace. Those of a range
 * begin at its index times `stride`, which keeps two ranges out of one line of the cache. */
typedef struct {
    size_t rows, count, stride;
} tally_ranges;

/* There is one range if the tallies of several would outnumber the rows. */
tally_ranges cut_for_tallies(size_t rows, size_t tallies);
void run_tally_ranges(tally_ranges cut, void (*job)(void *context, row_range range), void *context);

/* Joins, in order, the numbers that pick() writes to `out` for each range. It returns how many, at most one a row. */
typedef size_t (*row_picker)(void *context, row_range range, uint32_t *out);
u32_vec pick_rows(arena *owner, size_t rows, row_picker pick, void *context);

/* The same where a large share is picked. It is quicker, but holds room for all the rows until the vector is freed. */
u32_vec pick_many_rows(arena *owner, size_t rows, row_picker pick, void *context);

typedef struct {
    row_before before;
    void (*sort)(uint32_t *rows, size_t count, uint32_t *spare, const void *context);
} row_sorter;

/* Defines a row_sorter whose sort has the comparison inline. */
#define ROW_SORTER(name, before)                                                                                       \
    static void name##_sort(uint32_t *rows, size_t count, uint32_t *spare, const void *context)                        \
    {                                                                                                                  \
        sort_rows(rows, count, spare, before, context);                                                                \
    }                                                                                                                  \
    static const row_sorter name = {before, name##_sort}

/* Gives what sort_rows() would. */
void sort_in_ranges(arena *scratch, uint32_t *rows, size_t count, const row_sorter *order, const void *context);

#endif
