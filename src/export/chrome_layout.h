/* Where and when the `chrome` export puts one process's slices, so that Perfetto drops none of them. It needs slices
 * that nest on each thread, thread ids of 32 bits, and times that are neither negative nor too long for a double. */
#ifndef OPL_EXPORT_CHROME_LAYOUT_H
#define OPL_EXPORT_CHROME_LAYOUT_H

#include "query/selection.h"

typedef struct {
    const bool *kept;       /* of each span */
    int64_t from_ns, to_ns; /* frames, samples and allocations are written only within these times */

    /* The lane of each that is written; see export/lanes.h. */
    uint32_t *span_lanes, *frame_lanes, *event_lanes, *overhead_lanes;
    int64_t first_ns, last_ns; /* of all that is written; first_ns > last_ns if nothing is */
} chrome_layout;

chrome_layout lay_out_process(const selection *chosen, const ledger *ledger);

static inline bool layout_includes(const chrome_layout *layout, int64_t start_ns, int64_t end_ns)
{
    return end_ns >= layout->from_ns && start_ns <= layout->to_ns;
}

/* What must be added to the times, beyond `shift_ns`, for a viewer to read them exactly; usually 0. With `leaves_room`
 * there is then a day before the first, for other processes that began earlier. */
int64_t further_shift_ns(const chrome_layout *layout, int64_t shift_ns, bool leaves_room);

#endif
