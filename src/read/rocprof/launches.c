/* rocprofv3 gives a kernel or a copy the correlation id of the innermost thing that it was tracing on the thread. With
 * HIP traced, that is the launch. With HSA traced too, it is a call inside the launch, and with neither, a marker. */
#include "base/sort.h"
#include "read/rocprof/capture.h"

typedef MAP(struct new_link {
    link_id from;
    uint32_t to;
}) new_links;

static int compare_places(const void *a, const void *b, const void *context)
{
    (void)context;
    const span *x = a, *y = b;
    return x->thread != y->thread ? COMPARE(x->thread, y->thread) : COMPARE(x->start_ns, y->start_ns);
}

/* An HSA call inside a HIP call is part of it, and only the HIP call's name says what was asked for. */
static void fold_low_calls(rocprof_process *process, arena *scratch)
{
    trace *whole = process->trace;
    VEC(span) calls = {0};
    EACH(each, &whole->spans)
        if (each->kind == SPAN_CALL)
            vec_push(scratch, &calls, *each);
    vec_sort(scratch, &calls, compare_places, NULL);
    vec_sort(scratch, &process->low_calls, compare_places, NULL);
    new_links outer_links = {0};
    const span *outer = NULL;
    size_t next = 0;
    EACH(low, &process->low_calls) {
        for (; next < calls.count && compare_places(&calls.at[next], low, NULL) <= 0; next++)
            if (!outer || outer->thread != calls.at[next].thread || outer->end_ns < calls.at[next].end_ns)
                outer = &calls.at[next];
        if (!outer || outer->thread != low->thread || outer->end_ns < low->end_ns)
            trace_add_span(whole, *low);
        else if (low->correlation)
            map_row(scratch, &outer_links, &low->correlation)->to = outer->correlation;
    }
    EACH(event, &whole->events) {
        uint32_t found = map_find(&outer_links, &event->correlation);
        event->correlation = found == NONE ? event->correlation : outer_links.at[found].to;
    }
}

static void link_to_markers(rocprof_process *process, arena *scratch)
{
    trace *whole = process->trace;
    new_links markers = {0};
    EACH(marker, &process->marker_links)
        map_row(scratch, &markers, &marker->correlation)->to = marker->span;
    int64_t linked = 0;
    EACH(event, &whole->events) {
        uint32_t found = map_find(&markers, &event->correlation);
        if (found == NONE)
            continue;
        event->launch_span = markers.at[found].to;
        event->names_launch_span = true;
        linked++;
    }
    whole->launches_are_ranges = linked > 0;
    trace_note_at(whole, ANOMALY_LAUNCH_IS_MARKER, 0, linked, -1);
}

void rocprof_settle_launches(rocprof_process *process)
{
    arena *owner = process->trace->arena, *scratch = arena_child(owner);
    if (process->low_calls.count)
        fold_low_calls(process, scratch);
    if (!process->has_calls)
        link_to_markers(process, scratch);
    arena_clear(scratch);
    vec_free(owner, &process->low_calls);
    vec_free(owner, &process->marker_links);
}
