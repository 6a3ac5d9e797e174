/* Finds a row of a database by its id. Ids mostly count up one by one, and then need no hashing and no memory. */
#ifndef OPL_READ_ROCPROF_ID_ROWS_H
#define OPL_READ_ROCPROF_ID_ROWS_H

#include "base/map.h"

typedef struct {
    uint64_t first_id;
    uint32_t count, counted_up; /* The first `counted_up` rows have the ids from `first_id` on. */
    MAP(struct id_row {
        int64_t id;
        uint32_t row;
    }) others;
} id_rows;

/* Gives the id to the next row. */
static inline void id_rows_add(arena *owner, id_rows *rows, int64_t id)
{
    rows->first_id = rows->count ? rows->first_id : (uint64_t)id;
    if (rows->counted_up == rows->count && (uint64_t)id - rows->first_id == rows->count)
        rows->counted_up++;
    else
        map_row(owner, &rows->others, &id)->row = rows->count;
    rows->count++;
}

/* NONE if no row has the id. */
static inline uint32_t id_rows_find(const id_rows *rows, int64_t id)
{
    if ((uint64_t)id - rows->first_id < rows->counted_up)
        return (uint32_t)((uint64_t)id - rows->first_id);
    uint32_t found = map_find(&rows->others, &id);
    return found == NONE ? NONE : rows->others.at[found].row;
}

#endif
