/* Labels for the events of a graph's replay, where the file says in which span each one's node was captured.
 *
 * A replay is one launch, so the spans around it cannot tell its kernels apart. Those that were open at the capture
 * can, and nothing needs to be guessed. */
#include <assert.h>

#include "link/passes.h"

static void label_event(links *linked, const captured_event *captured)
{
    const trace *whole = linked->trace;
    assert(captured->event < whole->events.count && captured->span < whole->spans.count);
    const surroundings *there = span_surroundings(linked, captured->span);
    uint32_t op = span_op(linked, captured->span);
    bool has_module = !slice_is(name_slice(whole->names, there->owner.module), NO_MODULE);
    if (op == NONE && !has_module)
        return;
    event_links *found = &linked->events[captured->event];
    linked->captured_in[captured->event] = captured->span;
    found->op = op == NONE ? found->op : whole->spans.at[op].name;
    found->owner.module = has_module ? there->owner.module : found->owner.module;
    /* Forward is what a span is when nothing says otherwise, and the ranges around the replay may know better. */
    if (there->owner.phase != PHASE_FORWARD || found->owner.phase == PHASE_UNKNOWN)
        found->owner.phase = there->owner.phase;
    found->owner.evidence = EVIDENCE_CAPTURE;
}

void label_graph_nodes(linker *state)
{
    links *linked = state->links;
    const trace *whole = linked->trace;
    if (!whole->captured_events.count)
        return;
    size_t bytes = whole->events.count * sizeof *linked->captured_in;
    linked->captured_in = memset(NEW_ARRAY(whole->arena, uint32_t, whole->events.count), 0xFF, bytes);
    EACH(captured, &whole->captured_events)
        label_event(linked, captured);
}
