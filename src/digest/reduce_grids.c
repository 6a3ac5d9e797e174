/* Measures the time of kernels whose grids are too small to fill the device. */
#include "base/number.h"
#include "digest/reducer.h"
#include "link/geometry.h"

void reduce_grids(reducer *state)
{
    trace *whole = state->trace;
    name_id small = names_add(whole->names, slice_of(MEASURE_SMALL_GRID));
    name_id filled = names_add(whole->names, slice_of(MEASURE_SMALL_GRID_FILLED));
    state->has_small_grid = NEW_ARRAY(state->arena, bool, whole->events.count);
    for (size_t position = 0; position < whole->events.count; position++) {
        uint32_t at = state->ledger->order[position];
        const device_event *event = &whole->events.at[at];
        launch_geometry geometry = event_geometry(state->links, at);
        if (!has_small_grid(event, &geometry))
            continue;
        int64_t time_ns = event->end_ns - event->start_ns;
        state->has_small_grid[at] = true;
        reducer_measure(state, state->event_cells[at], small, time_ns);
        reducer_measure(state, state->event_cells[at], filled,
                        round_capped((double)time_ns * geometry.blocks_per_processor));
    }
}
