/* The roofline: an op can go no faster than its FLOPs at the device's peak, nor than its bytes at the memory's
 * bandwidth. The longer of those two times is its roof, and what it takes beyond that is lost. */
#ifndef OPL_ANALYSIS_ROOFLINE_H
#define OPL_ANALYSIS_ROOFLINE_H

#include "query/question.h"
#include "semantics/device_peak.h"

typedef enum { BOUND_ARITHMETIC, BOUND_MEMORY, BOUND_COUNT } roof_bound;
extern const char *const bound_names[BOUND_COUNT];

/* What there is to know about some calls, beside their share of the roof. */
typedef enum {
    REMARK_PAST_ROOF,       /* They ran faster than they could have, so the count or the peak is wrong. */
    REMARK_ROUGH,           /* The count depends on what their tensors held. */
    REMARK_CACHED,          /* They beat the memory's bandwidth, by no more than a cache explains. */
    REMARK_TINY,            /* Their work takes less time than it takes to start a kernel. */
    REMARK_NO_TENSOR_CORES, /* Their kernel's name says so. */
    REMARK_SMALL_GRID,      /* Their kernels have too few blocks to fill the device. */
    REMARK_COUNT,
} roof_remark;

/* Sums over calls of ops with shapes. Times are device time, or host time without a device. */
typedef struct {
    double calls, time_ns, flops, bytes;
    double streaming_bytes; /* The part of `bytes` that is not of matrix ops. */

    /* The time of the calls that each roof bounds, and what they would take at that roof. Calls without a known roof
     * are in neither. */
    double bound_ns[BOUND_COUNT], roof_ns[BOUND_COUNT];
    double remark_ns[REMARK_COUNT];
    double tiny_ns; /* The part of bound_ns[BOUND_MEMORY] that has REMARK_TINY. */
} roof_totals;

typedef struct {
    group_key key;
    call_form form; /* It is 0 unless the rows are told apart by form. */
} roof_key;

typedef struct {
    roof_key key;
    roof_totals sum;
} roof_row;

typedef struct {
    MAP(roof_row) rows;
    roof_totals sum, of_matrix_ops;
} roofline;

/* Judges the chosen calls, each against its own device, in rows that are keyed as a rollup's groups are. It needs only
 * NEED_COSTS, and takes one pass over the digests. Streaming ops are among the calls if the run has NEED_OPS. */
roofline find_roofline(const question *question, unsigned by, bool by_form);

/* The totals of a rollup's group, in a roofline that has the same grouping and is not by form. */
roof_totals roof_of_group(const roofline *found, const group_key *key);

/* The rates of the chosen devices, with --peak-tflops and --peak-gbps in their place where given. Devices of several
 * models have no rates in common. */
peak_rates find_peak_rates(const question *question);

/* A share of a data sheet's peak, which is at most 1. It is NaN if no device could have gone so fast. */
double credible_peak_share(double share);

static inline double judged_ns(const roof_totals *sum)
{
    return sum->bound_ns[BOUND_ARITHMETIC] + sum->bound_ns[BOUND_MEMORY];
}

static inline double lost_ns(const roof_totals *sum)
{
    return judged_ns(sum) - sum->roof_ns[BOUND_ARITHMETIC] - sum->roof_ns[BOUND_MEMORY];
}

/* A figure about some of a total's time stands for the total only if it covers most of it. */
static inline bool covers_most(double part_ns, double whole_ns)
{
    return part_ns > 0 && part_ns >= whole_ns / 2;
}

/* "memory" or "arithmetic", whichever bounds more of the time. */
const char *bound_name(const roof_totals *sum);

/* The columns intensity, bound_by, roof_share and lost_ns, for a row that took `whole_ns` in all. */
void add_roof_columns(table *to);
void put_roof(table *to, const roof_totals *sum, double whole_ns);

#endif
