#include "export/chrome_layout.h"

#include "base/number.h"
#include "export/kept_spans.h"
#include "export/lanes.h"

#define DAY_NS (86400 * (int64_t)1000000000)

/* Viewers read microseconds into a double and multiply by 1,000. Its 53 bits keep each nanosecond up to here: 26 days.
 */
#define LATEST_EXACT_NS ((int64_t)1 << 51)

/* The slices that are written, and where the lane of each is wanted. */
typedef struct {
    arena *arena;
    VEC(span) spans;
    VEC(uint32_t *) lanes;
} slice_list;

static void note_times(chrome_layout *layout, int64_t start_ns, int64_t end_ns)
{
    layout->first_ns = MIN(layout->first_ns, start_ns);
    layout->last_ns = MAX(layout->last_ns, end_ns);
}

static void add_slice(slice_list *list, const span *one, uint32_t *lane)
{
    vec_push(list->arena, &list->spans, *one);
    vec_push(list->arena, &list->lanes, lane);
}

/* Empties the list. */
static void place_slices(chrome_layout *layout, slice_list *list, size_t threads)
{
    const uint32_t *lanes = assign_lanes(list->arena, list->spans.at, list->spans.count, threads);
    for (size_t at = 0; at < list->spans.count; at++) {
        *list->lanes.at[at] = lanes[at];
        note_times(layout, list->spans.at[at].start_ns, list->spans.at[at].end_ns);
    }
    list->spans.count = list->lanes.count = 0;
}

chrome_layout lay_out_process(const selection *chosen, const ledger *ledger)
{
    const trace *whole = ledger->trace;
    chrome_layout layout = {.kept = kept_spans(chosen, ledger),
                            .span_lanes = NEW_ARRAY(whole->arena, uint32_t, whole->spans.count),
                            .frame_lanes = NEW_ARRAY(whole->arena, uint32_t, whole->frames.count),
                            .event_lanes = NEW_ARRAY(whole->arena, uint32_t, whole->events.count),
                            .overhead_lanes = NEW_ARRAY(whole->arena, uint32_t, whole->overheads.count),
                            .first_ns = TIME_LIMIT_NS,
                            .last_ns = -TIME_LIMIT_NS};
    kept_times(chosen, ledger, layout.kept, &layout.from_ns, &layout.to_ns);

    slice_list list = {.arena = arena_child(whole->arena)};
    for (size_t at = 0; at < whole->spans.count; at++)
        if (layout.kept[at])
            add_slice(&list, &whole->spans.at[at], &layout.span_lanes[at]);
    for (size_t at = 0; at < whole->frames.count; at++)
        if (layout_includes(&layout, whole->frames.at[at].start_ns, whole->frames.at[at].end_ns))
            add_slice(&list, &whole->frames.at[at], &layout.frame_lanes[at]);
    place_slices(&layout, &list, whole->threads.count);

    EACH(each, &whole->overheads)
        if (layout_includes(&layout, each->start_ns, each->end_ns))
            add_slice(&list, &(span){.start_ns = each->start_ns, .end_ns = each->end_ns},
                      &layout.overhead_lanes[each - whole->overheads.at]);
    place_slices(&layout, &list, 1);

    MAP(thread_key) streams = {0};
    for (uint32_t at = 0; at < whole->events.count; at++) {
        const device_event *event = &whole->events.at[at];
        if (!selects_event(chosen, ledger, at))
            continue;
        uint32_t stream = map_intern(list.arena, &streams, &((thread_key){event->device, event->stream}));
        add_slice(&list, &(span){.start_ns = event->start_ns, .end_ns = event->end_ns, .thread = stream & MOST_THREADS},
                  &layout.event_lanes[at]);
    }
    place_slices(&layout, &list, streams.count);
    arena_clear(list.arena);

    EACH(each, &whole->samples)
        if (layout_includes(&layout, each->time_ns, each->time_ns))
            note_times(&layout, each->time_ns, each->time_ns);
    EACH(each, &whole->allocations)
        if (layout_includes(&layout, each->time_ns, each->time_ns))
            note_times(&layout, each->time_ns, each->time_ns);
    return layout;
}

/* The shift is whole days, so that ranks which are exported one by one nearly always get the same. */
int64_t further_shift_ns(const chrome_layout *layout, int64_t shift_ns, bool leaves_room)
{
    if (layout->first_ns > layout->last_ns)
        return 0;
    int64_t first_ns = add_capped(layout->first_ns, shift_ns), last_ns = add_capped(layout->last_ns, shift_ns);
    if (first_ns >= (leaves_room ? DAY_NS : 0) && last_ns <= LATEST_EXACT_NS)
        return 0;
    return multiply_capped(1 - first_ns / DAY_NS + (first_ns < 0), DAY_NS);
}
