#include "semantics/profiler_cost.h"

#include <math.h>

#include "semantics/rule.h"

/* These were fitted to steps that were timed with and without PyTorch's profiler on the reference host. Nsight Systems,
 * Ascend's profiler and our recorder with CUPTI hook ops and runtime calls in the same places, so they are taken to
 * cost the same. */
enum {
    OP_NS = 3100,           /* Two clock reads, a record with its name, and the slow path of the dispatcher. */
    LOADER_OP_NS = 600,     /* The same for a small op on the host, whose code and data stay in the cache. */
    HOST_ONLY_OP_NS = 2000, /* Without a device, the profiler need not tell the device's tracer which op is running. */
    FRAME_NS = 1500,        /* The interpreter calls a hook on entry and on return, and leaves its fast path. */
    CALL_NS = 3000,         /* A callback on each side of the call, and a record of the device's work. */
    GRAPH_KERNEL_NS = 1000,
    SHAPES_NS = 1200, /* For each op: copying the sizes and types of its inputs. */
    MEMORY_NS = 400,  /* For each op: about one record of an allocation or a free. */
};

/* A loader's ops have few inputs, which are in the cache, so the options cost them only this share. */
#define LOADER_OPTIONS_SHARE 0.4

/* The program's own code runs between any two edges too, and takes about as long as the profiler's. Stacks and
 * allocations add edges and records of their own between the same pieces of that code. */
#define LARGEST_SHARE 0.55
#define LARGEST_SHARE_WITH_OPTIONS 0.65

/* What the reference host shows in its traces. */
#define REFERENCE_UNWIND_NS 290.0
#define REFERENCE_LAUNCH_NS 6900.0

/* The weight of the first in their geometric mean. A launch is the longer sample of the host, and so the steadier. */
#define UNWIND_WEIGHT 0.4

/* No two machines that run these programs are further apart, so a ratio beyond it is a fault of the measurement. */
#define MOST_SLOWNESS 10.0

/* With no profiler, CUDA launches a graph in about this time whatever its size. HIP launches each kernel in turn. */
enum { GRAPH_LAUNCH_NS = 10000 };

FIRST_MATCH_RULES(whole_graph_launches,
                  {true, NAME_STARTS, "cudaGraphLaunch|cuGraphLaunch", "cudaGraphLaunch", "hipGraphLaunch"});

double host_slowness(double unwind_ns, double launch_ns)
{
    double weight = unwind_ns <= 0 ? 0 : launch_ns <= 0 ? 1 : UNWIND_WEIGHT;
    double slowness = pow(unwind_ns / REFERENCE_UNWIND_NS, weight) *
                      pow(launch_ns > 0 ? launch_ns / REFERENCE_LAUNCH_NS : 1, 1 - weight);
    return fmin(fmax(slowness, 1 / MOST_SLOWNESS), MOST_SLOWNESS);
}

profiler_costs costs_of_profiler(profiler_kind profiler, unsigned capture_options, bool has_device, double slowness)
{
    /* Our own recorder takes some tens of nanoseconds for a span, which is below what replay can tell. */
    if (profiler == PROFILER_OPLEDGER)
        return (profiler_costs){0};
    /* XLA's annotations are few, and each only appends two clock readings to its thread's list. But its profiler hooks
     * Python and the driver as PyTorch's does. */
    if (profiler == PROFILER_XLA)
        return (profiler_costs){.frame_ns = slowness * FRAME_NS,
                                .call_ns = slowness * CALL_NS,
                                .graph_kernel_ns = slowness * GRAPH_KERNEL_NS,
                                .largest_share = LARGEST_SHARE};
    double options_ns =
        (capture_options & CAPTURED_SHAPES ? SHAPES_NS : 0) + (capture_options & CAPTURED_MEMORY ? MEMORY_NS : 0);
    return (profiler_costs){.op_ns = slowness * ((has_device ? OP_NS : HOST_ONLY_OP_NS) + options_ns),
                            .loader_op_ns = slowness * (LOADER_OP_NS + LOADER_OPTIONS_SHARE * options_ns),
                            .frame_ns = slowness * FRAME_NS,
                            .call_ns = slowness * CALL_NS,
                            .graph_kernel_ns = slowness * GRAPH_KERNEL_NS,
                            .largest_share = capture_options & (CAPTURED_STACKS | CAPTURED_MEMORY)
                                                 ? LARGEST_SHARE_WITH_OPTIONS
                                                 : LARGEST_SHARE};
}

double cost_in_graph_launch(const profiler_costs *costs, slice call, unsigned kernels, double duration_ns)
{
    if (!meaning_of(&whole_graph_launches, call))
        return 0;
    return fmax(fmin(kernels * costs->graph_kernel_ns, duration_ns - GRAPH_LAUNCH_NS), 0);
}
