/* The index is the spans' rows, sorted by id and then by start. A search looks beside the last answer first, so
 * questions that come in order cost a few comparisons each. */
#include "link/latest.h"

#include "base/ranges.h"

enum { NEARBY = 32 };

static inline bool link_before(const void *context, uint32_t a, uint32_t b)
{
    const span *x = (const span *)context + a, *y = (const span *)context + b;
    if (x->link != y->link)
        return x->link < y->link;
    return x->start_ns != y->start_ns ? x->start_ns < y->start_ns : x->end_ns > y->end_ns;
}

ROW_SORTER(by_link, link_before);

void link_index_sort(arena *scratch, link_index *index)
{
    sort_in_ranges(scratch, index->rows.at, index->rows.count, &by_link, index->spans);
}

static inline bool is_past(const link_index *index, size_t position, link_id id, int64_t time_ns)
{
    const span *each = &index->spans[index->rows.at[position]];
    return each->link != id ? each->link > id : each->start_ns > time_ns;
}

uint32_t link_index_find(link_index *index, link_id id, int64_t time_ns, bool or_first)
{
    /* Questions come nearly in order, so look beside the last answer first. */
    size_t count = index->rows.count, from = index->hint - MIN(index->hint, NEARBY),
           to = MIN(index->hint + NEARBY, count);
    if (from && is_past(index, from - 1, id, time_ns))
        from = 0;
    if (to < count && !is_past(index, to, id, time_ns))
        to = count;
    while (from < to) {
        size_t middle = from + (to - from) / 2;
        if (is_past(index, middle, id, time_ns))
            to = middle;
        else
            from = middle + 1;
    }
    index->hint = from;
    if (from && index->spans[index->rows.at[from - 1]].link == id)
        return index->rows.at[from - 1];
    return or_first && from < count && index->spans[index->rows.at[from]].link == id ? index->rows.at[from] : NONE;
}
