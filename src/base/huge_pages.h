/* Small pages cost a fault each, and as much again to free, mostly while other threads wait. */
#ifndef OPL_BASE_HUGE_PAGES_H
#define OPL_BASE_HUGE_PAGES_H

#include "base/vec.h"

/* Rounds the size of a large block up, so that arena_resize() gives it huge pages alone. That can waste 2 MB, so it is
 * for the few arrays that are short-lived or sure to grow. */
size_t in_huge_pages(size_t bytes);

/* vec_reserve() for such an array. */
#define vec_reserve_huge(owner, v, extra)                                                                              \
    ((v)->count + (extra) > (v)->capacity || !(v)->at                                                                  \
         ? (void)((v)->at = vec_grow_huge(owner, (v)->at, &(v)->capacity, (v)->count + (extra), vec_row_size(v)))      \
         : (void)0)

static inline void *vec_grow_huge(arena *owner, void *rows, size_t *capacity, size_t needed, size_t row_size)
{
    size_t fitting = (in_huge_pages(needed * row_size) + row_size - 1) / row_size;
    return vec_grow(owner, rows, capacity, fitting, row_size);
}

#endif
