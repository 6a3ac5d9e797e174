/* Picks out the spans and frames whose names tell what the host was doing, and adds the stalls of ledger/stalls.h.
 * Each name is classified once, and only the spans that tell something are copied and sorted. */
#include "ledger/activity.h"

#include "ledger/stalls.h"

/* A copy call that takes this long was waiting for the device, whether or not it is called asynchronous. */
enum { BLOCKING_COPY_NS = 50000, MAY_BLOCK = 1 << 4, IS_KNOWN = 1 << 6, ACTIVITY_MASK = 15 };

static unsigned classify(slice name, span_kind kind)
{
    activity found = activity_of(name);
    if (found || kind != SPAN_CALL)
        return found;
    call_blocking blocking = call_blocking_of(name);
    return blocking == BLOCKS_ALWAYS ? ACTIVITY_BLOCKED : blocking == BLOCKS_IF_LONG ? MAY_BLOCK : 0;
}

typedef struct {
    const trace *trace;
    uint8_t *classes; /* two for each name: as a frame, and as anything else */
    span_vec special, blocked;
} sorter;

static inline void sort_span(sorter *state, span each)
{
    uint8_t *known = &state->classes[2 * each.name + (each.kind == SPAN_FRAME)];
    if (!*known)
        *known = (uint8_t)(IS_KNOWN | classify(name_slice(state->trace->names, each.name), each.kind));
    if (*known == IS_KNOWN)
        return;
    each.activity = *known & MAY_BLOCK && each.end_ns - each.start_ns >= BLOCKING_COPY_NS ? ACTIVITY_BLOCKED
                                                                                          : *known & ACTIVITY_MASK;
    if (each.activity == ACTIVITY_BLOCKED)
        vec_push(state->trace->arena, &state->blocked, each);
    else if (each.activity)
        vec_push(state->trace->arena, &state->special, each);
}

const host_activities *find_activities(const ledger *ledger)
{
    const trace *whole = ledger->trace;
    sorter state = {.trace = whole, .classes = NEW_ARRAY(whole->arena, uint8_t, 2 * names_count(whole->names))};
    EACH(each, &whole->spans)
        if (each->kind != SPAN_FRAME)
            sort_span(&state, *each);
    /* That the step with stacks compiled or collected says nothing about the steps that borrow its frames. */
    EACH(each, &whole->frames)
        if (!whole->has_borrowed_frames)
            sort_span(&state, *each);
    vec_append(whole->arena, &state.special, ledger->profiler_stalls.at, ledger->profiler_stalls.count);
    add_queue_waits(ledger, &state.blocked);
    host_activities *found = NEW(whole->arena, host_activities);
    found->special = order_spans(whole->arena, state.special.at, state.special.count, whole->threads.count);
    found->blocked = order_spans(whole->arena, state.blocked.at, state.blocked.count, whole->threads.count);
    return found;
}
