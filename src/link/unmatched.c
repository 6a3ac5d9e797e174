/* Kernel launches that no event claims by its correlation id.
 *
 * Some belong to kernels that carry no id, as ROCm's collectives often do, and are paired with them by order. Some run
 * nothing: those that a graph captures, and the last few, whose kernels had not ended when the capture did. The
 * profiler lost the kernels of the rest.
 *
 * A trace in which every launch has its kernel costs one pass over the spans. */
#include <stdatomic.h>

#include "base/ranges.h"
#include "link/passes.h"

/* A launch can fail, and then runs nothing. So a loss is reported from one launch in this many, or from this many. */
enum { RARE_LAUNCH = 100 };

static bool starts_before(const void *context, uint32_t a, uint32_t b)
{
    return ((const span *)context)[a].start_ns < ((const span *)context)[b].start_ns;
}

static bool event_starts_before(const void *context, uint32_t a, uint32_t b)
{
    return ((const device_event *)context)[a].start_ns < ((const device_event *)context)[b].start_ns;
}

static bool launches_kernel(const links *linked, uint32_t at)
{
    return span_call_kind(linked, at) == CALL_KERNEL_LAUNCH && linked->trace->spans.at[at].correlation;
}

/* A runtime call and the driver call inside it are one launch, whichever of them the kernel names. */
static u32_vec find_unclaimed(const linker *state, const atomic_bool *is_claimed)
{
    const links *linked = state->links;
    const span *spans = linked->trace->spans.at, *outer = NULL;
    u32_vec unclaimed = {0};
    bool outer_is_listed = false;
    for (size_t position = 0; position < linked->sorted.count; position++) {
        uint32_t at = linked->sorted.order[position];
        if (!is_claimed[at] && !launches_kernel(linked, at))
            continue;
        if (!outer || outer->thread != spans[at].thread || !span_is_inside(&spans[at], outer)) {
            outer = &spans[at];
            if ((outer_is_listed = !is_claimed[at]))
                vec_push(state->scratch, &unclaimed, at);
        } else if (is_claimed[at] && outer_is_listed) {
            unclaimed.count--;
            outer_is_listed = false;
        }
    }
    sort_rows(unclaimed.at, unclaimed.count, NEW_ARRAY(state->scratch, uint32_t, unclaimed.count), starts_before,
              spans);
    return unclaimed;
}

/* Any thread can launch into a capture, as autograd's does. An end without a beginning closes a capture that began
 * before the trace. */
static void drop_captured(const linker *state, u32_vec *launches)
{
    const links *linked = state->links;
    const span *spans = linked->trace->spans.at;
    u32_vec edges = {0};
    for (uint32_t at = 0; at < linked->trace->spans.count; at++)
        if (span_call_kind(linked, at) == CALL_BEGIN_CAPTURE || span_call_kind(linked, at) == CALL_END_CAPTURE)
            vec_push(state->scratch, &edges, at);
    sort_rows(edges.at, edges.count, NEW_ARRAY(state->scratch, uint32_t, edges.count), starts_before, spans);
    size_t kept = 0, next = 0;
    int64_t open = edges.count && span_call_kind(linked, edges.at[0]) == CALL_END_CAPTURE;
    EACH(launch, launches) {
        for (; next < edges.count && spans[edges.at[next]].start_ns <= spans[*launch].start_ns; next++)
            open = span_call_kind(linked, edges.at[next]) == CALL_BEGIN_CAPTURE ? open + 1 : MAX(open - 1, 0);
        if (!open)
            launches->at[kept++] = *launch;
    }
    launches->count = kept;
}

/* Only collectives are known to lose their ids. Any other kernel without one comes from a damaged file, so it is not
 * linked, though its launch is not counted as lost either. */
static void claim(links *linked, uint32_t event, uint32_t *launch)
{
    if (linked->trace->events.at[event].kind == KIND_COMM) {
        linked->events[event].launch = *launch;
        linked->events[event].owner.evidence = EVIDENCE_TIME;
    }
    *launch = NONE;
}

/* Kernels start in the order of their launches. If the two are as many, the first launch is the first kernel's, and so
 * on. Otherwise a kernel takes a launch only if that is the one launch since the kernel before it started. Returns how
 * many kernels remain without one. */
