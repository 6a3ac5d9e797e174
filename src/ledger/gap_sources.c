/* A gap's instant has the source that its module goes by: the launching thread's until the launch, and the next
 * event's from then on. */
#include "ledger/gap_sources.h"

#include <assert.h>

source_cursor source_cursor_new(arena *owner, const ledger *ledger)
{
    assert(ledger->sources);
    return (source_cursor){ledger, span_cursor_new(owner, &ledger->links->sorted),
                           span_cursor_new(owner, &ledger->sources->sorted)};
}

code_source gap_source_at(source_cursor *cursor, const gap *found, int64_t time_ns, int64_t *until_ns)
{
    const source_map *sources = cursor->ledger->sources;
    if (time_ns >= found->launched_ns)
        return event_source(sources, found->event);
    int64_t span_until_ns, frame_until_ns;
    uint32_t open = span_open_at(&cursor->spans, found->thread, time_ns, &span_until_ns);
    uint32_t frame = span_open_at(&cursor->frames, found->thread, time_ns, &frame_until_ns);
    *until_ns = MIN(MIN(*until_ns, found->launched_ns), MIN(span_until_ns, frame_until_ns));
    /* The autograd thread has nothing open between its nodes, and that is still the backward pass. */
    uint32_t launch = cursor->ledger->links->events[found->event].launch;
    bool is_between_nodes = open == NONE && frame == NONE && found->launched_ns < INT64_MAX &&
                            span_surroundings(cursor->ledger->links, launch)->node != NONE;
    return is_between_nodes ? event_source(sources, found->event) : source_in(sources, frame, open);
}

const source_share *share_piece(source_cursor *cursor, const gap *found, const gap_piece *piece, arena *owner,
                                source_shares *shares)
{
    assert(!piece->is_total && piece->start_ns < piece->end_ns);
    map_clear(shares);
    for (int64_t time_ns = piece->start_ns, until_ns; time_ns < piece->end_ns; time_ns = until_ns) {
        until_ns = piece->end_ns;
        code_source source = gap_source_at(cursor, found, time_ns, &until_ns);
        map_row(owner, shares, &source)->idle_ns += until_ns - time_ns;
    }
    const source_share *largest = shares->at;
    EACH(each, shares)
        largest = each->idle_ns > largest->idle_ns ? each : largest;
    return largest;
}
