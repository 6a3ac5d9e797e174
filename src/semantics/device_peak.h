/* How fast each model of device can multiply, and how fast it can move its own memory. */
#ifndef OPL_SEMANTICS_DEVICE_PEAK_H
#define OPL_SEMANTICS_DEVICE_PEAK_H

#include "semantics/cost.h"
#include "trace/trace.h"

/* A rate is 0 where it is unknown. */
typedef struct {
    const char *model; /* NULL if the device is not in the table. */
    double flops_per_ns[PRECISION_COUNT];
    double bytes_per_ns; /* The same number as in GB/s. */
} peak_rates;

/* A device is known by its name or, if that tells nothing, by its recorded properties. */
peak_rates peak_of_device(slice name, const device_properties *properties);

#endif