static size_t pair_by_order(const linker *state, u32_vec *launches)
{
    links *linked = state->links;
    const span *spans = linked->trace->spans.at;
    const device_event *events = linked->trace->events.at;
    u32_vec kernels = {0};
    for (uint32_t at = 0; at < linked->trace->events.count; at++)
        if (events[at].kind != KIND_COPY && !events[at].correlation && !events[at].names_launch_span &&
            events[at].start_ns >= spans[launches->at[0]].start_ns)
            vec_push(state->scratch, &kernels, at);
    sort_rows(kernels.at, kernels.count, NEW_ARRAY(state->scratch, uint32_t, kernels.count), event_starts_before,
              events);
    bool are_as_many = kernels.count == launches->count;
    for (size_t i = 0; are_as_many && i < kernels.count; i++)
        are_as_many = spans[launches->at[i]].start_ns <= events[kernels.at[i]].start_ns;

    size_t paired = 0;
    for (size_t i = 0, next = 0; i < kernels.count; i++) {
        size_t first = next;
        while (next < launches->count &&
               (are_as_many ? next == i : spans[launches->at[next]].start_ns <= events[kernels.at[i]].start_ns))
            next++;
        if (next == first + 1) {
            claim(linked, kernels.at[i], &launches->at[first]);
            paired++;
        }
    }
    size_t kept = 0;
    EACH(launch, launches)
        if (*launch != NONE)
            launches->at[kept++] = *launch;
    launches->count = kept;
    return kernels.count - paired;
}

/* The launches after the last one that has an event may still have been queued or running at the end. They were not if
 * the capture went on for longer than any recorded event took, or if the host then waited for the whole device. */
static void drop_pending(const links *linked, u32_vec *launches)
{
    const trace *whole = linked->trace;
    int64_t last_claimed_ns = INT64_MIN, free_from_ns = INT64_MIN, longest_ns = 0;
    for (uint32_t at = 0; at < whole->events.count; at++) {
        const device_event *event = &whole->events.at[at];
        free_from_ns = MAX(free_from_ns, event->end_ns);
        longest_ns = MAX(longest_ns, event->end_ns - event->start_ns);
        if (linked->events[at].launch != NONE)
            last_claimed_ns = MAX(last_claimed_ns, whole->spans.at[linked->events[at].launch].start_ns);
    }
    size_t first = launches->count;
    while (first && whole->spans.at[launches->at[first - 1]].start_ns > last_claimed_ns)
        first--;
    if (first == launches->count)
        return;
    int64_t launched_ns = whole->spans.at[launches->at[first]].end_ns, due_ns = MAX(free_from_ns, launched_ns);
    for (uint32_t at = 0; at < whole->spans.count; at++) {
        const span *each = &whole->spans.at[at];
        if (each->end_ns - due_ns > longest_ns || (span_call_kind(linked, at) == CALL_HOST_WAITS_FOR_DEVICE &&
                                                   each->start_ns >= launched_ns && !each->left_open))
            return;
    }
    launches->count = first;
}

typedef struct {
    const links *links;
    atomic_bool *is_claimed; /* For each span. */
    atomic_bool events_name_ops;
    atomic_size_t launches, claimed;
} claims;

static void mark_claims(void *context, row_range range)
{
    claims *found = context;
    const links *linked = found->links;
    bool names_spans = false;
    for (size_t at = range.from; at < range.to; at++) {
        names_spans |= linked->trace->events.at[at].names_launch_span;
        if (linked->events[at].launch != NONE)
            atomic_store_explicit(&found->is_claimed[linked->events[at].launch], true, memory_order_relaxed);
    }
    if (names_spans && !trace_is_recording(linked->trace))
        found->events_name_ops = true;
}

static void count_claims(void *context, row_range range)
{
    claims *found = context;
    size_t launches = 0, claimed = 0;
    for (uint32_t at = (uint32_t)range.from; at < range.to; at++) {
        bool launches_one = launches_kernel(found->links, at);
        launches += launches_one;
        claimed += launches_one & atomic_load_explicit(&found->is_claimed[at], memory_order_relaxed);
    }
    found->launches += launches;
    found->claimed += claimed;
}

void settle_unmatched_launches(linker *state)
{
    links *linked = state->links;
    trace *whole = linked->trace;
    arena *marks = arena_child(state->scratch);
    claims found = {.links = linked, .is_claimed = NEW_ARRAY(marks, atomic_bool, whole->spans.count)};
    run_ranges(whole->events.count, mark_claims, &found);
    /* Where events name ops, as on Ascend, the calls were never meant to be claimed. */
    if (!found.events_name_ops)
        run_ranges(whole->spans.count, count_claims, &found);
    size_t all = found.launches;
    u32_vec launches = found.claimed < all ? find_unclaimed(state, found.is_claimed) : (u32_vec){0};
    arena_clear(marks);
    if (found.claimed == all)
        return;
    drop_captured(state, &launches);
    /* A kernel that could not be paired may still be the one that a launch lacks. */
    if (!launches.count || pair_by_order(state, &launches) >= launches.count)
        return;
    drop_pending(linked, &launches);
    if (launches.count < RARE_LAUNCH && launches.count * RARE_LAUNCH < all)
        return;
    EACH(launch, &launches)
        vec_push(whole->arena, &linked->lost_launches_ns, whole->spans.at[*launch].start_ns);
    trace_note_at(whole, ANOMALY_LOST_KERNELS, 0, (int64_t)launches.count, -1);
}
