/* How a kernel was launched: its grid of blocks, the threads of a block, and what a block takes up. Readers keep these
 * for NEED_GEOMETRY. */
#ifndef OPL_LINK_GEOMETRY_H
#define OPL_LINK_GEOMETRY_H

#include "link/links.h"

enum { GRID_DIMENSIONS = 3 };

/* A number that was not recorded is UNKNOWN, or NaN if it is real. */
typedef struct {
    int64_t grid[GRID_DIMENSIONS], block[GRID_DIMENSIONS];
    int64_t registers;    /* Of each thread. */
    int64_t shared_bytes; /* Of each block. */
    double occupancy;     /* The profiler's estimate of the share of a processor's threads that are in use. */
    double blocks_per_processor;
} launch_geometry;

launch_geometry event_geometry(const links *linked, uint32_t event);

/* Whether a kernel that computes has so few blocks that it leaves a good part of the device without work. */
bool has_small_grid(const device_event *event, const launch_geometry *geometry);

typedef struct {
    char text[72];
} dimensions_text;

/* "64, 1, 1", written into `to`; NULL if the sizes are unknown. */
const char *spell_dimensions(dimensions_text *to, const int64_t sizes[GRID_DIMENSIONS]);

#endif
