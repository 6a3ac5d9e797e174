#include "export/kept_spans.h"

static void keep_with_parents(const links *linked, bool *kept, uint32_t at)
{
    for (; at != NONE && !kept[at]; at = linked->parent[at])
        kept[at] = true;
}

const bool *kept_spans(const selection *chosen, const ledger *ledger)
{
    const links *linked = ledger->links;
    const trace *whole = ledger->trace;
    bool *kept = NEW_ARRAY(whole->arena, bool, whole->spans.count);
    size_t hint = 0;
    for (size_t position = 0; position < linked->sorted.count; position++)
        if (selects_span(chosen, linked, linked->sorted.order[position], &hint))
            keep_with_parents(linked, kept, linked->sorted.order[position]);
    for (uint32_t event = 0; event < whole->events.count; event++) {
        if (!selects_event(chosen, ledger, event))
            continue;
        keep_with_parents(linked, kept, linked->events[event].launch);
        if (linked->events[event].step != NONE)
            keep_with_parents(linked, kept, linked->steps.at[linked->events[event].step].span);
    }
    EACH(node, &linked->nodes)
        if (kept[node->span])
            keep_with_parents(linked, kept, node->forward);
    return kept;
}

void kept_times(const selection *chosen, const ledger *ledger, const bool *kept, int64_t *from_ns, int64_t *to_ns)
{
    const trace *whole = ledger->trace;
    bool is_all = !selects_some_steps(chosen) && !selects_some_work(chosen) && !ledger->links->has_window;
    *from_ns = is_all ? -TIME_LIMIT_NS : TIME_LIMIT_NS;
    *to_ns = -*from_ns;
    size_t hint = 0;
    for (uint32_t at = 0; !is_all && at < whole->spans.count; at++) {
        if (kept[at] && selects_span(chosen, ledger->links, at, &hint)) {
            *from_ns = MIN(*from_ns, whole->spans.at[at].start_ns);
            *to_ns = MAX(*to_ns, whole->spans.at[at].end_ns);
        }
    }
    for (uint32_t event = 0; !is_all && event < whole->events.count; event++) {
        if (selects_event(chosen, ledger, event)) {
            *from_ns = MIN(*from_ns, whole->events.at[event].start_ns);
            *to_ns = MAX(*to_ns, whole->events.at[event].end_ns);
        }
    }
}
