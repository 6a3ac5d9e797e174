/* The chosen collectives, added up by type, group and size. */
#ifndef OPL_ANALYSIS_COLLECTIVE_TOTALS_H
#define OPL_ANALYSIS_COLLECTIVE_TOTALS_H

#include "query/question.h"

typedef struct {
    int64_t bytes, group_size;
    name_id group;
    uint32_t type;
} collective_key;

typedef struct {
    collective_key key;
    int64_t device_ns, exposed_ns;
    i64_vec durations;
} collective_total;

typedef MAP(collective_total) collective_totals;

static inline collective_key key_of_collective(const collective *one)
{
    return (collective_key){one->bytes, one->group_size, one->group, one->type};
}

/* They come by falling device time. */
collective_totals total_collectives(const question *question);

/* In GB/s, for one collective that took this long. NaN if its size or type is unknown. */
double bus_bandwidth(collective_key key, double time_ns);

#endif
