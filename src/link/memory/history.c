/* What the histories of snapshots and traces share. */
#include "link/memory/history.h"

const char *const category_names[CATEGORY_COUNT] = {"unknown",     "parameters",  "gradients", "optimizer state",
                                                    "activations", "temporaries", "other"};

uint32_t history_peak(const memory_history *history)
{
    uint32_t peak = 0;
    for (uint32_t at = 1; at < history->events.count; at++)
        peak = history->events.at[at].total_bytes > history->events.at[peak].total_bytes ? at : peak;
    return peak;
}

name_id name_of_stack(names *pool, const u32_vec *innermost_first, text *scratch)
{
    /* Recursion can make a stack as deep as it likes, and the inner frames tell most. */
    enum { MOST_FRAMES = 24 };
    scratch->count = 0;
    text_add(scratch, innermost_first->count > MOST_FRAMES ? "… > " : "");
    for (size_t at = MIN(innermost_first->count, MOST_FRAMES); at--;) {
        text_add_slice(scratch, name_slice(pool, innermost_first->at[at]));
        text_add(scratch, at ? " > " : "");
    }
    return names_add(pool, text_slice(scratch));
}
