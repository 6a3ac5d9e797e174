/* Finds, among the spans that share a link id, the last to start by a given time. */
#ifndef OPL_LINK_LATEST_H
#define OPL_LINK_LATEST_H

#include "link/nesting.h"

typedef struct {
    const span *spans;
    u32_vec rows; /* add spans here, then call link_index_sort() */
    size_t hint;
} link_index;

void link_index_sort(arena *scratch, link_index *index);

/* The last span with the id that starts at or before the time. Failing that, NONE, or with `or_first` the first. */
uint32_t link_index_find(link_index *index, link_id id, int64_t time_ns, bool or_first);

#endif
