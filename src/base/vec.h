/* Arrays that grow, in an arena. A zeroed vector is empty and ready. Rows are numbered by uint32_t, and NONE stands
 * for no row.
 *
 * A full vector doubles, so adding a row takes constant time on average. The rows may then move: keep a row's
 * number, not a pointer to it. The macros evaluate their arguments more than once, so those must have no side
 * effects. */
#ifndef OPL_BASE_VEC_H
#define OPL_BASE_VEC_H

#include <stdint.h>
#include <string.h>

#include "base/arena.h"

#define NONE UINT32_MAX
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define VEC(...)                                                                                                       \
    struct {                                                                                                           \
        __typeof__(__VA_ARGS__) *at;                                                                                   \
        size_t count, capacity;                                                                                        \
    }

typedef VEC(uint32_t) u32_vec;
typedef VEC(int64_t) i64_vec;

/* For vec_reserve() alone. Returns the rows, now with room for `needed` in all. */
void *vec_grow(arena *owner, void *rows, size_t *capacity, size_t needed, size_t row_size)
    __attribute__((returns_nonnull));

#define vec_row_size(v) sizeof(__typeof__(*(v)->at))

/* Makes room for `extra` more rows. */
#define vec_reserve(owner, v, extra)                                                                                   \
    ((v)->count + (extra) > (v)->capacity || !(v)->at                                                                  \
         ? (void)((v)->at = vec_grow(owner, (v)->at, &(v)->capacity, (v)->count + (extra), vec_row_size(v)))           \
         : (void)0)

/* The value must not itself change the vector or read its count. */
#define vec_push(owner, v, ...)                                                                                        \
    (vec_reserve(owner, v, 1), (void)((v)->at[(v)->count] = (__VA_ARGS__)), (void)(v)->count++)

#define vec_append(owner, v, rows, extra)                                                                              \
    (vec_reserve(owner, v, extra),                                                                                     \
     (extra) ? (void)memcpy((v)->at + (v)->count, rows, (extra)*vec_row_size(v)) : (void)0,                            \
     (void)((v)->count += (extra)))

/* Lengthens the vector to at least `length` rows, the new ones zeroed. */
#define vec_extend(owner, v, length)                                                                                   \
    ((length) > (v)->count                                                                                             \
         ? (vec_reserve(owner, v, (length) - (v)->count),                                                              \
            memset((v)->at + (v)->count, 0, ((length) - (v)->count) * vec_row_size(v)), (void)((v)->count = (length))) \
         : (void)0)

#define vec_last(v) ((v)->at[(v)->count - 1])
#define vec_free(owner, v) (arena_release(owner, (v)->at), (v)->at = NULL, (void)((v)->count = (v)->capacity = 0))

/* Loops over pointers to the rows of a vector that does not grow meanwhile. */
#define EACH(row, v)                                                                                                   \
    for (__typeof__(*(v)->at) *row = (v)->at, *row##_end = row ? row + (v)->count : row; row != row##_end; row++)

#endif
