/* Parses the geometry that a kernel's attributes hold or, failing that, those of its launch, where ROCm puts it. */
#include "link/geometry.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "semantics/runtime_call.h"

/* A block runs on one processor. Libraries round a full grid down to suit their tiles, as to 128 blocks for 132
 * processors, so a grid is small only well below one block for each. */
#define FEWEST_BLOCKS_PER_PROCESSOR 0.75

static int64_t amount_in(slice digits)
{
    int64_t number;
    return digits.length && parse_integer(slice_trim(digits), &number) && number >= 0 ? number : UNKNOWN;
}

/* From "[64, 1, 1]". */
static void parse_dimensions(slice list, int64_t sizes[GRID_DIMENSIONS])
{
    bool is_known = slice_starts(list, "[") && slice_ends(list, "]");
    slice rest = is_known ? (slice){list.at + 1, list.length - 2} : list, size;
    for (int at = 0; at < GRID_DIMENSIONS && is_known; at++) {
        sizes[at] = slice_split(&rest, ',', &size) ? amount_in(size) : 1;
        is_known = sizes[at] > 0;
    }
    for (int at = 0; at < GRID_DIMENSIONS && !is_known; at++)
        sizes[at] = UNKNOWN;
}

launch_geometry event_geometry(const links *linked, uint32_t event)
{
    const trace *whole = linked->trace;
    const device_event *kernel = &whole->events.at[event];
    uint32_t launch = linked->events[event].launch;
    bool has_launch = launch != NONE && kernel->kind != KIND_COPY;
    const attributes *of_launch = &whole->attributes.at[has_launch ? whole->spans.at[launch].attributes : 0];
    const attributes *own = &whole->attributes.at[kernel->attributes], *set = own->grid ? own : of_launch;
    launch_geometry found = {.registers = amount_in(name_slice(whole->names, set->registers)),
                             .shared_bytes = amount_in(name_slice(
                                 whole->names, set->shared_bytes ? set->shared_bytes : of_launch->shared_bytes)),
                             .occupancy = NAN,
                             .blocks_per_processor = NAN};
    double percent;
    if (set->occupancy && parse_real(name_slice(whole->names, set->occupancy), &percent) && percent >= 0 &&
        percent <= 100)
        found.occupancy = percent / 100;
    parse_dimensions(name_slice(whole->names, set->grid), found.grid);
    parse_dimensions(name_slice(whole->names, set->block), found.block);
    if (found.grid[0] == UNKNOWN)
        return found;

    /* Some profilers copy the launch's grid to the kernel, and others turn it into blocks. */
    bool is_in_threads = set->grid == of_launch->grid && found.block[0] != UNKNOWN &&
                         call_counts_grid_in_threads(name_slice(whole->names, whole->spans.at[launch].name));
    double blocks = 1;
    for (int at = 0; at < GRID_DIMENSIONS; at++) {
        found.grid[at] = is_in_threads ? (found.grid[at] - 1) / found.block[at] + 1 : found.grid[at];
        blocks *= (double)found.grid[at];
    }
    int32_t processors = trace_device_properties(whole, kernel->device).processors;
    found.blocks_per_processor = processors ? blocks / processors : NAN;
    return found;
}

/* Communication takes few processors on purpose, to leave the rest for compute. */
bool has_small_grid(const device_event *event, const launch_geometry *geometry)
{
    return event->kind == KIND_COMPUTE && geometry->blocks_per_processor < FEWEST_BLOCKS_PER_PROCESSOR;
}

const char *spell_dimensions(dimensions_text *to, const int64_t sizes[GRID_DIMENSIONS])
{
    if (sizes[0] == UNKNOWN)
        return NULL;
    snprintf(to->text, sizeof to->text, "%" PRId64 ", %" PRId64 ", %" PRId64, sizes[0], sizes[1], sizes[2]);
    return to->text;
}
