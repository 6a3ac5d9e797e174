/* Adds up a run's cells in any grouping. Nearly every view is a rollup and a choice of columns. */
#ifndef OPL_QUERY_ROLLUP_H
#define OPL_QUERY_ROLLUP_H

#include "query/selection.h"

typedef enum {
    BY_RANK = 1 << 0,
    BY_STEP = 1 << 1,
    BY_DEVICE = 1 << 2,
    BY_MODULE = 1 << 3,
    BY_PHASE = 1 << 4,
    BY_OP = 1 << 5,
    BY_KERNEL = 1 << 6,
    BY_SHAPES = 1 << 7,
    BY_KERNELS = 1 << 8,
    BY_KIND = 1 << 9,
    BY_DIRECTION = 1 << 10,
    BY_HOST_MEMORY = 1 << 11,
    BY_CAUSE = 1 << 12, /* It groups by the cause's detail too. */
    BY_EVIDENCE = 1 << 13,
    BY_CLASS = 1 << 14,
    BY_PLACE = 1 << 15,
    BY_HASH = 1 << 16,
    BY_NOTES = 1 << 17,
    BY_CALL = 1 << 18, /* the hash, or the op where there is none */
    BY_GAP_LENGTH = 1 << 19,
    BY_CAPTURE = 1 << 20, /* Tells apart equal step numbers in several captures of one rank. */
    BY_STREAM = 1 << 21,
    BY_SOURCE = 1 << 24,         /* The nearest frame of the user's own code. */
    BY_LIBRARY_SOURCE = 1 << 25, /* The nearest library frame inside that. `--by source` groups by both. */
    BY_STACK = 1 << 28,          /* Only memory is grouped by these two. */
    BY_CATEGORY = 1 << 29,
} grouping;

typedef enum {
    OF_COMPUTE = 1 << KIND_COMPUTE,
    OF_COMM = 1 << KIND_COMM,
    OF_COPIES = 1 << KIND_COPY,
    OF_HOST = 1 << 3,
    OF_IDLE = 1 << 4,
    WITH_DURATIONS = 1 << 5,
    OF_EVENTS = OF_COMPUTE | OF_COMM | OF_COPIES,
    OF_WALL = OF_EVENTS | OF_IDLE,
    OF_ALL = OF_WALL | OF_HOST,
} contents;

typedef struct {
    int64_t events, device_ns, exposed_ns, kind_ns[KIND_COUNT], comm_device_ns, unlinked_ns;
    int64_t gaps, idle_ns;
    int64_t calls, host_ns, self_ns;
} totals;

/* Fields that are not grouped by are 0. Labels are spelled out, because a grouping may take only some of a set. */
typedef struct {
    site site;
    call_labels labels;
    int32_t rank;
    uint32_t capture;
    int64_t step; /* UNKNOWN outside steps */
} group_key;

typedef struct {
    group_key key;
    totals sum;
    i64_vec durations; /* sorted */
    uint32_t id;       /* Its position before any sorting, by which its measures are found. */
} group;

typedef struct {
    arena *arena;
    const run *run;
    MAP(group) groups; /* Sorting them spoils the map, so search before you sort. */
    MAP(measure) measures;
    totals sum;
} rollup;

/* What the digests must have been made for, to be added up so. roll_up() asserts it. */
unsigned rollup_needs(unsigned by, unsigned of);

/* For each of the run's sites, whether it is chosen and holds what `of` names. */
const bool *chosen_sites(arena *owner, const run *whole, const selection *chosen, unsigned of);

rollup *roll_up(arena *owner, const run *whole, const selection *chosen, unsigned by, unsigned of);

/* A key with only those fields of a site and its labels that are grouped by. */
group_key masked_key(const site *full, const call_labels *labels, unsigned by);

static inline int64_t wall_ns(const totals *sum)
{
    return sum->exposed_ns + sum->idle_ns;
}

/* Without device events, the ops' self time stands for wall time. */
static inline int64_t wall_or_self_ns(const totals *sum, bool by_host)
{
    return by_host ? sum->self_ns : wall_ns(sum);
}

void totals_add(totals *to, const totals *more);

/* UNKNOWN if no cell of the group has it. */
int64_t group_measure(const rollup *rolled, const group *one, const char *name);

static inline const char *rollup_text(const rollup *rolled, name_id name)
{
    return name_text(rolled->run->names, name);
}

typedef enum {
    ORDER_BY_WALL,   /* falling wall time, then device time, then self time, then by name */
    ORDER_BY_DEVICE, /* falling device time, then host time, then by name */
    ORDER_BY_KEY,    /* rank, device and step, rising */
} group_order;

/* The order of ORDER_BY_KEY, for two group_keys. The context is the run's names. */
int compare_group_keys(const void *a, const void *b, const void *context);

void rollup_sort(rollup *rolled, group_order order);

#endif
