/* The chosen collectives, added up by type, group and size. */
#ifndef OPL_ANALYSIS_COLLECTIVE_TOTALS_H
#define OPL_ANALYSIS_COLLECTIVE_TOTALS_H

#include "analysis/matching.h"

typedef struct {
    int64_t bytes, group_size;
    name_id group;
    name_id module; /* This and `phase` are 0 unless the totals are by module. */
    uint8_t type, role, phase, is_on_host;
    uint32_t unused;
} collective_key;

typedef struct {
    collective_key key;
    int64_t device_ns, exposed_ns;
    int64_t matched, wait_ns, transfer_ns; /* Of the calls whose ranks are all here. */
    i64_vec durations;
} collective_total;

typedef MAP(collective_total) collective_totals;

static inline collective_key key_of_collective(const collective *one)
{
    return (collective_key){.bytes = one->bytes,
                            .group_size = one->group_size,
                            .group = one->group,
                            .type = (uint8_t)one->type,
                            .role = one->role,
                            .is_on_host = one->is_on_host};
}

/* They come by falling device time. */
collective_totals total_collectives(const question *question, const standings *all, bool by_module);

/* In GB/s, for one collective that took this long. NaN if its size or type is unknown, and for a send on the host,
 * whose data moves unseen. */
double bus_bandwidth(collective_key key, double time_ns);

/* That of the mean transfer or, where no call is matched, of the mean time with its wait. */
double total_bandwidth(const collective_total *total);

#endif
