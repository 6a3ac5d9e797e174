/* What a profiler adds to the host's time for each thing that it records. docs/replay.md has the calibration. */
#ifndef OPL_SEMANTICS_PROFILER_COST_H
#define OPL_SEMANTICS_PROFILER_COST_H

#include "trace/trace.h"

typedef struct {
    double op_ns;        /* For an op or a range. */
    double loader_op_ns; /* For an op of a data loader, which does not pass through autograd or a device's runtime. */
    double frame_ns;     /* For a call of a Python function. */
    double call_ns;      /* For a call into the device's runtime. */
    double graph_kernel_ns; /* For each kernel of a graph launch, which the profiler instruments one by one. */
    double largest_share;   /* Of any stretch of host time that the profiler can be. */
} profiler_costs;

/* `slowness` is host_slowness()'s. */
profiler_costs costs_of_profiler(profiler_kind profiler, unsigned capture_options, bool has_device, double slowness);

/* The profiler's part of one call that launches a graph. */
double cost_in_graph_launch(const profiler_costs *costs, slice call, unsigned kernels, double duration_ns);

/* How much slower a host is than the reference. `unwind_ns` is the lower quartile of the time from an op's end to the
 * end of the op around it, which is the profiler's own code and little else. `launch_ns` is the median kernel launch.
 * Either is 0 if the trace has too few. */
double host_slowness(double unwind_ns, double launch_ns);

#endif
